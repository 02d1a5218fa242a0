"""A time-ordered log, and which of its rows are fair to ask about."""

import math
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from antrail.eventlog.formats.batch import Kind, event_batch, is_interaction
from antrail.state.core.rating_scale import lowest_like, scale_of
from antrail.state.core.settings import LARGEST_RATING

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Log:
    """Views of `events`, a table of EVENT_SCHEMA in the order of learning.

    `scale` is the rating scale, if one is set. `repeats` tells whether lists may hold items that
    the user already has.
    """

    def __init__(
        self, events: pa.Table, scale: tuple[float, float] | None = None, repeats: bool = False
    ) -> None:
        self.events = events.combine_chunks()
        self._scale = scale
        self._repeats = repeats
        self.kinds = self.events["kind"].to_numpy()
        self._values = self.events["value"].to_numpy()
        # Each row's user and item as a number, and the id that each number stands for.
        self.users, self.user_ids = _codes(self.events["user"])
        self.items, self.item_ids = _codes(self.events["item"])
        self.interactions: Mask = is_interaction(self.kinds)

    def __len__(self) -> int:
        return len(self.kinds)

    def reordered(self, order: Rows) -> Log:
        return Log(self.events.take(order), self._scale, self._repeats)

    @cached_property
    def pairs(self) -> Rows:
        """A number for each row's user and item together, counted from 0."""
        numbers: Rows = np.unique(self.users * len(self) + self.items, return_inverse=True)[1]
        return numbers

    @cached_property
    def times(self) -> Rows | None:
        """The clock after each row, or None if the interactions do not differ in time."""
        if pc.count_distinct(self.events["time"].filter(self.interactions)).as_py() < 2:
            return None
        earliest = pc.min(self.events["time"])
        clock: Rows = np.maximum.accumulate(self.events["time"].fill_null(earliest).to_numpy())
        return clock

    def moment_starts(self, rows: Rows) -> Rows:
        """The first row that has the same time as each of `rows`."""
        return rows if self.times is None else np.searchsorted(self.times, self.times[rows])

    def time_of(self, row: int) -> int | None:
        return None if self.times is None else int(self.times[row])

    @cached_property
    def ratings(self) -> Mask:
        low, high = self._scale or (-LARGEST_RATING, LARGEST_RATING)
        rated: Mask = (self.kinds == Kind.RATING) & (low <= self._values) & (self._values <= high)
        return rated

    @cached_property
    def liked(self) -> Mask:
        """Likes and good ratings."""
        liked: Mask = (self.kinds == Kind.LIKE) | self._good_ratings()
        return liked

    @cached_property
    def targets(self) -> Mask:
        """`liked`, without the rows whose item the user's list may no longer hold."""
        if self._repeats:
            return self.liked
        judged = self.ratings | np.isin(self.kinds, [Kind.LIKE, Kind.DISLIKE])
        return self.liked & self._first(judged)

    def like_counts(self, stop: int | None = None) -> Rows:
        """How many users like each item in the rows before `stop`."""
        firsts = self._first(self.liked)
        return np.bincount(self.items[:stop][firsts[:stop]], minlength=len(self.item_ids))

    def bestsellers(self, stop: int | None = None) -> frozenset[str]:
        """The most liked hundredth of the items that have a like before `stop`, rounded up."""
        likes = self.like_counts(stop)
        count = math.ceil(np.count_nonzero(likes) / 100)
        return frozenset(self.item_ids[np.argsort(-likes, kind="stable")[:count]])

    def first_likes(self) -> pa.Table:
        """Each user and item's first like or rating, whatever its value, as a plain like.

        Catalogue rows stay as they are, in their places.
        """
        firsts = np.flatnonzero(self._first(self.ratings | (self.kinds == Kind.LIKE)))
        listings = np.flatnonzero(self.kinds == Kind.ITEM)
        kept = self.events.take(firsts)
        columns = {name: kept[name].combine_chunks() for name in ("time", "user", "item")}
        likes = pa.table(event_batch(kind=np.full(len(kept), Kind.LIKE, np.uint8), **columns))
        both = pa.concat_tables([likes, self.events.take(listings)])
        return both.take(np.argsort(np.concatenate([firsts, listings])))

    def _first(self, among: Mask) -> Mask:
        rows = np.flatnonzero(among)
        first = np.zeros(len(self), bool)
        first[rows[np.unique(self.pairs[rows], return_index=True)[1]]] = True
        return first

    def _good_ratings(self) -> Mask:
        """By the scale that the engine finds in the whole log."""
        rows = np.flatnonzero(self.ratings)
        bar = lowest_like(scale_of(self.users[rows], self._values[rows]), self._scale)
        good: Mask = self.ratings & (self._values >= bar)
        return good


def _codes(texts: pa.ChunkedArray) -> tuple[Rows, NDArray[np.object_]]:
    encoded = texts.combine_chunks().dictionary_encode(null_encoding="encode")
    ids = encoded.dictionary.to_numpy(zero_copy_only=False)
    return encoded.indices.to_numpy().astype(np.int64), ids
