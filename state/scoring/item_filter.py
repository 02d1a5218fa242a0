"""Which items a list may hold."""

from typing import NamedTuple

from antrail.state.arrays.jit import Array, step
from antrail.state.arrays.ragged import details_of, keys_of
from antrail.state.core.catalogue import Availability
from antrail.state.core.history import History, is_disliked

# Bits of `ItemFilter.barred`.
BY_QUERY, BY_OWNER, ALREADY_LISTED = 1, 2, 4
# With this one an item is still scored, so that leaving it out does not reorder the others.
ONCE_SCORED = 8
# Places in `ItemFilter.limits`.
LEAST_SUPPORT, CATALOGUE_ONLY = range(2)


class ItemFilter(NamedTuple):
    """An item may be listed if it is not barred, is available or has been seen by someone, and
    has enough evidence behind it: see `support`."""

    barred: Array
    availability: Array
    likes: Array
    passes: Array
    votes: Array
    limits: Array


@step
def admits_liked(item_filter: ItemFilter, item: int) -> bool:
    """Whether an item that is known to have a like is worth scoring."""
    availability, limits = item_filter.availability[item], item_filter.limits
    is_offered = (availability != Availability.UNAVAILABLE) & (
        availability >= limits[CATALOGUE_ONLY]
    )
    is_supported = item_filter.votes[item] >= limits[LEAST_SUPPORT]
    return bool((item_filter.barred[item] & ~ONCE_SCORED == 0) & is_offered & is_supported)


@step
def admits(item_filter: ItemFilter, item: int) -> bool:
    signs = item_filter.availability[item] + item_filter.likes[item] + item_filter.passes[item]
    return bool((signs > 0) & (item_filter.barred[item] == 0) & admits_liked(item_filter, item))


@step
def _toggle(barred: Array, item: int, on: bool) -> None:
    barred[item] = barred[item] & ~BY_OWNER | BY_OWNER * on


@step
def bar_all(barred: Array, items: Array, on: bool) -> None:
    for item in items:
        _toggle(barred, item, on)


@step
def bar_disliked(barred: Array, history: History, user: int, on: bool) -> None:
    declines = details_of(history.declined, user)
    for index, item in enumerate(keys_of(history.declined, user)):
        if is_disliked(declines[index]):
            _toggle(barred, item, on)
