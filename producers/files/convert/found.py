"""A block's events, before their times are read and their faulty rows are left out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from antrail.eventlog.fields.columns import Columns
from antrail.eventlog.fields.interactions import UNDECIDED
from antrail.eventlog.formats.batch import Array, with_column
from antrail.eventlog.values.cells import Faults, spread
from antrail.producers.files.sorting import used_columns, with_all_columns
from antrail.producers.files.tables.rows import RECORD_ROWS, Rows

# From this many rows of one shape on, working by columns is the faster way.
MANY_ROWS = 500


class Found(NamedTuple):
    """`origins` has the row of each event in `batch`, or is None if each row has one. `kinds`,
    `times` and `faults` are by row, and `times` is as the input spells them. The `odd` rows are
    still to be read one by one."""

    batch: pa.RecordBatch
    origins: Array | None
    kinds: Array
    times: pa.Array | None
    faults: Faults
    notes: list[str]
    odd: Array | None = None

    def events(self, times: pa.Array | None, sound: Array) -> pa.RecordBatch:
        """The events of the sound rows, at the rows' `times`."""
        batch = self.batch
        if times is not None:
            times = times if self.origins is None else times.take(self.origins)
            batch = with_column(batch, "time", times)
        kept = sound if self.origins is None else sound[self.origins]
        return batch if kept.all() else batch.filter(kept)


def read_rows(
    rows: Rows,
    columns: Columns,
    by_columns: Callable[[Rows], Found | None],
    by_records: Callable[[Rows], Found],
) -> Found:
    """Each usual shape of row is read by columns. What that leaves, or gives None for, is read
    as records."""
    shapes, codes = rows.shapes(columns)
    parts, rest = [], np.ones(len(rows), bool)
    for code in np.flatnonzero(np.bincount(codes, minlength=1) >= MANY_ROWS * (len(shapes) > 1)):
        positions = np.flatnonzero(codes == code)
        some = rows.take(positions, without=shapes[code]) if shapes != [[]] else rows
        if found := by_columns(some):
            rest[positions] = False
            parts.append((positions, found))
            if found.odd is not None:
                odd = _in_parts(some, np.flatnonzero(found.odd), by_records)
                parts += [(positions[at], each._replace(times=None)) for at, each in odd]
    parts += _in_parts(rows, np.flatnonzero(rest), by_records)
    return _joined(parts, len(rows)) if parts else by_records(rows)


def _in_parts(
    rows: Rows, positions: Array, read: Callable[[Rows], Found]
) -> list[tuple[Array, Found]]:
    parts = [positions[start:][:RECORD_ROWS] for start in range(0, len(positions), RECORD_ROWS)]
    return [(part, read(rows.take(part))) for part in parts]


def _joined(parts: Sequence[tuple[Array, Found]], size: int) -> Found:
    """Each part comes with the positions of its rows."""
    if len(parts) == 1:
        return parts[0][1]
    kinds = np.full(size, UNDECIDED, np.uint8)
    origins, faults, notes = [], [], []
    for rows, found in parts:
        kinds[rows] = found.kinds
        origins.append(rows if found.origins is None else rows[found.origins])
        faults += spread(found.faults, rows, size)
        notes += found.notes
    order = np.argsort(joined := np.concatenate(origins), kind="stable")
    batch = with_all_columns(used_columns([found.batch for _, found in parts]).take(order))
    timed = [(rows, found.times) for rows, found in parts if found.times is not None]
    return Found(batch, joined[order], kinds, _scattered(timed, size), faults, notes)


def _scattered(parts: Sequence[tuple[Array, pa.Array]], size: int) -> pa.Array | None:
    """One column, as text if the parts differ in type, and null in the rows that none has."""
    if not parts:
        return None
    parts = [(rows, part) for rows, part in parts if part.null_count < len(part)] or parts
    columns = [part for _, part in parts]
    if len({column.type for column in columns}) > 1:
        columns = [column.cast(pa.string()) for column in columns]
    rows, picks = np.concatenate([rows for rows, _ in parts]), np.full(size, -1)
    picks[rows] = np.arange(len(rows))
    return pa.concat_arrays(columns).take(pa.array(picks, mask=picks < 0))
