"""Releases events at a multiple of the pace at which they happened."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from antrail.producers.files.sorting import sort_keys

TICK_SECONDS = 0.05
# One stray old time, or a quiet night, must not look like a replay that hangs.
MAX_WAIT_SECONDS = 5


@dataclass(frozen=True)
class Pace:
    """`speed` seconds of event time pass in each real second, but no wait is longer than
    MAX_WAIT_SECONDS."""

    speed: float
    clock: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep

    def release(self, batches: Iterable[pa.RecordBatch], origin: int) -> Iterator[pa.RecordBatch]:
        """Yield what is due at each tick, even if that is nothing, so that the caller can stop.

        Events up to the time `origin` are due at once.
        """
        last_due, last_time = self.clock(), origin
        for batch in filter(len, batches):
            times = np.maximum(sort_keys(batch), last_time)
            waits = np.diff(times, prepend=last_time) / 1e6 / self.speed
            due_at = last_due + np.minimum(waits, MAX_WAIT_SECONDS).cumsum()
            last_due, last_time = due_at[-1], times[-1]
            released = 0
            while released < len(batch):
                due = int(np.searchsorted(due_at, self.clock(), "right"))
                yield batch[released:due]
                released = due
                if released < len(batch):
                    self.sleep(TICK_SECONDS)
