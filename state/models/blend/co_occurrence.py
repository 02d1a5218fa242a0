"""What other users liked around a user's items, read straight from their histories.

Nothing is stored for this, so erasure and expiry need nothing more. The work is bounded by reading
only the user's newest items and those items' newest likers.
"""

import numpy as np

from antrail.state.arrays.jit import Array, float32, inline, int64, prefetch, step, uint64
from antrail.state.scoring.request import LANES, Desk, Lane
from antrail.state.core.history import History
from antrail.state.arrays.top_k import keep_largest
from antrail.state.arrays.ragged import details_of, index_of, keys_of
from antrail.state.core.settings import DAY
from antrail.state.arrays.simd import Vector, filled, row_of, set_row

SOURCES = 64
# What each source counts, from the user's newest item back.
RECENCY = (0.8 ** np.arange(SOURCES)).astype(np.float32)
# How many of a liker's likes before and after a source are read.
_BEFORE, _AFTER = 7, 8
_VOTERS_PER_SOURCE = 32
_PEERS = 32
_LIKES_PER_PEER = 32
# A peer's likes take their age from the newest of every so many, which saves reading most times.
_DATED_TOGETHER = 4


def _by_lane(rows: int, **columns: Array | float) -> Array:
    table = np.zeros((rows, LANES), np.float32)
    for name, column in columns.items():
        table[:, Lane[name.upper()]] = column
    return table


_DISTANCES = np.arange(-_BEFORE, _AFTER + 1)
_NEAR = np.where(_DISTANCES == 0, 0, 2 / (np.abs(_DISTANCES) + 1))
_FOLLOWS = np.where(_DISTANCES > 0, 1 / np.maximum(_DISTANCES, 1) ** 2, 0)
# A like near a source adds to its item's lanes the product of a row of each of these tables.
_BY_DISTANCE = _by_lane(
    len(_DISTANCES),
    after_latest=_FOLLOWS,
    after_recent=_FOLLOWS,
    near_recent=_NEAR,
    near_history=_NEAR,
    beside_history=_NEAR**3,
    recent_mentions=1,
    mentions=1,
)
_BY_SOURCE = _by_lane(
    SOURCES,
    after_latest=RECENCY == 1,
    after_recent=RECENCY,
    near_recent=RECENCY,
    near_history=1,
    beside_history=1,
)
# Mentions are not divided among a source's likers.
_MENTIONS_BY_SOURCE = _by_lane(SOURCES, recent_mentions=np.sqrt(RECENCY), mentions=1)
_UP_TO_DISTANCE = np.cumsum(np.r_[_by_lane(1), _BY_DISTANCE], axis=0)
_ONLY = np.eye(LANES, dtype=np.float32)


@inline
def sources_of(history: History, user: int) -> Array:
    return keys_of(history.liked, user)[-SOURCES:]


@step
def _visit(desk: Desk, item: int, amounts: Vector, touched: int) -> int:
    """Add to an item's lanes, and list it in `desk.touched_items` once."""
    desk.touched_items[uint64(touched)] = item
    touched += 1 - int64(desk.is_touched[item])
    desk.is_touched[item] = 1
    set_row(desk.lanes, item, row_of(desk.lanes, item, LANES) + amounts)
    return touched


@step
def _count_in_totals(desk: Desk, amounts: Vector) -> None:
    set_row(desk.lane_totals, 0, row_of(desk.lane_totals, 0, LANES) + amounts)


@step
def clear_lanes(desk: Desk, touched: int) -> None:
    for item in desk.touched_items[:touched]:
        set_row(desk.lanes, item, filled(float32(0), LANES))
        desk.is_touched[item] = 0
    desk.lane_totals[:] = 0


@step
def _unheard(desk: Desk) -> int:
    """How many of a source's newest likers are passed over. One account can be the newest liker of
    every item at once, so except in a tiny state that one waits for another to follow."""
    return int64(desk.least_support[0] > 0)


