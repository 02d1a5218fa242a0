"""What other users liked around a user's items, read straight from their histories.

Nothing is stored for this, so erasure and expiry need nothing more. The work is bounded by reading
only the user's newest items, called the sources, and those items' newest likers.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import (
    Array,
    float32,
    inline,
    int64,
    prefetch,
    step,
    subroutine,
    uint64,
)
from antrail.state.arrays.ragged import details_of, index_of, keys_of
from antrail.state.arrays.simd import Vector, aligned_zeros, filled, row_of, set_row
from antrail.state.arrays.top_k import keep_largest
from antrail.state.core.history import History, expected_place
from antrail.state.core.settings import DAY
from antrail.state.scoring.item_filter import LEAST_SUPPORT
from antrail.state.scoring.request import Request, likes_lists

# The figures below trade hit rate on the real logs against time.
SOURCES = 64
# What each source counts, from the user's newest item back.
RECENCY = (0.8 ** np.arange(SOURCES)).astype(np.float32)
# How many of a liker's likes before and after a source are read.
_BEFORE, _AFTER = 7, 8
# The likers read for a source: the most that the minimum, its recency or an even split allows.
_FEWEST_LIKERS, _LIKERS_OF_NEWEST, _LIKERS_TO_SPLIT = 7, 96, 192
# A source's weight is divided among its likers and this many more, so that few likers say little.
_LIKERS_PRIOR = 6
_SESSION_SOURCES = 10
_VOTERS_PER_SOURCE = 32
_PEERS = 32
_LIKES_PER_PEER = 32
_PEER_LIKES_PRIOR = 3
# At this age a peer's like counts half.
_PEER_MEMORY = 14 * DAY
# A peer's likes take their age from the newest of every so many, which saves reading most times.
_DATED_TOGETHER = 4
# Hints share so many corrections. A wrong one costs a search, and changes no result.
_CORRECTIONS = 1 << 19


class Relation(IntEnum):
    """The sums kept for each item. One SIMD vector holds them all."""

    # It was liked just after the newest source, or just after any, weighed by their recency.
    AFTER_LATEST = 0
    AFTER_RECENT = 1
    # It was liked near a source, with and without that weighing.
    NEAR_RECENT = 2
    NEAR_HISTORY = 3
    # Users with overlapping likes liked it lately.
    PEERS = 4
    # It was liked near a recent source, by users who share several of those: as in session kNN.
    LIKE_SESSIONS = 5
    # It was read at all. The last is a plain count; the others are used as shares of their totals.
    RECENT_MENTIONS = 6
    MENTIONS = 7


RELATIONS = len(Relation)


class Profile(NamedTuple):
    """A user's sources, oldest first, with their records."""

    user: int
    sources: Array
    records: Array
    # How many of a source's newest likers are passed over. One account can be the newest liker of
    # every item at once, so except in a tiny state that one waits for another to follow.
    unheard: int


class Surroundings(NamedTuple):
    # All zeros between uses. `sums[item, relation]` adds up over all items to `totals[0]`.
    sums: Array
    totals: Array
    is_touched: Array
    votes: Array
    has_voted: Array
    shared: Array
    # Overwritten by each use. `scales[0]` turns sums into shares.
    scales: Array
    touched: Array
    peers: Array
    overlaps: Array
    # How far off the likers' hints were when this reader last used them. Repeats move likes.
    corrections: Array


def new_surroundings(users: int, items: int) -> Surroundings:
    return Surroundings(
        sums=aligned_zeros((items, RELATIONS), np.float32),
        totals=np.zeros((1, RELATIONS), np.float32),
        is_touched=np.zeros(items, np.uint8),
        votes=np.zeros(users),
        has_voted=np.zeros(users, np.uint8),
        shared=np.zeros(users, np.float32),
        scales=np.zeros((1, RELATIONS), np.float32),
        touched=np.zeros(items + 1, np.uint32),
        peers=np.zeros(users + 1, np.uint32),
        overlaps=np.zeros(users, np.float32),
        corrections=np.zeros(_CORRECTIONS + _LIKERS_TO_SPLIT, np.uint16),
    )


def _by_relation(rows: int, **columns: Array | float) -> Array:
    table = np.zeros((rows, RELATIONS), np.float32)
    for name, column in columns.items():
        table[:, Relation[name.upper()]] = column
    return table


