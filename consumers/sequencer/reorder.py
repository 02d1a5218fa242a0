"""The reorder buffer: merges partitions by event time. It does no I/O and has no clock."""

from collections import defaultdict
from collections.abc import Collection
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sortedcontainers import SortedKeyList

from antrail.consumers.journal.cursor import holds
from antrail.consumers.journal.records import NO_ROWS
from antrail.consumers.sequencer.decode_records import Arrivals
from antrail.eventlog.logs.rejects import PREFIX_BYTES, Reject
from antrail.state.arrays.jit import Array

# Keeps the cursor small enough to write, however shuffled the input is.
MAX_BOUNDS = 40_000

_NEVER = -1
_ALWAYS = np.iinfo(np.int64).max


class Released(NamedTuple):
    rows: pa.RecordBatch
    rejects: list[Reject]
    # When the first of the rows was read.
    arrived: int


class _Run:
    """What is still held of one read from one partition, in the partition's order."""

    def __init__(self, partition: int, arrivals: Arrivals, todo: list[int], arrived: int) -> None:
        self.partition = partition
        self.arrived = arrived
        self.rows, self.keys, self.times, rejects = arrivals
        self.tokens: Array = self.rows["token"].to_numpy()
        self.rejects = [(event, reject) for event, reject in rejects if holds(todo, event)]
        ranges = np.searchsorted(todo, self.tokens, "right")
        # Rows with consecutive serials have nothing between them that is in the journal.
        self._serials = np.arange(len(ranges)) + ranges
        self._row_bytes: float = self.rows.nbytes / max(len(ranges), 1)
        self.keep(ranges % 2 == 1)

    def keep(self, mask: Array) -> None:
        if not mask.all():
            self.rows = self.rows.filter(pa.array(mask))
            self.keys, self.times = self.keys[mask], self.times[mask]
            self.tokens, self._serials = self.tokens[mask], self._serials[mask]
        self.oldest = int(self.keys.min(initial=_ALWAYS))
        self.newest = int(self.keys.max(initial=_NEVER))
        breaks = np.ones(len(self.tokens) + 1, bool)
        breaks[1:-1] = self._serials[1:] != self._serials[:-1] + 1
        firsts, ends = self.tokens[breaks[:-1]], self.tokens[breaks[1:]] + 1
        self.bounds: list[int] = np.array([firsts, ends]).T.ravel().tolist()

    def free_rejects(self) -> list[Reject]:
        """A reject between two held rows waits with them, as the cursor counts it as to do."""
        free = [reject for event, reject in self.rejects if not holds(self.bounds, event)]
        self.rejects = [pair for pair in self.rejects if holds(self.bounds, pair[0])]
        return free

    @property
    def nbytes(self) -> float:
        return len(self.keys) * self._row_bytes + len(self.rejects) * PREFIX_BYTES / 4


class ReorderBuffer:
    """Times are in microseconds. `behind` names the partitions that have more to read."""

    def __init__(self, capacity: float, delay: int) -> None:
        self._capacity = capacity
        self._delay = delay
        self._runs = SortedKeyList(key=attrgetter("oldest"))
        self._rejects: list[Reject] = []
        # The oldest time of each partition's last read, which no fast clock can move, and the
        # median, which a few slow ones cannot either.
        self._floors: dict[int, int] = defaultdict(lambda: _NEVER)
        self._paces: dict[int, int] = defaultdict(lambda: _NEVER)
        self._read_at: dict[int, int] = {}

    def __len__(self) -> int:
        return sum(len(run.keys) for run in self._runs)

    def add(self, partition: int, arrivals: Arrivals, todo: list[int], now: int) -> None:
        """Hold those of the events that are within the bounds `todo`."""
        run = _Run(partition, arrivals, todo, now)
        self._rejects += run.free_rejects()
        if len(run.keys):
            self._runs.add(run)
            self._read_at[partition] = now
            self._floors[partition], self._paces[partition] = run.oldest, _median(run.keys)

    def bounds(self, partition: int) -> list[int]:
        """The ranges of tokens that are held."""
        return sorted(
            edge for run in self._runs if run.partition == partition for edge in run.bounds
        )

    def to_pause(self, behind: Collection[int]) -> list[int]:
        """When it is full, only the partition that the others wait for may be read."""
        if not self._is_full() or not behind:
            return []
        slowest = min(self._paces[partition] for partition in behind)
        return [partition for partition, pace in self._paces.items() if pace > slowest]

    def release(self, complete_at: int, probed_at: int, behind: Collection[int]) -> Released:
        """Give up, in order, the rows that no older event can still be expected for.

        All that was sent by `complete_at` has been added. So has all that was sent by
        `probed_at`, except in the partitions that are `behind`.
        """
        floor = min((self._floors[each] - self._delay for each in behind), default=_ALWAYS)
        limit = max(self._waited_out(complete_at), min(self._waited_out(probed_at), floor))
        if self._is_full():
            slowest = min((self._paces[partition] for partition in behind), default=_ALWAYS)
            limit = max(limit, min(slowest, _median_of(self._runs)))
        taken = self._take(limit)
        while crowded := self._crowded():
            taken += self._take(_median_of(crowded))
        rejects, self._rejects = self._rejects, []
        if not taken:
            return Released(NO_ROWS, rejects, probed_at)
        batches, keys, times, arrived = zip(*taken, strict=True)
        rows = pa.concat_batches(batches)
        ties = (rows["token"].to_numpy(), rows["partition"].to_numpy())
        order = np.lexsort((*ties, np.concatenate(times), np.concatenate(keys)))
        return Released(rows.take(order), rejects, min(arrived))

    def _waited_out(self, moment: int) -> int:
        """The newest time among the rows that had been held for the delay by then."""
        ripe = (run.newest for run in self._runs if run.arrived + self._delay <= moment)
        return max(ripe, default=_NEVER)

    def _take(self, limit: int) -> list[tuple[pa.RecordBatch, Array, Array, int]]:
        count = self._runs.bisect_key_right(limit)
        runs = self._runs[:count]
        del self._runs[:count]
        taken = []
        for run in runs:
            if run.newest <= limit:
                taken.append((run.rows, run.keys, run.times, run.arrived))
                run.bounds = []
            else:
                due = run.keys <= limit
                rows = run.rows.filter(pa.array(due))
                taken.append((rows, run.keys[due], run.times[due], run.arrived))
                run.keep(~due)
                self._runs.add(run)
            self._rejects += run.free_rejects()
        return taken

    def _is_full(self) -> bool:
        return bool(sum(run.nbytes for run in self._runs) > self._capacity)

    def _crowded(self) -> list[_Run]:
        """Runs that are too far out of order to hold, even if releasing them makes others late."""
        if sum(len(run.bounds) for run in self._runs) > MAX_BOUNDS:
            return list(self._runs)
        sizes: dict[int, float] = defaultdict(float)
        for run in self._runs:
            # However large the last read was, the other partitions get their turn to catch up.
            sizes[run.partition] += run.nbytes * (run.arrived < self._read_at[run.partition])
        return [run for run in self._runs if sizes[run.partition] > 2 * self._capacity]


def _median(keys: Array) -> int:
    middle = (len(keys) - 1) // 2
    return int(np.partition(keys, middle)[middle])


def _median_of(runs: Collection[_Run]) -> int:
    return _median(np.concatenate([run.keys for run in runs]))
