"""A stable sort by time that moves to disk when the events outgrow memory."""

import tempfile
import weakref
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import EVENT_SCHEMA, event_batch
from antrail.state.arrays.jit import Array

RUN_BYTES = 160 << 20
BATCH_ROWS = 1 << 16
SPILLED_ROWS = 1 << 14


def sort_keys(events: pa.RecordBatch) -> Array:
    """Events with no time come first."""
    keys: Array = events["time"].fill_null(-1).to_numpy()
    return keys


def in_time_order(batches: Sequence[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    """Yield the events in batches of `rows`. Equal times keep their order."""
    if not batches:
        return
    events = used_columns(batches)
    del batches
    keys = sort_keys(events)
    order = None if (keys[1:] >= keys[:-1]).all() else _stable_order(keys)
    for start in range(0, len(events), rows):
        some = events.slice(start, rows) if order is None else events.take(order[start:][:rows])
        yield with_all_columns(some)


def used_columns(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    """The batches joined. Most columns are all null, and moving those costs as much as moving the
    others, so they are left out."""
    used = [
        name
        for name in EVENT_SCHEMA.names
        if name in ("time", "kind") or any(b[name].null_count < len(b) for b in batches)
    ]
    return pa.concat_batches([batch.select(used) for batch in batches])


def with_all_columns(events: pa.RecordBatch) -> pa.RecordBatch:
    return event_batch(**dict(zip(events.schema.names, events.columns, strict=True)))


def _stable_order(keys: Array) -> Array:
    """Sorting numbers that hold both time and row is several times quicker, where they fit."""
    row_bits = len(keys).bit_length()
    for unit in (1, 10**3, 10**6):
        if int(np.ptp(keys)) // unit < 1 << (62 - row_bits):
            steps = (keys - keys.min()) // unit
            if unit == 1 or (steps * unit + keys.min() == keys).all():
                packed: Array = steps << row_bits | np.arange(len(keys))
                packed.sort()
                return packed & ((1 << row_bits) - 1)
    return np.argsort(keys, kind="stable")


class Sorter:
    """Takes batches in input order. Once all are added it can be iterated, more than once."""

    def __init__(self, run_bytes: int = RUN_BYTES) -> None:
        self._run_bytes = run_bytes
        self._pending: list[pa.RecordBatch] = []
        self._pending_bytes = 0
        self._spill: _Spill | None = None

    def add(self, events: pa.RecordBatch) -> None:
        self._pending.append(events)
        self._pending_bytes += events.nbytes
        if self._pending_bytes > self._run_bytes:
            self._spill = self._spill or _Spill()
            self._spill.write_run(self._take_pending(SPILLED_ROWS))

    def finish(self) -> None:
        if self._spill:
            self._spill.write_run(self._take_pending(SPILLED_ROWS))
        else:
            self._pending = list(self._take_pending(BATCH_ROWS))
        pa.default_memory_pool().release_unused()

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return _merge(self._spill.runs()) if self._spill else iter(self._pending)

    def _take_pending(self, rows: int) -> Iterator[pa.RecordBatch]:
        ordered = in_time_order(self._pending, rows)
        self._pending, self._pending_bytes = [], 0
        return ordered


class _Spill:
    """Sorted runs in one temporary file, which has no name and so cannot be left behind."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="antrail-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._runs: list[list[tuple[int, int, pa.Schema]]] = []

    def write_run(self, batches: Iterator[pa.RecordBatch]) -> None:
        used = (used_columns([batch]) for batch in batches)
        file = self._file
        self._runs.append([(file.tell(), file.write(b.serialize()), b.schema) for b in used])

    def runs(self) -> list[Iterator[pa.RecordBatch]]:
        return [(self._read(*span) for span in run) for run in self._runs]

    def _read(self, offset: int, size: int, schema: pa.Schema) -> pa.RecordBatch:
        self._file.seek(offset)
        return with_all_columns(
            pa.ipc.read_record_batch(pa.py_buffer(self._file.read(size)), schema)
        )


class _Cursor:
    """The front of one run. It is empty only when the run has ended."""

    def __init__(self, run: Iterator[pa.RecordBatch]) -> None:
        self._run = run
        self._events = pa.RecordBatch.from_pylist([], EVENT_SCHEMA)
        self._refill()

    def take_until(self, time: int, *, inclusive: bool) -> pa.RecordBatch:
        count = np.searchsorted(self.keys, time, "right" if inclusive else "left")
        taken, self._events = self._events[:count], self._events[count:]
        self._refill()
        return taken

    def _refill(self) -> None:
        if len(self._events) < SPILLED_ROWS // 2 and (more := next(self._run, None)) is not None:
            self._events = pa.concat_batches([self._events, more])
        self.keys = sort_keys(self._events)


def _merge(runs: list[Iterator[pa.RecordBatch]]) -> Iterator[pa.RecordBatch]:
    cursors = [_Cursor(run) for run in runs]
    while cursors := [cursor for cursor in cursors if len(cursor.keys)]:
        # All that precedes the earliest end of a front is in memory. Ties go to earlier runs.
        time, last = min((cursor.keys[-1], index) for index, cursor in enumerate(cursors))
        parts = [c.take_until(time, inclusive=index <= last) for index, c in enumerate(cursors)]
        yield from in_time_order(parts, BATCH_ROWS)
