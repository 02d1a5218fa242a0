"""Stored rows of pair counts for the most liked items, within a fixed amount of memory.

They only save time. Any other row is tallied from its item's likers, with the same result.
"""

from typing import Annotated, NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import Mark, Unsaved
from antrail.state.arrays.jit import Array, kernel, prefetch, step, uint64
from antrail.state.arrays.ragged import keys_of, prefetch_ahead
from antrail.state.core.history import History

MOST_CELLS = 1 << 27
FEWEST_LIKES = 16
# A row is worth storing once tallying it reads about as many entries as it has cells.
_ENTRIES_PER_LIKE = 128
# When the rows run out, this share is given to the most liked items. Leaving some free keeps the
# items near the limit from swapping places all the time.
_REFILLED_SHARE = 0.75
# A table of up to this many cells is copied when it widens. A larger one must not be held twice.
_MOST_COPIED_CELLS = MOST_CELLS // 8
# How many of a user's newest likes have their cells loaded ahead of the next like.
_PREFETCHED_LIKES = 32


class PairCache(NamedTuple):
    """For an item i with a slot, `liked[slot, j]` is |L(i)∩L(j)| and `passed[slot, j]` counts the
    users in L(i) who passed over j. Slot 0 means no row. `passed` has rows only under logged
    exposure."""

    slots: Annotated[Array, Mark.ITEM | Mark.UNSAVED]
    liked: Unsaved
    passed: Unsaved
    # The likes that an item needs for a row.
    fewest_likes: Unsaved
    # The learner's scratch space.
    found: Annotated[Array, Mark.ITEM | Mark.UNSAVED]


def new_pair_cache() -> PairCache:
    slots, found = np.zeros((2, 0), np.uint32)
    liked, passed = np.zeros((2, 0, 0), np.int32)
    return PairCache(slots, liked, passed, np.array([FEWEST_LIKES]), found)


@step
def _worth_storing_from(history: History) -> int:
    return int(history.totals[0]["liked_items"] // _ENTRIES_PER_LIKE)


@step
def surely_stored_from(history: History) -> int:
    """So few items can have this many likes that their rows fit. It depends on the state alone."""
    totals = history.totals[0]
    return int(max(_worth_storing_from(history), totals.likes * totals.liked_items // MOST_CELLS))


@step
def _add_to_row(row: Array, items: Array, change: int) -> None:
    for item in items:
        row[item] += change


@step
def _add_to_column(cache: PairCache, rows: Array, liked: Array, item: int, change: int) -> None:
    # Listing the stored rows first is quicker than a branch that cannot be predicted.
    found = uint64(0)
    for other in liked:
        slot = cache.found[found] = cache.slots[other]
        found += uint64(slot != 0)
    for slot in cache.found[:found]:
        rows[slot, uint64(item)] += change


@step
def count_like(cache: PairCache, history: History, user: int, item: int, change: int) -> None:
    """Count a like in or out, while it is in the user's list."""
    liked, slot = keys_of(history.liked, user), cache.slots[item]
    _add_to_column(cache, cache.liked, liked, item, change)
    if slot:
        _add_to_row(cache.liked[slot], liked, change)
        # The row and the column have both counted the item with itself.
        cache.liked[slot, item] -= change
        if len(cache.passed):
            _add_to_row(cache.passed[slot], keys_of(history.declined, user), change)
            _add_to_row(cache.passed[slot], keys_of(history.shown, user), change)


@step
def count_pass(cache: PairCache, history: History, user: int, item: int, change: int) -> None:
    if len(cache.passed):
        _add_to_column(cache, cache.passed, keys_of(history.liked, user), item, change)


@step
def prefetch_cells(cache: PairCache, history: History, user: int, item: int) -> None:
    for other in keys_of(history.liked, user)[-_PREFETCHED_LIKES:]:
        prefetch(cache.liked[cache.slots[other]], item)
        prefetch(cache.liked[cache.slots[item]], other)


@step
def tally_likes(history: History, item: int, row: Array, change: int) -> None:
    """Add |L(item)∩L(j)| to `row[j]`, or with a `change` of −1 take it away."""
    likers = keys_of(history.likers, item)
    for index, user in enumerate(likers):
        prefetch_ahead(history.liked, likers, index)
        _add_to_row(row, keys_of(history.liked, user), change)


@step
def tally_passes(history: History, item: int, row: Array, change: int) -> None:
    """Add to `row[j]` the users in L(item) who were exposed to j and did not like it."""
    likers = keys_of(history.likers, item)
    for index, user in enumerate(likers):
        prefetch_ahead(history.shown, likers, index)
        _add_to_row(row, keys_of(history.declined, user), change)
        _add_to_row(row, keys_of(history.shown, user), change)


def refreshed(cache: PairCache, history: History, with_passes: bool) -> PairCache:
    """The cache as wide as the history, with rows for the items that are now the most liked."""
    if cache.liked.shape[1] != len(history.likes) or (with_passes and not len(cache.passed)):
        cache = _resized(cache, with_passes)
    _store_popular(cache, history)
    return cache


def _resized(cache: PairCache, with_passes: bool) -> PairCache:
    """Pages of these zeros take memory only once a row is stored in them."""
    width, used = len(cache.slots), int(cache.slots.max(initial=0)) + 1
    rows = min(width, MOST_CELLS // max(width, 1)) + 1
    liked = np.zeros((rows, width), np.int32)
    passed = np.zeros((rows if with_passes else 0, width), np.int32)
    if not with_passes and 1 < used <= rows and used * width < _MOST_COPIED_CELLS:
        liked[:used, : cache.liked.shape[1]] = cache.liked[:used]
    else:
        cache.slots[:], cache.fewest_likes[0] = 0, FEWEST_LIKES
    return cache._replace(liked=liked, passed=passed)


def _store_popular(cache: PairCache, history: History) -> None:
    slots, rows = cache.slots, len(cache.liked) - 1
    popular = history.likes >= int(max(cache.fewest_likes[0], _worth_storing_from(history)))
    if not (popular & (slots == 0)).any():
        return
    if np.count_nonzero(popular) > rows:
        cache.fewest_likes[0] = np.sort(history.likes)[-int(rows * _REFILLED_SHARE) - 1] + 1
        popular = history.likes >= cache.fewest_likes[0]
    slots[~popular] = 0
    wanted = np.flatnonzero(popular & (slots == 0))
    taken = np.zeros(rows + 1, np.bool_)
    taken[slots] = taken[0] = True
    slots[wanted] = np.flatnonzero(~taken)[: len(wanted)]
    _fill(cache, history, wanted)


@kernel
def _fill(cache: PairCache, history: History, items: Array) -> None:
    """liked[slot of i, j] = |L(i)∩L(j)| and passed[slot of i, j] = |L(i)∩E(j)| − |L(i)∩L(j)|"""
    for item in items:
        slot = cache.slots[item]
        cache.liked[slot] = 0
        tally_likes(history, item, cache.liked[slot], 1)
        if len(cache.passed):
            cache.passed[slot] = 0
            tally_passes(history, item, cache.passed[slot], 1)