_DISTANCES = np.arange(-_BEFORE, _AFTER + 1)
_NEAR = np.where(_DISTANCES == 0, 0, 2 / (np.abs(_DISTANCES) + 1))
_FOLLOWS = np.where(_DISTANCES > 0, 1 / np.maximum(_DISTANCES, 1) ** 2, 0)
# A like near a source adds to its item's sums the product of a row of each of these tables.
_BY_DISTANCE = _by_relation(
    len(_DISTANCES),
    after_latest=_FOLLOWS,
    after_recent=_FOLLOWS,
    near_recent=_NEAR,
    near_history=_NEAR,
    like_sessions=np.where(_DISTANCES == 0, 0, 1 / (np.abs(_DISTANCES) + 2)),
    recent_mentions=1,
    mentions=1,
)
_BY_SOURCE = _by_relation(
    SOURCES,
    after_latest=RECENCY == 1,
    after_recent=RECENCY,
    near_recent=RECENCY,
    near_history=1,
)
# Mentions are not divided among a source's likers.
_MENTIONS_BY_SOURCE = _by_relation(SOURCES, recent_mentions=np.sqrt(RECENCY), mentions=1)
_UP_TO_DISTANCE = np.cumsum(np.r_[_by_relation(1), _BY_DISTANCE], axis=0)
_ONLY = np.eye(RELATIONS, dtype=np.float32)
_TINY = 1e-9


@inline
def profile_of(request: Request, user: int) -> Profile:
    lists, unheard = likes_lists(request, user), int64(request.shared.limits[LEAST_SUPPORT] > 0)
    return Profile(
        user, keys_of(lists, user)[-SOURCES:], details_of(lists, user)[-SOURCES:], unheard
    )


@step
def _visit(around: Surroundings, item: int, amounts: Vector, touched: int) -> int:
    """Add to an item's sums, and list it in `around.touched` once."""
    around.touched[uint64(touched)] = item
    touched += 1 - int64(around.is_touched[item])
    around.is_touched[item] = 1
    set_row(around.sums, item, row_of(around.sums, item, RELATIONS) + amounts)
    return touched


@step
def _count_in_totals(around: Surroundings, amounts: Vector) -> None:
    set_row(around.totals, 0, row_of(around.totals, 0, RELATIONS) + amounts)


@step
def clear(around: Surroundings, touched: int) -> None:
    for item in around.touched[:touched]:
        set_row(around.sums, item, filled(float32(0), RELATIONS))
        around.is_touched[item] = 0
    around.totals[:] = 0


