"""Releases events at a multiple of the pace at which they happened."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from antrail.producers.files.sorting import sort_keys

TICK_SECONDS = 0.05


@dataclass(frozen=True)
class Pace:
    """`speed` seconds of event time pass in each real second."""

    speed: float
    clock: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep

    def release(self, batches: Iterable[pa.RecordBatch], origin: int) -> Iterator[pa.RecordBatch]:
        """Yield what is due at each tick, even if that is nothing, so that the caller can stop.

        Events up to the time `origin` are due at once.
        """
        began = self.clock()
        for batch in batches:
            due_at = began + (sort_keys(batch) - origin) / 1e6 / self.speed
            released = 0
            while released < len(batch):
                due = int(np.searchsorted(due_at, self.clock(), "right"))
                yield batch[released:due]
                released = due
                if released < len(batch):
                    self.sleep(TICK_SECONDS)
