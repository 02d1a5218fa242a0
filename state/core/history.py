"""Who liked, declined and was shown what: the sets L and E of LCF, with their exact counts.

A user-item pair is in at most one of the user's three lists, each ordered from oldest to newest.
A pass is a pair in `declined` or `shown`, so |E(j)| = likes + passes.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import HintedItemLists, Mark, PerItem, PerUser, UserLists
from antrail.state.arrays.jit import Array, int64, step, uint64
from antrail.state.arrays.keylog import NEVER
from antrail.state.arrays.ragged import append, can_append, find, keys_of, new_ragged, remove
from antrail.state.core.settings import LcfSettings

# A `grade` says on which scales the rating behind an entry is a like: see `rating_scale`.
LIKE = np.dtype(
    [
        ("time", np.int64),
        # What it adds to its item's heat and support, and at which times on the activity clock.
        ("counted", np.int64),
        ("seconded", np.int64),
        ("amount", np.float32),
        ("weight", np.float32),
        ("vote", np.uint8),
        ("grade", np.uint8),
        ("followed_impression", np.bool_),
        ("cluster", np.uint8),
    ]
)
# The newest like's and dislike's times say, in any order of arrival, whether a dislike stands.
DECLINE = np.dtype(
    [("time", np.int64), ("liked", np.int64), ("disliked", np.int64), ("grade", np.uint8)]
)
SHOWING = np.dtype([("minute", np.int32), ("impressions", np.int32)])
# `accounts` counts every user who ever joined, and `users` those who are still there.
TOTALS = np.dtype(
    [
        (name, np.int64)
        for name in ("users", "accounts", "liked_items", "likes", "passes", "followed_impression")
    ]
)
USER = np.dtype(
    [
        # Accounts are numbered from 1 as they join. Unlike a row, a number is never used again.
        ("number", np.int64),
        # On the activity clock.
        ("joined_at", np.int64),
        ("last_liked", np.int64),
        # The likes of about the last hour.
        ("burst", np.float32),
        ("scale_votes", np.uint8),
    ]
)


class PairRows(NamedTuple):
    """For popular items i, stored rows of |L(i)∩L(j)| and of the passes on j among L(i).

    They only save time: other rows are tallied from the histories, with the same result.
    Slot 0 means no row. `passed` has no rows unless exposure is logged.
    """

    slots: PerItem
    # Scratch space.
    found: PerItem
    liked: Array
    passed: Array


class History(NamedTuple):
    liked: UserLists
    declined: UserLists
    shown: UserLists
    users: PerUser
    # A liker's detail is where the item was last found in their list.
    likers: HintedItemLists
    # On the activity clock.
    first_liked: PerItem
    likes: PerItem
    passes: PerItem
    totals: Array
    pairs: Annotated[PairRows, Mark.UNSAVED]
    window: int
    impression_window: int


def new_history(settings: LcfSettings) -> History:
    return History(
        liked=new_ragged(LIKE),
        declined=new_ragged(DECLINE),
        shown=new_ragged(SHOWING),
        users=np.zeros(0, USER),
        likers=new_ragged(np.dtype(np.uint16)),
        first_liked=np.zeros(0, np.int64),
        likes=np.zeros(0, np.int32),
        passes=np.zeros(0, np.int32),
        totals=np.zeros(1, TOTALS),
        pairs=PairRows(*np.zeros((2, 0), np.uint32), *np.zeros((2, 0, 0), np.int32)),
        window=settings.window,
        impression_window=settings.impression_window,
    )


@step
def has_room(history: History, user: int, item: int) -> bool:
    return (
        can_append(history.liked, user)
        and can_append(history.declined, user)
        and can_append(history.shown, user)
        and can_append(history.likers, item)
    )


@step
def is_disliked(decline: Any) -> bool:
    return bool(decline["disliked"] >= decline["liked"] and decline["disliked"] != NEVER)


@step
def count_user(history: History, user: int, now: int) -> None:
    account, totals = history.users[user], history.totals[0]
    if not account.number:
        totals.users += 1
        totals.accounts += 1
        account.number, account.joined_at = totals.accounts, now


@step
def add_to_row(row: Array, items: Array, change: int) -> None:
    for item in items:
        row[item] += change


@step
def _add_to_column(pairs: PairRows, rows: Array, liked: Array, item: int, change: int) -> None:
    # Listing the stored rows first is quicker than a branch that cannot be predicted.
    found = uint64(0)
    for other in liked:
        slot = pairs.found[found] = pairs.slots[other]
        found += uint64(slot != 0)
    for slot in pairs.found[:found]:
        rows[slot, uint64(item)] += change


@step
def _count_like(history: History, user: int, item: int, change: int) -> None:
    """Count a like in or out, while the pair is in none of the user's lists."""
    history.totals[0].liked_items += (history.likes[item] + change > 0) - int(
        history.likes[item] > 0
    )
    history.likes[item] += change
    history.totals[0].likes += change
    pairs, liked = history.pairs, keys_of(history.liked, user)
    _add_to_column(pairs, pairs.liked, liked, item, change)
    slot = pairs.slots[item]
    if slot:
        pairs.liked[slot, item] += change
        add_to_row(pairs.liked[slot], liked, change)
        if len(pairs.passed):
            add_to_row(pairs.passed[slot], keys_of(history.declined, user), change)
            add_to_row(pairs.passed[slot], keys_of(history.shown, user), change)


@step
def count_pass(history: History, user: int, item: int, change: int) -> None:
    history.passes[item] += change
    history.totals[0].passes += change
    pairs = history.pairs
    if len(pairs.passed):
        _add_to_column(pairs, pairs.passed, keys_of(history.liked, user), item, change)


@step
def add_like(history: History, user: int, item: int) -> int:
    """Return the new entry's position, for the caller to fill in."""
    _count_like(history, user, item, 1)
    history.likers.details[append(history.likers, item, user)] = history.liked.spans[user].size
    return append(history.liked, user, item)


@step
def remove_like(history: History, user: int, position: int) -> None:
    item = int64(history.liked.keys[position])
    history.totals[0].followed_impression -= history.liked.details[position].followed_impression
    remove(history.liked, user, position)
    remove(history.likers, item, find(history.likers, item, user))
    _count_like(history, user, item, -1)


@step
def remove_pass(history: History, passes: UserLists, user: int, position: int) -> None:
    """`passes` is `history.declined` or `history.shown`."""
    count_pass(history, user, int64(passes.keys[position]), -1)
    remove(passes, user, position)
