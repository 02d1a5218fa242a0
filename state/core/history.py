"""Who liked, declined and was shown what: the sets L and E of LCF, with their exact counts.

A user-item pair is in at most one of the user's three lists, each ordered from oldest to newest.
A pass is a pair in `declined` or `shown`, so |E(j)| = likes + passes.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import ItemLists, PerItem, PerUser, UserLists
from antrail.state.arrays.jit import Array, inline, int64, step
from antrail.state.arrays.keylog import NEVER
from antrail.state.arrays.ragged import append, can_append, find, keys_of, new_ragged, remove
from antrail.state.core.settings import LcfSettings

# A `grade` says on which scales the rating behind an entry is a like: see `rating_scale`.
LIKE_FIELDS = [
    ("time", np.int64),
    # What it adds to its item's heat and support, and at which times on the activity clock.
    ("counted", np.int64),
    ("seconded", np.int64),
    ("amount", np.float32),
    ("weight", np.float32),
    ("vote", np.uint8),
    ("grade", np.uint8),
    ("followed_impression", np.bool_),
]
# The newest like's and dislike's times say, in any order of arrival, whether a dislike stands.
DECLINE = np.dtype(
    [("time", np.int64), ("liked", np.int64), ("disliked", np.int64), ("grade", np.uint8)]
)
LONGEST_PAGE = 64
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
        # How many likes have left their list. It may wrap around: see `expected_place`.
        ("withdrawn", np.uint16),
        ("scale_votes", np.uint8),
        # How many of their newest shown items came with no like between them, and whether one has
        # come since.
        ("page_size", np.uint8),
        ("is_page_liked", np.bool_),
    ]
)


class Exposure(IntEnum):
    """The setting `lcf.exposure`."""

    AUTO = 0
    EVERYONE = 1
    LOGGED = 2


class History(NamedTuple):
    liked: UserLists
    declined: UserLists
    shown: UserLists
    users: PerUser
    # A liker's detail is a hint of where the item is in their list.
    likers: ItemLists
    # On the activity clock.
    first_liked: PerItem
    likes: PerItem
    passes: PerItem
    totals: Array
    window: int
    impression_window: int


def new_history(settings: LcfSettings, like_fields: list[tuple[str, Any]]) -> History:
    """`like_fields` are those that models add to each like."""
    return History(
        liked=new_ragged(np.dtype(LIKE_FIELDS + like_fields)),
        declined=new_ragged(DECLINE),
        shown=new_ragged(SHOWING),
        users=np.zeros(0, USER),
        likers=new_ragged(np.dtype(np.uint16)),
        first_liked=np.zeros(0, np.int64),
        likes=np.zeros(0, np.int32),
        passes=np.zeros(0, np.int32),
        totals=np.zeros(1, TOTALS),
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
def note_shown(account: Any) -> None:
    size = 0 if account.is_page_liked else account.page_size
    account.page_size, account.is_page_liked = min(size + 1, LONGEST_PAGE), False


@step
def note_page_liked(account: Any, was_shown: bool) -> None:
    """A like takes its item out of the shown ones."""
    account.page_size, account.is_page_liked = max(account.page_size - was_shown, 0), True


@inline
def page_of(history: History, user: int) -> Array:
    """What the user was last shown together, and has not liked."""
    shown = keys_of(history.shown, user)
    return shown[max(len(shown) - history.users[user].page_size, 0) :]


@step
def is_logged(history: History, exposure: int) -> bool:
    """Whether users count as exposed only to what they were shown or acted on."""
    totals = history.totals[0]
    mostly_followed = 2 * totals["followed_impression"] > totals["likes"]
    return bool(exposure == Exposure.LOGGED or (exposure == Exposure.AUTO and mostly_followed))


@step
def expected_place(history: History, liker: int, hint: int) -> int:
    """Where an item probably is in a liker's list. Likes mostly leave from the oldest end."""
    return int64(np.uint16(hint - history.users[liker].withdrawn))


@step
def _count_like(history: History, item: int, change: int) -> None:
    before = history.likes[item]
    history.totals[0].liked_items += int(before + change > 0) - int(before > 0)
    history.likes[item] += change
    history.totals[0].likes += change


@step
def count_pass(history: History, item: int, change: int) -> None:
    history.passes[item] += change
    history.totals[0].passes += change


@step
def append_like(history: History, user: int, item: int) -> int:
    """Return the new entry's position, for the caller to fill in."""
    _count_like(history, item, 1)
    hint = history.liked.spans[user].size + history.users[user].withdrawn
    history.likers.details[append(history.likers, item, user)] = hint
    return append(history.liked, user, item)


@step
def remove_like(history: History, user: int, position: int) -> None:
    item = int64(history.liked.keys[position])
    history.totals[0].followed_impression -= history.liked.details[position].followed_impression
    history.users[user].withdrawn += 1
    remove(history.liked, user, position)
    remove(history.likers, item, find(history.likers, item, user))
    _count_like(history, item, -1)