@inline
def _sample(history: History, sources: Array, back: int) -> tuple[Array, Array]:
    """A source's newest likers, more for a recent source, and where each is thought to have it."""
    source, size = sources[-1 - back], max(7, 96 // (back + 1), 192 // len(sources))
    return keys_of(history.likers, source)[-size:], details_of(history.likers, source)[-size:]


@step
def _prefetch_surroundings(history: History, sources: Array) -> None:
    for back in range(len(sources)):
        likers, places = _sample(history, sources, back)
        for index in range(len(likers)):
            middle = history.liked.spans[likers[index]].start + places[index]
            prefetch(history.liked.keys, middle - _BEFORE)
            prefetch(history.liked.keys, middle + _AFTER)


@step
def add_surroundings(history: History, desk: Desk, user: int, back: int, touched: int) -> int:
    """Add what was liked around the item that is `back` steps before the user's newest."""
    sources = sources_of(history, user)
    source, (likers, places) = sources[-1 - back], _sample(history, sources, back)
    weight = details_of(history.liked, user)[-1 - back].weight / (len(likers) + 6)
    scales = row_of(_BY_SOURCE, back, LANES) * weight + row_of(_MENTIONS_BY_SOURCE, back, LANES)
    added = filled(float32(0), LANES)
    for index in range(len(likers) - _unheard(desk)):
        if likers[index] == user:
            continue
        items, place = keys_of(history.liked, likers[index]), int64(places[index])
        if place >= len(items) or items[uint64(place)] != source:
            place = places[index] = index_of(items, source)
        start = place - _BEFORE
        first, stop = max(-start, 0), min(len(items) - start, len(_BY_DISTANCE))
        for distance in range(first, stop):
            amounts = row_of(_BY_DISTANCE, distance, LANES) * scales
            touched = _visit(desk, items[uint64(start + distance)], amounts, touched)
        added += row_of(_UP_TO_DISTANCE, stop, LANES) - row_of(_UP_TO_DISTANCE, first, LANES)
    _count_in_totals(desk, added * scales)
    return touched


@step
def _find_peers(history: History, desk: Desk, user: int, sources: Array) -> int:
    """List the users whose likes overlap most with the sources, with their overlap as strength."""
    for source in sources:
        span = history.likers.spans[source]
        prefetch(history.likers.keys, span.start + span.size - _VOTERS_PER_SOURCE // 2)
        prefetch(history.likers.keys, span.start + span.size - 1)
        prefetch(history.likers.details, span.start + span.size - 1)
    count = 0
    for source in sources:
        vote = 1 / np.sqrt(history.likes[source] + 1.0)
        likers = keys_of(history.likers, source)[-_VOTERS_PER_SOURCE:]
        for liker in likers[: len(likers) - _unheard(desk)]:
            desk.touched_users[uint64(count)] = liker
            count += 1 - desk.has_voted[liker]
            desk.has_voted[liker] = 1
            desk.votes[liker] += vote
    desk.votes[user] = 0
    for index in range(count):
        peer = desk.touched_users[index]
        overlap = float32(desk.votes[peer] ** 2) / float32(history.liked.spans[peer].size + 3)
        desk.strengths[index], desk.votes[peer], desk.has_voted[peer] = overlap, 0, 0
    return keep_largest(desk.touched_users[:count], desk.strengths[:count], 0.0, _PEERS)


@step
def _prefetch_peers(history: History, peers: Array) -> None:
    for peer in peers:
        span = history.liked.spans[peer]
        for back in range(0, min(span.size, _LIKES_PER_PEER), _DATED_TOGETHER):
            prefetch(history.liked.keys, span.start + span.size - 1 - back)
            prefetch(history.liked.details, span.start + span.size - 1 - back)


@step
def _add_peer(history: History, desk: Desk, index: int, now: int, touched: int) -> int:
    """Add what a similar user liked lately."""
    peer = desk.touched_users[index]
    items, likes = keys_of(history.liked, peer), details_of(history.liked, peer)
    oldest = max(len(items) - _LIKES_PER_PEER, 0)
    for stop in range(len(items), oldest, -_DATED_TOGETHER):
        age = float32(now - likes[uint64(stop - 1)].counted) * float32(1 / (14 * DAY))
        share = desk.strengths[index] / (float32(1) + age)
        amounts = row_of(_ONLY, Lane.PEERS.value, LANES) * share
        amounts += row_of(_ONLY, Lane.MENTIONS.value, LANES)
        first = max(stop - _DATED_TOGETHER, oldest)
        for place in range(first, stop):
            touched = _visit(desk, items[uint64(place)], amounts, touched)
        _count_in_totals(desk, amounts * (stop - first))
    return touched


@step
def gather(history: History, desk: Desk, user: int, now: int) -> int:
    """Fill the lanes and their totals for a user. Returns how many items are touched."""
    sources, touched = sources_of(history, user), 0
    peers = _find_peers(history, desk, user, sources)
    _prefetch_surroundings(history, sources)
    for back in range(len(sources)):
        touched = add_surroundings(history, desk, user, back, touched)
    _prefetch_peers(history, desk.touched_users[:peers])
    for index in range(peers):
        touched = _add_peer(history, desk, index, now, touched)
    # The sources are near each other, which says nothing about other items' shares.
    for source in sources:
        _count_in_totals(desk, row_of(desk.lanes, source, LANES) * -1)
    return touched
