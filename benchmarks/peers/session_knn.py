"""Session kNN in the manner of STAN (Garg and others, SIGIR 2019), on an index that is always live.

A neighbour's similarity is the sum, over the items that it shares with the user, of
exp(-places from the user's last like / `position`), divided by the root of its length and
multiplied by exp(-days since its last like / `days`). It gives that to each of its items, times
exp(-places from the newest shared item / `distance`).
"""

from typing import NamedTuple

import numba
import numpy as np

from benchmarks.peers.interface import Like, best

USER_ITEMS = 20
LIKERS_PER_ITEM = 500
NEIGHBOURS = 200
# Items further than this many times `distance` from the shared one would get under 1% of a vote.
REACH = 5
# A user with no likes has no neighbours, and gets what most of this many latest likes were of.
RECENT_LIKES = 1000
NONE = -1

LIKE = np.dtype(
    [(name, np.int64) for name in ("user", "item", "item_before", "user_before", "user_after")]
)
USER = np.dtype([("newest", np.int64), ("likes", np.int64), ("seconds", np.float64)])


class Index(NamedTuple):
    """Each like links to its item's like before, and to its user's likes before and after."""

    likes: np.ndarray
    users: np.ndarray
    newest_of_item: np.ndarray


class SessionKnn:
    def __init__(self, position: float, days: float, distance: float) -> None:
        self._position, self._days, self._distance = position, days, distance
        self._index = Index(np.zeros(0, LIKE), np.zeros(0, USER), np.zeros(0, np.int64))
        self._count = self._user_count = self._item_count = 0
        self._now = 0.0

    def retrain(self, likes: list[Like]) -> None:
        if len(likes) == self._count:
            return
        if len(likes) > len(self._index.likes):
            # There are never more users or items than likes.
            more = 2 * len(likes) - len(self._index.likes)
            room = np.zeros(more, LIKE), np.zeros(more, USER), np.full(more, NONE)
            self._index = Index(*map(np.concatenate, zip(self._index, room, strict=True)))
        users, items, seconds = map(np.array, zip(*likes[self._count :], strict=True))
        _link(self._index, self._count, users, items, seconds)
        self._count, self._now = len(likes), seconds[-1]
        self._user_count = max(self._user_count, users.max() + 1)
        self._item_count = max(self._item_count, items.max() + 1)

    def rank(self, history: list[Like], n: int) -> list[int]:
        owned = np.array([like.item for like in history], np.int64)
        recent = self._index.likes["item"][max(self._count - RECENT_LIKES, 0) : self._count]
        ranked: list[int] = []
        for scores in self._votes(history, owned), np.bincount(recent, minlength=self._item_count):
            scores[[*owned, *ranked]] = 0
            ranked += best(scores, n - len(ranked)).tolist()
        return ranked

    def _votes(self, history: list[Like], owned: np.ndarray) -> np.ndarray:
        scores = np.zeros(self._item_count)
        if history:
            latest = owned[::-1][:USER_ITEMS].copy()
            shared, anchors = _overlaps(self._index, self._user_count, latest, self._position)
            shared[history[0].user] = 0
            found = np.flatnonzero(shared)
            users = self._index.users[found]
            idle_days = (self._now - users["seconds"]) / 86400
            similarity = shared[found] / np.sqrt(users["likes"]) * np.exp(-idle_days / self._days)
            nearest = best(similarity, NEIGHBOURS)
            _vote(self._index, anchors[found[nearest]], similarity[nearest], self._distance, scores)
        return scores


@numba.njit
def _link(
    index: Index, first: int, users: np.ndarray, items: np.ndarray, seconds: np.ndarray
) -> None:
    for offset in range(len(users)):
        row = first + offset
        like, user = index.likes[row], index.users[users[offset]]
        like.user, like.item = users[offset], items[offset]
        like.item_before = index.newest_of_item[like.item]
        like.user_before = user.newest if user.likes else NONE
        like.user_after = NONE
        if user.likes:
            index.likes[user.newest].user_after = row
        index.newest_of_item[like.item] = row
        user.newest, user.likes, user.seconds = row, user.likes + 1, seconds[offset]


@numba.njit
def _overlaps(
    index: Index, user_count: int, newest_first: np.ndarray, position: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each user's weighted count of these items, and their like of the first that they share."""
    shared, anchors = np.zeros(user_count), np.full(user_count, NONE)
    for place, item in enumerate(newest_first):
        row, weight = index.newest_of_item[item], np.exp(-place / position)
        for _ in range(LIKERS_PER_ITEM):
            if row == NONE:
                break
            like = index.likes[row]
            shared[like.user] += weight
            if anchors[like.user] == NONE:
                anchors[like.user] = row
            row = like.item_before
    return shared, anchors


@numba.njit
def _vote(
    index: Index, anchors: np.ndarray, similarities: np.ndarray, distance: float, scores: np.ndarray
) -> None:
    fading = np.exp(-1 / distance)
    for neighbour, anchor in enumerate(anchors):
        before, after = index.likes[anchor].user_before, index.likes[anchor].user_after
        vote = similarities[neighbour]
        for _ in range(int(REACH * distance)):
            vote *= fading
            if before != NONE:
                scores[index.likes[before].item] += vote
                before = index.likes[before].user_before
            if after != NONE:
                scores[index.likes[after].item] += vote
                after = index.likes[after].user_after
