"""Which items a list may hold."""

from typing import NamedTuple

from antrail.state.catalogue import Status
from antrail.state.compiled import Array, step
from antrail.state.history import History, is_disliked
from antrail.state.ragged import Ragged, details_of, keys_of

# Bits of `Sieve.barred`.
BY_QUERY, BY_OWNER, ALREADY_LISTED = 1, 2, 4


class Sieve(NamedTuple):
    """An item may be listed if it is not barred, and is available or has been seen by someone."""

    barred: Array
    status: Array
    likes: Array
    passes: Array


@step
def admits(sieve: Sieve, item: int) -> bool:
    if sieve.barred[item] or sieve.status[item] == Status.UNAVAILABLE:
        return False
    return bool(sieve.status[item] + sieve.likes[item] + sieve.passes[item] > 0)


@step
def toggle(barred: Array, item: int, bit: int, on: bool) -> None:
    barred[item] = barred[item] & ~bit | bit * on


@step
def bar_known(
    barred: Array, history: History, rated: Ragged, user: int, repeats: bool, on: bool
) -> None:
    """Bar what the user has disliked and, without `repeats`, liked or rated. Or lift that."""
    if not repeats:
        for item in keys_of(history.liked, user):
            toggle(barred, item, BY_OWNER, on)
        for item in keys_of(rated, user):
            toggle(barred, item, BY_OWNER, on)
    declines = details_of(history.declined, user)
    for index, item in enumerate(keys_of(history.declined, user)):
        if is_disliked(declines[index]):
            toggle(barred, item, BY_OWNER, on)
