"""Which items a list may hold."""

from typing import NamedTuple

from antrail.state.core.catalogue import Availability
from antrail.state.arrays.jit import Array, step
from antrail.state.core.history import History, is_disliked
from antrail.state.arrays.ragged import details_of, keys_of

# Bits of `ItemFilter.barred`.
BY_QUERY, BY_OWNER, ALREADY_LISTED = 1, 2, 4


class ItemFilter(NamedTuple):
    """An item may be listed if it is not barred, is available or has been seen by someone, and
    has enough evidence behind it: see `support`."""

    barred: Array
    status: Array
    likes: Array
    passes: Array
    votes: Array
    # In an array, since it is lowered while a short list is filled up.
    least_support: Array
    catalogue_only: bool


@step
def admits_liked(sieve: ItemFilter, item: int) -> bool:
    """For an item that is known to have a like."""
    status = sieve.status[item]
    is_offered = (status != Availability.UNAVAILABLE) & (status >= sieve.catalogue_only)
    is_supported = sieve.votes[item] >= sieve.least_support[0]
    return bool((sieve.barred[item] == 0) & is_offered & is_supported)


@step
def admits(sieve: ItemFilter, item: int) -> bool:
    is_known = sieve.status[item] + sieve.likes[item] + sieve.passes[item] > 0
    return bool(is_known & admits_liked(sieve, item))


@step
def toggle(barred: Array, item: int, bit: int, on: bool) -> None:
    barred[item] = barred[item] & ~bit | bit * on


@step
def bar_all(barred: Array, items: Array, on: bool) -> None:
    for item in items:
        toggle(barred, item, BY_OWNER, on)


@step
def bar_known(barred: Array, history: History, user: int, repeats: bool, on: bool) -> None:
    """Bar what the user has disliked and, without `repeats`, liked. Or lift that."""
    if not repeats:
        bar_all(barred, keys_of(history.liked, user), on)
    declines = details_of(history.declined, user)
    for index, item in enumerate(keys_of(history.declined, user)):
        if is_disliked(declines[index]):
            toggle(barred, item, BY_OWNER, on)
