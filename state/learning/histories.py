"""Turns what a state holds back into events, for a state that has no archive of them.

A state keeps only the newest stance of each user on each item. So these events lack repeats, likes
that were taken back, the names of types, and what has fallen out of a user's window.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.state.arrays import ragged
from antrail.state.arrays.jit import Array
from antrail.state.arrays.keylog import NEVER
from antrail.state.core.catalogue import Listing
from antrail.state.core.settings import MINUTE
from antrail.state.live.store import Store

_USERS_AT_ONCE = 1 << 15


def as_events(store: Store) -> Iterator[pa.RecordBatch]:
    catalogue, users = store.catalogue, store.users.live()
    listed = {store.items.name(row): listing for row, listing in catalogue.listings.items()}
    yield item_events(catalogue.retired | listed)
    yield erasure_events(store)
    names = pa.array(store.users.names, pa.string()), pa.array(store.items.names, pa.string())
    for start in range(0, len(users), _USERS_AT_ONCE):
        yield user_events(store, users[start : start + _USERS_AT_ONCE], *names)


def erasure_events(store: Store) -> pa.RecordBatch:
    erased = store.admission.erased()
    forgets = np.full(len(erased), Kind.FORGET, np.uint8)
    return event_batch(kind=forgets, time=erased["stamp"].copy(), user_hash=erased["key"].copy())


def item_events(listings: dict[str, Listing]) -> pa.RecordBatch:
    entries = listings.values()
    return event_batch(
        kind=[Kind.ITEM] * len(listings),
        item=list(listings),
        time=[max(filter(None, listing.times), default=None) for listing in entries],
        title=[listing.title for listing in entries],
        categories=[listing.categories for listing in entries],
        available=[listing.available for listing in entries],
        text=[listing.text for listing in entries],
        published=[listing.published for listing in entries],
        vector=[
            listing.vector and np.frombuffer(listing.vector, np.float32) for listing in entries
        ],
    )


def user_events(
    store: Store, users: Array, user_names: pa.Array, item_names: pa.Array
) -> pa.RecordBatch:
    """In time order. Events that had no time have none again, so that retention spares them."""
    history, stamps, parts = store.tables.history, _untimed_stamps(store), []

    def entries(lists: ragged.Ragged) -> tuple[Array, Array]:
        """The user and item of each entry, packed into one number, and its details."""
        positions = ragged.positions(lists, users)
        owners = np.repeat(users, lists.spans["size"][users])
        return owners << 32 | lists.keys[positions], lists.details[positions]

    def add(kind: Kind, pairs: Array, times: Array, numbers: Array | float = np.nan) -> None:
        parts.append(np.broadcast_arrays(np.uint8(kind), pairs, times, numbers))

    rated, ratings = entries(store.tables.ratings.by_user)
    rating_times = dict(zip(rated.tolist(), ratings["time"].tolist(), strict=True))

    def is_not_a_rating(pairs: Array, times: Array) -> Array:
        other: Array = np.array([rating_times.get(pair, NEVER) for pair in pairs.tolist()]) != times
        return other

    pairs, showings = entries(history.shown)
    times = showings["minute"].astype(np.int64) * MINUTE
    for stamp in stamps:
        times[showings["minute"] == stamp // MINUTE] = stamp
    add(Kind.IMPRESSION, *(column.repeat(showings["impressions"]) for column in (pairs, times)))
    pairs, likes = entries(history.liked)
    followed, own = likes["followed_impression"], is_not_a_rating(pairs, likes["time"])
    add(Kind.IMPRESSION, pairs[followed], likes["time"][followed])
    # Through text, so that a float32 comes back as the decimal that was sent.
    add(Kind.RATING, rated, ratings["time"], ratings["value"].astype(str).astype(np.float64))
    add(Kind.LIKE, pairs[own], likes["time"][own], likes["weight"][own])
    pairs, declines = entries(history.declined)
    is_disliked = declines["disliked"] >= np.maximum(declines["liked"], 0)
    own = is_disliked & is_not_a_rating(pairs, declines["disliked"])
    add(Kind.DISLIKE, pairs[own], declines["disliked"][own])
    add(Kind.UNLIKE, pairs[~is_disliked], declines["time"][~is_disliked])

    kinds, pairs, times, numbers = map(np.concatenate, zip(*parts, strict=True))
    is_untimed = np.isin(times, stamps)
    for stamp in filter(None, stamps):
        # The first keeps its time, which brings the clock to where the others were stamped.
        is_untimed[np.flatnonzero(times == stamp)[:1]] = False
    return event_batch(
        kind=kinds,
        time=pa.array(times, mask=is_untimed),
        user=user_names.take(pairs >> 32),
        item=item_names.take(pairs & 0xFFFFFFFF),
        value=pa.array(numbers, mask=kinds != Kind.RATING),
        weight=pa.array(numbers.astype(np.float32), mask=kinds != Kind.LIKE),
    ).take(np.argsort(times, kind="stable"))


def _untimed_stamps(store: Store) -> list[int]:
    """The times at which the clock stood when events with no time were applied."""
    untimed = store.tables.untimed[0]
    return [0, int(untimed["stamp"]), int(untimed["newest"]) if untimed["waiting"] else 0]
