"""How much evidence stands behind an item, and so whether default lists may hold it.

Each like is a vote: a full one from an established account, and half of one from a new account.
An item's support is the sum of its likers' votes.
"""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import PerItem
from antrail.state.arrays.jit import Array, step
from antrail.state.core.catalogue import Availability
from antrail.state.core.settings import HOUR

NEW_VOTE, FULL_VOTE = 1, 2
ENOUGH_SUPPORT = 3 * FULL_VOTE

# An account is established once it has this many likes, and has been there for over this long on
# the activity clock or while so many others joined. The times that it claims hurry neither.
_ESTABLISHED_LIKES = 2
_ESTABLISHED_AFTER = HOUR
_ESTABLISHED_JOINERS = 10
# Until more accounts than this have joined, every like counts in full and at its own time.
FIRST_ACCOUNTS = 10

_BURST_HALF_LIFE = HOUR
_LIKES_IN_FULL = 5
# A longer burst is a script's, which could otherwise tip every item that is one vote short.
LONGEST_BURST = 200

# A state with fewer users or supported items is tiny and lists whatever it has, unless it is a
# crowd.
_FEWEST_USERS = 20
_FEWEST_SUPPORTED = 5
# From this many users on, one of them is no more than 2% and cannot vouch for an id alone.
USERS_OF_A_CROWD = 50
# The share of the supported items that a catalogue must hold to cover the site.
_COVERING_SHARE = 0.9

TOTALS = np.dtype([("supported", np.int64), ("catalogued", np.int64)])


class Support(NamedTuple):
    """`totals` counts the items with enough support, and those of them in the catalogue."""

    votes: PerItem
    totals: Array


def new_support() -> Support:
    return Support(np.zeros(0, np.int32), np.zeros(1, TOTALS))


@step
def vote_of(account: Any, likes: int, accounts: int, now: int) -> int:
    """The vote of an account that has `likes` likes, when `accounts` have joined in all."""
    if account.burst > LONGEST_BURST:
        return 0
    has_stayed = (
        now - account.joined_at > _ESTABLISHED_AFTER
        or accounts - account.number >= _ESTABLISHED_JOINERS
    )
    is_established = has_stayed and likes >= _ESTABLISHED_LIKES
    return FULL_VOTE if is_established else NEW_VOTE


@step
def note_like(account: Any, moment: int) -> None:
    """Add a like at `moment`, on the activity clock, to the account's burst."""
    elapsed = max(moment - account.last_liked, 0) if account.burst else 0
    account.last_liked = max(moment, account.last_liked) if account.burst else moment
    account.burst = account.burst * np.exp2(-elapsed / _BURST_HALF_LIFE) + 1


@step
def share_of(account: Any, vote: int) -> float:
    """How much of its weight a like adds to its item's heat. The likes of a long burst share less
    and less, so that one account cannot outweigh a crowd by liking everything."""
    return float(vote / FULL_VOTE * min(_LIKES_IN_FULL / account.burst, 1.0))


@step
def add_votes(support: Support, availability: Array, item: int, votes: int) -> None:
    before = support.votes[item]
    support.votes[item] += votes
    change = int(support.votes[item] >= ENOUGH_SUPPORT) - int(before >= ENOUGH_SUPPORT)
    support.totals[0].supported += change
    support.totals[0].catalogued += change * (availability[item] != Availability.UNLISTED)


@step
def set_availability(support: Support, availability: Array, item: int, new: int) -> None:
    if availability[item] == Availability.UNLISTED and support.votes[item] >= ENOUGH_SUPPORT:
        support.totals[0].catalogued += 1
    availability[item] = new


@step
def least_support(support: Support, users: int) -> int:
    """What an item needs to compete for a place in a default list."""
    has_items = support.totals[0]["supported"] >= _FEWEST_SUPPORTED
    is_tiny = users < (_FEWEST_USERS if has_items else USERS_OF_A_CROWD)
    return 0 if is_tiny else ENOUGH_SUPPORT


@step
def is_covered(support: Support) -> bool:
    """Whether the catalogue covers the site. Ids that few people like have no say in this."""
    totals = support.totals[0]
    needed = max(_COVERING_SHARE * totals["supported"], _FEWEST_SUPPORTED)
    return bool(totals["catalogued"] >= needed)
