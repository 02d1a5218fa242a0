"""Titles, categories, availability and content, as `item` events give them."""

from collections import defaultdict
from enum import IntEnum
from functools import cached_property
from itertools import takewhile
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import CATALOGUE_FIELDS, vector_bytes
from antrail.state.arrays.jit import Array

_BYTES_PER_LISTING, _BYTES_PER_PART = 300, 50


class Availability(IntEnum):
    UNLISTED = 0
    AVAILABLE = 1
    UNAVAILABLE = 2


class Listing(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """`published` is in microseconds since 1970, and is negative before it. `vector` holds float32
    numbers, and its length may differ from one item to the next.

    `times` has the time at which each field before it was last set. In a listing that was stored
    before the later fields existed, it ends early.
    """

    title: str | None = None
    categories: tuple[str, ...] = ()
    available: bool = True
    text: str | None = None
    published: int | None = None
    vector: bytes | None = None
    times: tuple[int | None, ...] = ()
    retired_at: int = 0


def listing_columns(events: pa.RecordBatch, *others: str) -> pa.RecordBatch:
    """The time and the catalogue fields as `Catalogue.upsert` takes them, and some `others`."""
    columns = {name: events[name] for name in ("time", *CATALOGUE_FIELDS, *others)}
    return pa.record_batch(columns | {"vector": vector_bytes(events["vector"])})


def _nbytes(listing: Listing) -> int:
    parts = (listing.title, listing.text, listing.vector, *listing.categories)
    return _BYTES_PER_LISTING + sum(len(part) + _BYTES_PER_PART for part in parts if part)


class Catalogue:
    """Listings by item row. Categories match whatever their letter case.

    `retired` holds, by id, the listings of unavailable items whose rows were freed, so that a stray
    event cannot make one available again. They are in the order of their retirement.
    """

    def __init__(self, listings: dict[int, Listing], retired: dict[str, Listing]) -> None:
        self.retired = retired
        self.listings = listings
        # An estimate of the memory that the listings take.
        self.nbytes = sum(map(_nbytes, listings.values()))
        # The members of categories that were asked for and have not changed since.
        self._rows: dict[str, Array] = {}

    @cached_property
    def _members(self) -> defaultdict[str, set[int]]:
        """Made at first use, since most commands never ask."""
        members = defaultdict(set)
        for row, listing in self.listings.items():
            for category in listing.categories:
                members[category.casefold()].add(row)
        return members

    def upsert(self, row: int, event: dict[str, Any], clock: int) -> Listing:
        """Set the fields that an event gives, except those that a newer event has set.

        `event` is a row of `listing_columns`.
        """
        old = self.listings.get(row, Listing())
        values = {field: getattr(old, field) for field in CATALOGUE_FIELDS}
        times = [*old.times, *[None] * (len(CATALOGUE_FIELDS) - len(old.times))]
        for index, field in enumerate(CATALOGUE_FIELDS):
            set_at = times[index]
            time = max(clock, set_at or clock) if event["time"] is None else event["time"]
            if event[field] is not None and (set_at is None or time >= set_at):
                values[field], times[index] = event[field], time
        values["categories"] = tuple(values["categories"])
        self.remove(row)
        self._put(row, Listing(**values, times=tuple(times)))
        return self.listings[row]

    def retire(self, row: int, name: str, time: int) -> None:
        if row in self.listings:
            self.retired[name] = msgspec.structs.replace(self.listings[row], retired_at=time)
            self.remove(row)

    def drop_retired_before(self, time: int) -> None:
        for name in list(takewhile(lambda old: self.retired[old].retired_at < time, self.retired)):
            del self.retired[name]

    def revive(self, row: int, name: str) -> None:
        self._put(row, self.retired.pop(name))

    def remove(self, row: int) -> Listing | None:
        for category in map(str.casefold, self.listings.get(row, Listing()).categories):
            self._members[category].discard(row)
            self._rows.pop(category, None)
            if not self._members[category]:
                del self._members[category]
        if row in self.listings:
            self.nbytes -= _nbytes(self.listings[row])
        return self.listings.pop(row, None)

    def title(self, row: int) -> str | None:
        return self.listings[row].title if row in self.listings else None

    def members(self, category: str) -> Array:
        category = category.casefold()
        if category in self._members and category not in self._rows:
            self._rows[category] = np.fromiter(self._members[category], np.int64)
        return self._rows.get(category, np.zeros(0, np.int64))

    def _put(self, row: int, listing: Listing) -> None:
        self.listings[row] = listing
        self.nbytes += _nbytes(listing)
        for category in map(str.casefold, listing.categories):
            self._members[category].add(row)
            self._rows.pop(category, None)
