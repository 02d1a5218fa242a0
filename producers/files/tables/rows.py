"""A block of rows or of records in any format, before their fields have a meaning."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.codecs.python_values import plain_record
from antrail.eventlog.fields.columns import Columns
from antrail.eventlog.fields.event_fields import Record
from antrail.eventlog.fields.shapes import SAMPLE_ROWS, may_have_role
from antrail.eventlog.formats.batch import Array
from antrail.eventlog.values.cells import combinations, is_list, mask, trimmed
from antrail.eventlog.values.scalars import as_text
from antrail.producers.files.tables.periods import without_periods

# Records take far more memory than columns do, and many at once keep the garbage collector busy.
RECORD_ROWS = 1 << 13

_JSON = msgspec.json.Encoder(enc_hook=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
_OTHER_TEXT_TYPES = (pa.large_string(), pa.string_view(), pa.null())
_AS_WHITESPACE = str.maketrans("10", " \t")


class Skip(NamedTuple):
    line: int
    reason: str
    text: str


@dataclass
class Records:
    """Objects that each have their own fields."""

    records: Sequence[Record]
    lines: Array
    broken: Sequence[Skip] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def empty(self, candidates: Array) -> Array:
        """Which of the candidates hold nothing."""
        empty = candidates.copy()
        for index in np.flatnonzero(candidates).tolist():
            empty[index] = all(
                v is None or (isinstance(v, str) and not v.strip())
                for v in self.records[index].values()
            )
        return empty

    def texts(self, indices: Array) -> list[str]:
        return [as_text(self.records[index]) for index in indices.tolist()]


@dataclass
class Rows:
    """Columns are made on demand. A table with no header has blank `header` names."""

    header: Sequence[str]
    lines: Array
    make_column: Callable[[int], pa.Array]
    broken: Sequence[Skip] = ()
    # The top of a column, where making all of it would be costly.
    top: Callable[[int], pa.Array] | None = None
    # In a table of JSON records, the columns in which null is a field that was left out.
    optional: Collection[str] = ()
    _made: dict[int, pa.Array] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def _positions(self) -> dict[str, int]:
        positions: dict[str, int] = {}
        repeats = Counter[str]()
        for index, original in enumerate(self.header):
            name = original
            while name in positions:
                repeats[original] += 1
                name = original + f"{repeats[original]:b}".translate(_AS_WHITESPACE)
            positions[name] = index
        return positions

    @property
    def names(self) -> list[str]:
        """The header, with whitespace added to tell repeated names apart."""
        return list(self._positions)

    def column_at(self, index: int) -> pa.Array:
        if index not in self._made:
            self._made[index] = self.make_column(index)
        return self._made[index]

    def column(self, name: str) -> pa.Array:
        return self.column_at(self._positions[name])

    def sample(self, name: str) -> list[str]:
        """The first few values of a column that are not blank, as text."""
        index = self._positions[name]
        column = self.top(index) if self.top and index not in self._made else self.column_at(index)
        values = (column.drop_null() if name in self.optional else column)[:SAMPLE_ROWS]
        return [text for value in values.to_pylist() if (text := as_text(value).strip())]

    def take(self, rows: Array, without: Collection[str] = ()) -> Rows:
        """Some of the rows, in their order, `without` some of the columns."""
        kept = [index for index, name in enumerate(self.header) if name not in without]
        is_span = len(rows) and rows[-1] - rows[0] == len(rows) - 1

        def column(index: int) -> pa.Array:
            cells = self.column_at(kept[index])
            return cells.slice(rows[0], len(rows)) if is_span else cells.take(rows)

        return Rows(
            [self.header[index] for index in kept],
            self.lines[rows],
            column,
            optional=self.optional,
        )

    def shapes(self, columns: Columns) -> tuple[list[list[str]], Array]:
        """The distinct sets of fields with a role that rows leave out, and each row's position
        among those."""
        names = [name for name in self.optional if has_role(name, columns)]
        if not names:
            return [[]], np.zeros(len(self), np.int64)
        gaps, codes = combinations(*(self.column(name).is_null() for name in names))
        return [list(compress(names, each)) for each in gaps], codes

    def as_records(self, needed: Collection[str], columns: Columns) -> list[Record]:
        """The values of the columns that are not `needed` are None."""
        blank, names = dict.fromkeys(self.names), [name for name in self.names if name in needed]
        cells = [self.column(name) for name in names]
        rows = zip(*map(_values, cells), strict=True) if cells else [()] * len(self)
        records = [blank | dict(zip(names, row, strict=True)) for row in rows]
        for name in set(self.optional).intersection(names):
            for record in records:
                if record[name] is None:
                    del record[name]
        if not all(_holds_json_values(column.type) for column in cells):
            return [plain_record(record, columns) for record in records]
        return list(records)

    def empty(self, candidates: Array) -> Array:
        """Which of the candidates hold nothing."""
        empty = candidates.copy()
        for index in range(len(self.header)):
            if not empty.any():
                break
            cells = self.column_at(index).filter(empty)
            is_text = pa.types.is_string(cells.type)
            empty[empty] = ~mask(pc.not_equal(trimmed(cells), "") if is_text else cells.is_valid())
        return empty

    def texts(self, indices: Array) -> list[str]:
        columns = [self.column_at(i).take(indices).to_pylist() for i in range(len(self.header))]
        return [",".join(map(as_text, cells)) for cells in zip(*columns, strict=True)]


Block = Rows | Records


def arrow_rows(
    table: pa.Table | pa.RecordBatch, first: int, optional: Collection[str] = ()
) -> Rows:
    def column(index: int) -> pa.Array:
        return without_periods(whole(table.column(index)), table.schema.field(index).metadata)

    return Rows(table.schema.names, np.arange(first, first + len(table)), column, optional=optional)


def has_role(name: str, columns: Columns) -> bool:
    """Whether it can matter if a record has this field."""
    return may_have_role(name) or columns.has_meaning(name)


def as_array(values: Any) -> pa.Array:
    """Python values as one Arrow array. It is text if they have no type in common, and JSON if
    there are objects among them, or lists that Arrow cannot hold."""
    kinds = (
        set(map(type, values))
        if getattr(values, "dtype", np.dtype("O")) == np.dtype("O")
        else set()
    )
    if dict not in kinds:
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            array = without_periods(whole(pa.array(values, from_pandas=True)))
            # Arrow cuts the time of day from a datetime that follows a date.
            if not (pa.types.is_date(array.type) and any(issubclass(k, datetime) for k in kinds)):
                return array
    if kinds.isdisjoint({dict, list}):
        return pa.array([None if _is_gap(v) else as_text(v) for v in values], pa.string())
    return pa.array([None if _is_gap(v) else _JSON.encode(v) for v in values], pa.json_())


def holds_objects(kind: pa.DataType) -> bool:
    """Whether a column of this type has lists or objects."""
    return pa.types.is_nested(kind) or isinstance(kind, pa.JsonType)


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One plain array, whichever of Arrow's layouts the column came in."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        return whole(column.dictionary).take(column.indices)
    if column.type in _OTHER_TEXT_TYPES:
        return column.cast(pa.string())
    if isinstance(column.type, pa.FixedShapeTensorType):
        column = column.storage
    if pa.types.is_fixed_size_list(column.type):
        column = column.cast(pa.list_(column.type.value_type))
    if is_list(column.type) and column.type.value_type in _OTHER_TEXT_TYPES:
        return column.cast(pa.list_(pa.string()))
    return column


def _is_gap(value: Any) -> bool:
    return (
        value is None
        or type(value).__name__ in ("NAType", "NaTType")
        or (isinstance(value, float) and value != value)
    )


def _values(column: pa.Array) -> list[Any]:
    if isinstance(column.type, pa.JsonType):
        return [text and msgspec.json.decode(text) for text in column.to_pylist()]
    if column.type in (pa.float16(), pa.float32()):
        return list(column.to_numpy(zero_copy_only=False))
    if pa.types.is_timestamp(column.type) or pa.types.is_time(column.type):
        column = column.cast(pa.string())
    values: list[Any] = column.to_pylist()
    return values


def _holds_json_values(kind: pa.DataType) -> bool:
    kind = kind.value_type if is_list(kind) else kind
    tests = (pa.types.is_string, pa.types.is_integer, pa.types.is_boolean)
    return pa.types.is_timestamp(kind) or any(test(kind) for test in tests)
