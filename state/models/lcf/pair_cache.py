"""Chooses the items whose pair counts are stored, within a fixed amount of memory."""

import numpy as np

from antrail.state.arrays.jit import Array, kernel, step
from antrail.state.core.history import History, PairRows, add_to_row
from antrail.state.arrays.ragged import keys_of, prefetch_ahead

MOST_CELLS = 1 << 27
FEWEST_LIKES = 16
# A row is worth storing once tallying it reads about as many entries as it has cells.
_ENTRIES_PER_LIKE = 128


@step
def _worth_storing_from(history: History) -> int:
    return int(history.totals[0]["liked_items"] // _ENTRIES_PER_LIKE)


@step
def surely_stored_from(history: History) -> int:
    """So few items can have this many likes that their rows fit. It depends on the state alone."""
    totals = history.totals[0]
    return int(max(_worth_storing_from(history), totals.likes * totals.liked_items // MOST_CELLS))


@step
def tally_likes(history: History, item: int, row: Array, change: int) -> None:
    """Add |L(item)∩L(j)| to `row[j]`, or with a `change` of −1 take it away."""
    likers = keys_of(history.likers, item)
    for index, user in enumerate(likers):
        prefetch_ahead(history.liked, likers, index)
        add_to_row(row, keys_of(history.liked, user), change)


@step
def tally_passes(history: History, item: int, row: Array, change: int) -> None:
    """Add to `row[j]` the users in L(item) who were exposed to j and did not like it."""
    likers = keys_of(history.likers, item)
    for index, user in enumerate(likers):
        prefetch_ahead(history.shown, likers, index)
        add_to_row(row, keys_of(history.declined, user), change)
        add_to_row(row, keys_of(history.shown, user), change)


@kernel
def _fill(history: History, items: Array) -> None:
    pairs = history.pairs
    for item in items:
        slot = pairs.slots[item]
        pairs.liked[slot] = 0
        tally_likes(history, item, pairs.liked[slot], 1)
        if len(pairs.passed):
            pairs.passed[slot] = 0
            tally_passes(history, item, pairs.passed[slot], 1)


class PairStore:
    """Stores rows for the most liked items. Once stored, a row is updated with every event."""

    def __init__(self) -> None:
        self._floor = FEWEST_LIKES

    def refreshed(self, history: History, with_passes: bool) -> History:
        pairs = history.pairs
        if pairs.liked.shape[1] != len(history.likes) or (with_passes and not len(pairs.passed)):
            history = history._replace(pairs=self._resized(pairs, with_passes))
        self._store_popular(history)
        return history

    def _resized(self, pairs: PairRows, with_passes: bool) -> PairRows:
        """Pages of these zeros take memory only once a row is stored in them."""
        width, used = len(pairs.slots), int(pairs.slots.max(initial=0)) + 1
        rows = min(width, MOST_CELLS // max(width, 1)) + 1
        liked = np.zeros((rows, width), np.int32)
        passed = np.zeros((rows if with_passes else 0, width), np.int32)
        # Copying is quicker than counting again, but a large table must not be held twice.
        if not with_passes and 1 < used <= rows and used * width < MOST_CELLS // 8:
            liked[:used, : pairs.liked.shape[1]] = pairs.liked[:used]
        else:
            pairs.slots[:], self._floor = 0, FEWEST_LIKES
        return pairs._replace(liked=liked, passed=passed)

    def _store_popular(self, history: History) -> None:
        slots, room = history.pairs.slots, len(history.pairs.liked) - 1
        popular = history.likes >= max(self._floor, _worth_storing_from(history))
        if not (popular & (slots == 0)).any():
            return
        if np.count_nonzero(popular) > room:
            # Leaving a quarter free keeps items near the floor from swapping places all the time.
            self._floor = int(np.sort(history.likes)[-(room * 3 // 4) - 1]) + 1
            popular = history.likes >= self._floor
        slots[~popular] = 0
        wanted = np.flatnonzero(popular & (slots == 0))
        taken = np.zeros(room + 1, np.bool_)
        taken[slots] = taken[0] = True
        slots[wanted] = np.flatnonzero(~taken)[: len(wanted)]
        _fill(history, wanted)
