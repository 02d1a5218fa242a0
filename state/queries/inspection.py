"""Plain views of one user or item, for people who explore the state."""

import hashlib
from datetime import datetime
from itertools import islice
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from antrail.eventlog.formats.lists import as_datetime
from antrail.state.arrays import ragged
from antrail.state.arrays.jit import Array
from antrail.state.core.catalogue import Listing
from antrail.state.core.history import is_disliked
from antrail.state.core.query import Query
from antrail.state.core.settings import MINUTE
from antrail.state.live.scratch import parameters_of
from antrail.state.live.store import Store
from antrail.state.models.blend.contexts import Context
from antrail.state.models.blend.signal_registry import SIGNALS
from antrail.state.models.blend.weights import weights_for
from antrail.state.queries.owners import Side

Stance = Literal["liked", "disliked", "unliked", "shown"]


class Interaction(msgspec.Struct):
    """Where a user stands with an item, and since when."""

    item: str
    title: str | None
    stance: Stance
    time: datetime
    rating: float | None


class Pheromone(msgspec.Struct):
    """`type` is the id of the user whose type it is."""

    type: str
    amount: float


class Description(msgspec.Struct):
    """A vector is too long to show. `vector_hash` changes when it does."""

    item: str
    title: str | None
    categories: tuple[str, ...]
    available: bool
    likes: int
    exposures: int
    text: str | None
    published: datetime | None
    vector_size: int
    vector_hash: str | None


def history(store: Store, user: int, n: int | None) -> list[Interaction]:
    """Newest first."""
    lists = store.tables.history
    found: list[tuple[int, int, Stance]] = []
    items, showings = ragged.read(lists.shown, user)
    found += [(int(s["minute"]) * MINUTE, i, "shown") for i, s in zip(items, showings, strict=True)]
    items, declines = ragged.read(lists.declined, user)
    for item, decline in zip(items, declines, strict=True):
        found.append(
            (int(decline["time"]), item, "disliked" if is_disliked(decline) else "unliked")
        )
    items, likes = ragged.read(lists.liked, user)
    found += [(t, i, "liked") for i, t in zip(items, likes["time"].tolist(), strict=True)]
    items, entries = ragged.read(store.tables.ratings.by_user, user)
    # Through text, so that a float32 shows as the decimal that was sent.
    ratings = dict(zip(items.tolist(), map(float, entries["value"].astype(str)), strict=True))
    found.sort(key=lambda entry: entry[0])
    return [
        Interaction(
            store.items.name(item),
            store.catalogue.title(item),
            stance,
            as_datetime(time),
            ratings.get(item),
        )
        for time, item, stance in islice(reversed(found), n)
    ]


def pheromones(store: Store, side: Side, row: int) -> list[Pheromone]:
    """Strongest first."""
    acf = store.tables.models.acf
    vectors = acf.users if side == "user" else acf.items
    size = vectors.sizes[row]
    types, amounts = vectors.types[row, :size], vectors.amounts[row, :size]
    order, names = np.argsort(-amounts, kind="stable"), store.users.names
    # An erased user's type has no name, and leaves the vector with the next purge.
    return [Pheromone(name, float(amounts[at])) for at in order if (name := names[types[at]])]


def describe(store: Store, row: int) -> Description:
    listing, counts = store.catalogue.listings.get(row, Listing()), store.tables.history
    likes, passes = int(counts.likes[row]), int(counts.passes[row])
    return Description(
        item=store.items.name(row),
        title=listing.title,
        categories=listing.categories,
        available=listing.available,
        likes=likes,
        exposures=likes + passes,
        text=listing.text,
        published=None if listing.published is None else as_datetime(listing.published),
        vector_size=len(listing.vector or b"") // np.float32().itemsize,
        vector_hash=vector_hash(listing.vector),
    )


def vector_hash(vector: bytes | None) -> str | None:
    return None if vector is None else hashlib.blake2b(vector, digest_size=8).hexdigest()


def likers(store: Store, item: int, n: int) -> list[str]:
    rows = [] if item < 0 else ragged.read(store.tables.history.likers, item)[0][::-1][:n].tolist()
    return list(map(store.users.name, rows))


def blend_weights(store: Store) -> dict[str, dict[str, float]]:
    """Those that lists use now."""
    logged = parameters_of(store, Query()).logged
    table = weights_for(store.tables.models.blend, logged).values.reshape(len(SIGNALS), -1)
    contexts = [context.name.lower() for context in Context]
    rows = zip(SIGNALS, table.tolist(), strict=True)
    return {signal.name: dict(zip(contexts, row, strict=True)) for signal, row in rows}


class Directory(NamedTuple):
    """A copy of the ids, to be searched without holding up learning."""

    names: list[str | None]
    likes: Array
    listings: dict[int, Listing]


def directory(store: Store, side: Side) -> Directory:
    counts = store.tables.history
    if side == "user":
        return Directory(store.users.names.copy(), counts.liked.spans["size"].copy(), {})
    return Directory(store.items.names.copy(), counts.likes.copy(), store.catalogue.listings.copy())


def search(directory: Directory, text: str, n: int) -> list[str]:
    """Ids that contain the text, or whose title does: an exact match, then the most liked."""
    names, likes, listings = directory
    wanted, unlisted = text.casefold(), Listing()
    matches = (
        name
        for row in np.argsort(-likes[: len(names)], kind="stable").tolist()
        if (name := names[row]) not in (None, text)
        and wanted in f"{name}\n{listings.get(row, unlisted).title or ''}".casefold()
    )
    return [name for name in [text] * (text in names) + list(islice(matches, n)) if name][:n]
