"""What other users liked around a user's items, read straight from their histories.

Nothing is stored for this, so erasure and expiry need nothing more. The work is bounded by reading
only the user's newest items and those items' newest likers.
"""

import numpy as np

from antrail.state.compiled import Array, float32, int64, prefetch, step, uint64
from antrail.state.desk import Desk, Lane
from antrail.state.history import History
from antrail.state.largest import keep_largest
from antrail.state.ragged import details_of, index_of, keys_of
from antrail.state.settings import DAY

SOURCES = 48
RECENCY = 0.8
# How many likes before and after a source item are read, and what each distance counts.
_REACH = 10
_DISTANCES = np.arange(-_REACH, _REACH + 1)
_NEAR = np.where(_DISTANCES == 0, 0, 2 / (np.abs(_DISTANCES) + 1)).astype(np.float32)
_AFTER = np.where(_DISTANCES > 0, 1 / np.maximum(_DISTANCES, 1) ** 2, 0).astype(np.float32)
_VOTERS_PER_SOURCE = 64
_PEERS = 48
_LIKES_PER_PEER = 48


@step
def touch(desk: Desk, item: int, touched: int) -> int:
    """List an item in `desk.touched_items` once. Returns the list's new length."""
    desk.touched_items[uint64(touched)] = item
    touched += int64(desk.lanes[item, Lane.TOUCHED.value] == 0)
    desk.lanes[item, Lane.TOUCHED.value] = 1
    return touched


@step
def clear_lanes(desk: Desk, touched: int) -> None:
    for item in desk.touched_items[:touched]:
        for lane in range(len(desk.lane_totals)):
            desk.lanes[item, lane] = 0
    desk.lane_totals[:] = 0


@step
def add_surroundings(history: History, desk: Desk, user: int, back: int, touched: int) -> int:
    """Add what was liked around the item that is `back` steps before the user's newest."""
    own = keys_of(history.liked, user)
    source = int64(own[-1 - back])
    sample = max(10, 96 // (back + 1), 192 // len(own))
    likers, places = keys_of(history.likers, source)[-sample:], details_of(history.likers, source)
    whole = float32(details_of(history.liked, user)[-1 - back].weight / (len(likers) + 3))
    recent, latest = float32(whole * RECENCY**back), float32(whole * (back == 0))
    lanes, places = desk.lanes, places[-sample:]
    for liker in likers:
        prefetch(history.liked.spans, liker)
    for index, liker in enumerate(likers):
        middle = history.liked.spans[liker].start + places[index]
        prefetch(history.liked.keys, middle - _REACH)
        prefetch(history.liked.keys, middle + _REACH)
    for index, liker in enumerate(likers):
        if liker == user:
            continue
        items = keys_of(history.liked, liker)
        place = int64(places[index])
        if place >= len(items) or items[place] != source:
            place = index_of(items, source)
        for other in range(max(place - _REACH, 0), min(place + _REACH + 1, len(items))):
            item, distance = items[uint64(other)], uint64(other - place + _REACH)
            touched = touch(desk, item, touched)
            lanes[item, Lane.AFTER_LATEST.value] += latest * _AFTER[distance]
            lanes[item, Lane.AFTER_RECENT.value] += recent * _AFTER[distance]
            lanes[item, Lane.NEAR_RECENT.value] += recent * _NEAR[distance]
            lanes[item, Lane.NEAR_HISTORY.value] += whole * _NEAR[distance]
    return touched


@step
def _find_peers(history: History, desk: Desk, user: int, sources: Array) -> int:
    """List the users whose likes overlap most with the sources, with their overlap as strength."""
    count = 0
    for source in sources:
        vote = 1 / np.sqrt(history.likes[source] + 1.0)
        for liker in keys_of(history.likers, source)[-_VOTERS_PER_SOURCE:]:
            desk.touched_users[uint64(count)] = liker
            count += desk.votes[liker] == 0
            desk.votes[liker] += vote
    for index, peer in enumerate(desk.touched_users[:count]):
        overlap = desk.votes[peer] ** 2 / (history.liked.spans[peer].size + 3)
        desk.strengths[index], desk.votes[peer] = overlap * (peer != user), 0
    return keep_largest(desk.touched_users[:count], desk.strengths[:count], 1e-30, _PEERS)


@step
def add_peers(history: History, desk: Desk, user: int, now: int, touched: int) -> int:
    """Add what the most similar users liked lately."""
    peers = _find_peers(history, desk, user, keys_of(history.liked, user)[-SOURCES:])
    for index, peer in enumerate(desk.touched_users[:peers]):
        likes = details_of(history.liked, peer)[-_LIKES_PER_PEER:]
        for place, item in enumerate(keys_of(history.liked, peer)[-_LIKES_PER_PEER:]):
            touched = touch(desk, item, touched)
            age = float32(now - likes[place].time) * float32(1 / (14 * DAY))
            desk.lanes[item, Lane.PEERS.value] += desk.strengths[index] / (float32(1) + age)
    return touched


@step
def gather(history: History, desk: Desk, user: int, now: int) -> int:
    """Fill the lanes and their totals for a user. Returns how many items are touched."""
    own, touched = keys_of(history.liked, user)[-SOURCES:], 0
    for back in range(len(own)):
        touched = add_surroundings(history, desk, user, back, touched)
        desk.lanes[own[-1 - back], Lane.OWN.value] = RECENCY**back
        touched = touch(desk, own[-1 - back], touched)
    touched = add_peers(history, desk, user, now, touched)
    for item in desk.touched_items[:touched]:
        # The sources are near each other, which says nothing about other items' shares.
        if desk.lanes[item, Lane.OWN.value] == 0:
            for lane in range(len(desk.lane_totals)):
                desk.lane_totals[lane] += desk.lanes[item, lane]
    return touched