@inline
def _sample(
    history: History, around: Surroundings, sources: Array, back: int
) -> tuple[Array, Array, Array]:
    """A source's newest likers, the hint of its place in each one's history, and its correction."""
    size = max(_FEWEST_LIKERS, _LIKERS_OF_NEWEST // (back + 1), _LIKERS_TO_SPLIT // len(sources))
    span = history.likers.spans[sources[-1 - back]]
    first, stop = span.start + max(span.size - size, 0), span.start + span.size
    corrections = around.corrections[first % _CORRECTIONS :]
    return history.likers.keys[first:stop], history.likers.details[first:stop], corrections


@step
def _prefetch_surroundings(history: History, around: Surroundings, sources: Array) -> None:
    for back in range(len(sources)):
        likers, hints, corrections = _sample(history, around, sources, back)
        for index, liker in enumerate(likers):
            place = expected_place(history, liker, hints[index] + corrections[index])
            middle = history.liked.spans[liker].start + place
            prefetch(history.liked.keys, middle - _BEFORE)
            prefetch(history.liked.keys, middle + _AFTER)


@step
def add_source(
    history: History, around: Surroundings, own: Profile, back: int, touched: int
) -> int:
    """Add what was liked around the source that is `back` steps before the newest."""
    source = own.sources[-1 - back]
    likers, hints, corrections = _sample(history, around, own.sources, back)
    weight = own.records[-1 - back].weight / (len(likers) + _LIKERS_PRIOR)
    by_source = row_of(_BY_SOURCE, back, RELATIONS) * weight
    by_source += row_of(_MENTIONS_BY_SOURCE, back, RELATIONS)
    by_shared = row_of(_ONLY, Relation.LIKE_SESSIONS.value, RELATIONS) * RECENCY[back]
    added = filled(float32(0), RELATIONS)
    for index in range(len(likers) - own.unheard):
        liker = likers[index]
        if liker == own.user:
            continue
        items = keys_of(history.liked, liker)
        place = expected_place(history, liker, hints[index] + corrections[index])
        if place >= len(items) or items[uint64(place)] != source:
            place = index_of(items, source)
            corrections[index] = place - expected_place(history, liker, hints[index])
        start, shared = place - _BEFORE, around.shared[liker]
        scales = by_source + by_shared * (shared * shared / np.sqrt(float32(len(items))))
        first, stop = max(-start, 0), min(len(items) - start, len(_BY_DISTANCE))
        for distance in range(first, stop):
            amounts = row_of(_BY_DISTANCE, distance, RELATIONS) * scales
            touched = _visit(around, items[uint64(start + distance)], amounts, touched)
        read = row_of(_UP_TO_DISTANCE, stop, RELATIONS) - row_of(_UP_TO_DISTANCE, first, RELATIONS)
        added += read * scales
    _count_in_totals(around, added)
    return touched


@step
def _note_shared(history: History, around: Surroundings, sources: Array, on: bool) -> None:
    """shared[v] = Σ recency, over the newest sources among whose sampled likers v is. Or else 0."""
    for back in range(min(len(sources), _SESSION_SOURCES)):
        for liker in _sample(history, around, sources, back)[0]:
            around.shared[liker] = (around.shared[liker] + RECENCY[back]) * float32(on)


@step
def _find_peers(history: History, around: Surroundings, own: Profile) -> int:
    """List the users v with the highest overlap: (Σ 1 ÷ √(|L(i)| + 1))² ÷ (v's likes + 3), over
    the sources i that v liked."""
    for source in own.sources:
        span = history.likers.spans[source]
        prefetch(history.likers.keys, span.start + span.size - _VOTERS_PER_SOURCE // 2)
        prefetch(history.likers.keys, span.start + span.size - 1)
        prefetch(history.likers.details, span.start + span.size - 1)
    count = 0
    for source in own.sources:
        vote = 1 / np.sqrt(history.likes[source] + 1.0)
        likers = keys_of(history.likers, source)[-_VOTERS_PER_SOURCE:]
        for liker in likers[: len(likers) - own.unheard]:
            around.peers[uint64(count)] = liker
            count += 1 - around.has_voted[liker]
            around.has_voted[liker] = 1
            around.votes[liker] += vote
    around.votes[own.user] = 0
    for index, peer in enumerate(around.peers[:count]):
        likes = history.liked.spans[peer].size + _PEER_LIKES_PRIOR
        around.overlaps[index] = float32(around.votes[peer] ** 2) / float32(likes)
        around.votes[peer], around.has_voted[peer] = 0, 0
    return keep_largest(around.peers[:count], around.overlaps[:count], 0.0, _PEERS)


@step
def _prefetch_peers(history: History, peers: Array) -> None:
    for peer in peers:
        span = history.liked.spans[peer]
        for back in range(0, min(span.size, _LIKES_PER_PEER), _DATED_TOGETHER):
            prefetch(history.liked.keys, span.start + span.size - 1 - back)
            prefetch(history.liked.details, span.start + span.size - 1 - back)


@step
def _add_peer(history: History, around: Surroundings, index: int, now: int, touched: int) -> int:
    """Add what a similar user liked lately."""
    peer = around.peers[index]
    items, likes = keys_of(history.liked, peer), details_of(history.liked, peer)
    oldest = max(len(items) - _LIKES_PER_PEER, 0)
    for stop in range(len(items), oldest, -_DATED_TOGETHER):
        age = float32(now - likes[uint64(stop - 1)].counted) * float32(1 / _PEER_MEMORY)
        share = around.overlaps[index] / (float32(1) + age)
        amounts = row_of(_ONLY, Relation.PEERS.value, RELATIONS) * share
        amounts += row_of(_ONLY, Relation.MENTIONS.value, RELATIONS)
        first = max(stop - _DATED_TOGETHER, oldest)
        for place in range(first, stop):
            touched = _visit(around, items[uint64(place)], amounts, touched)
        _count_in_totals(around, amounts * (stop - first))
    return touched


@subroutine
def gather(history: History, around: Surroundings, own: Profile, now: int) -> int:
    """Fill in a user's surroundings. Returns how many items are touched."""
    peers, touched = _find_peers(history, around, own), 0
    _prefetch_surroundings(history, around, own.sources)
    _note_shared(history, around, own.sources, True)
    for back in range(len(own.sources)):
        touched = add_source(history, around, own, back, touched)
    _note_shared(history, around, own.sources, False)
    _prefetch_peers(history, around.peers[:peers])
    for index in range(peers):
        touched = _add_peer(history, around, index, now, touched)
    # The sources are near each other, which says nothing about other items' shares.
    for source in own.sources:
        _count_in_totals(around, row_of(around.sums, source, RELATIONS) * -1)
    for relation in range(Relation.MENTIONS.value):
        around.scales[0, relation] = 1 / (max(around.totals[0, relation], 0) + _TINY)
    return touched
