"""When a `forget` takes effect.

It erases all that was applied before it, and events from before its time are refused from then on.
So a time that is missing, rounded or a little early must not put it ahead of what it is to erase.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import (
    MAX_ID_BYTES,
    Kind,
    event_batch,
    filled,
    is_interaction,
    with_column,
)
from antrail.eventlog.formats.events import now
from antrail.eventlog.formats.ids import canonical_id
from antrail.eventlog.formats.times import SECOND

Times = NDArray[np.int64]

# How far a forget in a file or a list may be behind the rows above it, and still follow them.
_CLOCK_ERROR = 600 * SECOND
# A live forget that is dated within this time is a request, dated when it was made. An older one
# is part of a history that is being sent.
_REQUEST_AGE = 31 * 86_400 * SECOND
_MILLISECOND = 1000


def erasure_of(user: str) -> pa.RecordBatch:
    """A forget that happens now. It takes any id, even one that events may no longer have."""
    user = canonical_id(user)
    if not 0 < len(user.encode()) <= MAX_ID_BYTES:
        raise AntrailError(f"A user's id has 1 to {MAX_ID_BYTES} bytes.")
    return event_batch(kind=[Kind.FORGET], user=[user], time=[now()])


class ListedErasures:
    """Times the forgets of a file, a table or a list, whose rows it takes in their order.

    One that is just behind the rows above it takes their time. One with no time happens now, unless
    it stands among timed rows and its user has later ones below. Then it is part of that history.
    """

    def __init__(self) -> None:
        self._newest = -1
        # Forgets with no time that wait for the rows below, and the newest time above each.
        self._waiting = event_batch(kind=[])
        self._above = np.zeros(0, np.int64)

    def place(self, events: pa.RecordBatch, *, is_last: bool = False) -> pa.RecordBatch:
        kinds, times = events["kind"].to_numpy(), filled(events["time"], -1)
        seen = np.where(is_interaction(kinds), times, -1)
        newest, self._newest = self._newest, int(seen.max(initial=self._newest))
        if Kind.FORGET not in kinds and not len(self._waiting):
            return events
        events, none = pa.concat_batches([self._waiting, events]), np.full(len(self._above), -1)
        above = np.r_[self._above, np.maximum.accumulate(seen).clip(min=newest)]
        times, seen = np.r_[none, times], np.r_[none, seen]
        is_forget = events["kind"].to_numpy() == Kind.FORGET
        is_untimed = is_forget & (times < 0)
        is_early = is_forget & ~is_untimed & (times < above) & (above <= times + _CLOCK_ERROR)
        users = events["user"].dictionary_encode("encode").indices.to_numpy()
        latest = np.full(len(events), -1)
        np.maximum.at(latest, users, seen)
        is_history = is_untimed & (above >= 0) & (latest[users] > above)
        times = np.where(is_early | is_history, above, np.where(is_untimed, now(), times))
        waits = is_untimed & ~is_history & (not is_last)
        self._waiting, self._above = events.filter(waits), above[waits]
        return with_column(events, "time", pa.array(times, mask=times < 0)).filter(~waits)

    def finish(self) -> pa.RecordBatch:
        """The forgets that were still waiting."""
        return self.place(self._waiting[:0], is_last=True)


class _Erasure(NamedTuple):
    """A forget's time as claimed and as settled, and its record with that record's timestamp."""

    claimed: int
    settled: int
    record: int
    stamp: int

    def precedes(self, time: int, record: int) -> bool:
        """Of an event that comes after it in the partition."""
        return time >= self.stamp or (record == self.record and time >= self.claimed)


class LiveErasures:
    """Times the forgets of one partition of the events topic, whose rows it takes in order.

    A forget moves behind all that precedes it. Unless it is part of an old history, it also moves
    to just after its record's timestamp. What its user sends next moves along with it.
    """

    def __init__(self) -> None:
        self._recent: dict[str, _Erasure] = {}
        # The times of the newest interaction and of the last forget.
        self._newest = self._latest = 0

    def place(self, events: pa.RecordBatch, times: Times, stamps: Times, records: Times) -> Times:
        """`records` has the offset of each row's record."""
        kinds = events["kind"].to_numpy()
        seen, is_forget = times * is_interaction(kinds), kinds == Kind.FORGET
        newest, self._newest = self._newest, int(seen.max(initial=self._newest))
        if self._recent and len(times) and stamps.min() > self._latest + SECOND:
            self._recent = {}
        if not (self._recent or is_forget.any()):
            return times
        users = events["user"]
        erased = pa.array([*self._recent, *users.filter(is_forget).to_pylist()], pa.string())
        # A resent event has a fingerprint. It is older than its record, and stays where it is.
        is_fresh = pc.and_(pc.is_in(users, erased), events["fingerprint"].is_null())
        rows = np.flatnonzero(is_forget | is_fresh.to_numpy(zero_copy_only=False))
        above, placed = np.maximum.accumulate(np.r_[newest, seen]), times.copy()
        for row, user in zip(rows.tolist(), users.take(rows).to_pylist(), strict=True):
            time, stamp, record = int(times[row]), int(stamps[row]), int(records[row])
            if is_forget[row]:
                received = stamp + _MILLISECOND if time >= stamp - _REQUEST_AGE else 0
                placed[row] = self._latest = max(time, received, above[row] + 1, self._latest + 1)
                self._recent[user] = _Erasure(time, self._latest, record, stamp)
            elif (last := self._recent.get(user)) and last.precedes(time, record):
                placed[row] = max(time, last.settled)
        return placed
