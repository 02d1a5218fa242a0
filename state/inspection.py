"""Plain views of one user or item, for people who explore the state."""

from datetime import datetime
from itertools import islice
from typing import Literal

import msgspec
import numpy as np

from antrail.eventlog.lists import as_datetime
from antrail.state import ragged
from antrail.state.catalogue import Listing
from antrail.state.settings import MINUTE
from antrail.state.store import Store

Side = Literal["user", "item"]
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
    item: str
    title: str | None
    categories: tuple[str, ...]
    available: bool
    likes: int
    exposures: int


def history(store: Store, user: int, n: int | None) -> list[Interaction]:
    """Newest first."""
    lists = store.tables.history
    found: list[tuple[int, int, Stance]] = []
    items, showings = ragged.read(lists.shown, user)
    found += [(int(s["minute"]) * MINUTE, i, "shown") for i, s in zip(items, showings, strict=True)]
    items, declines = ragged.read(lists.declined, user)
    for item, (time, disliked) in zip(items, declines.tolist(), strict=True):
        found.append((time, item, "disliked" if disliked else "unliked"))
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
    trails = store.tables.acf.users if side == "user" else store.tables.acf.items
    types, amounts = (
        trails.types[row, : trails.sizes[row]],
        trails.amounts[row, : trails.sizes[row]],
    )
    order = np.argsort(-amounts, kind="stable")
    return [Pheromone(store.users.name(types[index]), float(amounts[index])) for index in order]


def describe(store: Store, row: int) -> Description:
    listing, counts = store.catalogue.listings.get(row, Listing()), store.tables.history
    likes, passes = int(counts.likes[row]), int(counts.passes[row])
    name = store.items.name(row)
    return Description(
        name, listing.title, listing.categories, listing.available, likes, likes + passes
    )


def search(store: Store, side: Side, text: str, n: int) -> list[str]:
    """Ids that contain the text, or whose title does: an exact match, then the most liked."""
    ids, counts = store.users if side == "user" else store.items, store.tables.history
    likes = counts.liked.spans["size"] if side == "user" else counts.likes
    wanted, titles = text.casefold(), store.catalogue
    matches = (
        name
        for row in np.argsort(-likes[: len(ids.names)], kind="stable").tolist()
        if (name := ids.names[row]) is not None
        and name != text
        and (
            wanted in name.casefold()
            or (side == "item" and wanted in (titles.title(row) or "").casefold())
        )
    )
    return ([text] * (text in ids.rows) + list(islice(matches, n)))[:n]
