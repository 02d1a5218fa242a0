"""When a `forget` takes effect.

It erases all that was applied before it, and events from before its time are refused from then on.
So a time that is missing, rounded or a little early must not put it ahead of what it is to erase.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from antrail.eventlog.batch import Kind, filled, is_interaction, with_column
from antrail.eventlog.times import SECOND

Times = NDArray[np.int64]

# How far a forget in a file or a list may be behind the rows above it, and still follow them.
_CLOCK_ERROR = 600 * SECOND
# A live forget that is dated within this time is a request, dated when it was made. An older one
# is part of a history that is being sent.
_REQUEST_AGE = 31 * 86_400 * SECOND
_MILLISECOND = 1000


class ListedErasures:
    """Times the forgets of a file, a table or a list, whose rows it takes in their order."""

    def __init__(self) -> None:
        self._newest = -1

    def place(self, events: pa.RecordBatch, now: int) -> pa.RecordBatch:
        kinds, times = events["kind"].to_numpy(), filled(events["time"], -1)
        seen, is_forget = np.where(is_interaction(kinds), times, -1), kinds == Kind.FORGET
        newest, self._newest = self._newest, seen.max(initial=self._newest)
        if not is_forget.any():
            return events
        above = np.maximum.accumulate(seen).clip(min=newest)
        times = np.where(is_forget & (times < 0), now, times)
        is_early = is_forget & (times < above) & (above <= times + _CLOCK_ERROR)
        times = np.where(is_early, above, times)
        return with_column(events, "time", pa.array(times, mask=times < 0))


class LiveErasures:
    """Times the forgets of one partition of the events topic, whose rows it takes in order."""

    def __init__(self) -> None:
        # The last forget's new time, and when it was sent.
        self._erased_at = self._sent_at = 0

    def place(
        self, kinds: NDArray[np.uint8], times: Times, stamps: Times, records: Times, newest: int
    ) -> Times:
        """A forget moves to just after its record's timestamp, and after all that precedes it.
        What follows it, and claims no earlier time, moves along.

        `newest` is the latest time of the rows before these.
        """
        is_forget = kinds == Kind.FORGET
        if not is_forget.any() and times.min(initial=self._erased_at) >= self._erased_at:
            return times
        above = np.maximum.accumulate(np.r_[newest, times[:-1]])
        is_request = (times >= stamps - _REQUEST_AGE) | (times < above)
        rows = np.flatnonzero(is_forget & is_request)
        earliest = np.maximum(np.maximum(stamps + _MILLISECOND, above + 1), times)[rows]
        # Each comes at least a microsecond after the one before it.
        steps = np.arange(len(rows) + 1)
        erased_at = np.maximum.accumulate(np.r_[self._erased_at, earliest] - steps) + steps
        sent_at = np.r_[self._sent_at, stamps[rows]]
        last = rows.searchsorted(np.arange(len(times)), "right")
        is_beside = (records == np.r_[-1, records[rows]][last]) & (
            times >= np.r_[0, times[rows]][last]
        )
        follows = is_beside | (times >= sent_at[last])
        self._erased_at, self._sent_at = int(erased_at[-1]), int(sent_at[-1])
        return np.where(follows, np.maximum(times, erased_at[last]), times)
