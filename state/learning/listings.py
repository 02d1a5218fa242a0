"""Applies `item` events: to the catalogue at once, and to the tables in their turn."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import Kind
from antrail.state.arrays.jit import Array, subroutine
from antrail.state.arrays.keylog import NEVER
from antrail.state.core.catalogue import Availability, Listing, listing_columns
from antrail.state.core.event_rows import EventRows
from antrail.state.core.freshness import note_listing
from antrail.state.core.support import set_availability
from antrail.state.live import registry
from antrail.state.live.registry import REGISTERED, ModelStates
from antrail.state.live.store import Store
from antrail.state.live.tables import Tables


class Listings(NamedTuple):
    """Listings as compiled code takes them. `models` has what each model has encoded of them."""

    availability: Array
    published: Array
    models: Any


def update_catalogue(store: Store, run: pa.RecordBatch, rows: EventRows) -> Listings:
    """Sets each ITEM row's value to the index of the listing that it leaves its item with."""
    listed = np.flatnonzero(rows.kinds == Kind.ITEM)
    if not len(listed):
        return no_listings()
    events = listing_columns(run).take(listed).to_pylist()
    items, times = rows.items[listed].tolist(), rows.times[listed].tolist()
    rows.values[listed] = np.arange(len(listed))
    return prepared(store, list(map(store.catalogue.upsert, items, events, times, strict=True)))


@cache
def no_listings() -> Listings:
    return _encoded([])


def prepared(store: Store, listings: Sequence[Listing]) -> Listings:
    """Also makes room for them in the store's tables."""
    encoded = _encoded(listings)
    owned = zip(REGISTERED, store.tables.models, encoded.models, strict=True)
    states = ModelStates(*(model.with_room(state, own) for model, state, own in owned))
    store.tables = store.tables._replace(models=states)
    return encoded


def _encoded(listings: Sequence[Listing]) -> Listings:
    are_available = np.array([listing.available for listing in listings], np.bool_)
    dates = [NEVER if listing.published is None else listing.published for listing in listings]
    return Listings(
        availability=np.where(are_available, Availability.AVAILABLE, Availability.UNAVAILABLE),
        published=np.array(dates, np.int64),
        models=ModelStates(*(model.encode(listings) for model in REGISTERED)),
    )


@subroutine
def apply_listing(tables: Tables, listings: Listings, item: int, index: int) -> None:
    is_unheard_of = tables.availability[item] + tables.history.likes[item] == 0
    date, clock = tables.freshness.dates[item], tables.dating.clock[0]
    note_listing(date, clock, listings.published[index], is_unheard_of)
    set_availability(tables.support, tables.availability, item, listings.availability[index])
    registry.describe_item((listings.models, tables, item, index))
