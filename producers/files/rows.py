"""A block of rows in any format, before their columns have a meaning."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from antrail.producers.files.periods import without_periods
from antrail.state.compiled import Array

SAMPLE_ROWS = 30


class Skip(NamedTuple):
    line: int
    reason: str
    text: str


@dataclass
class Rows:
    """Columns are made on demand. A table with no header has empty `names`."""

    names: Sequence[str]
    lines: Array
    column: Callable[[int], pa.Array]
    broken: Sequence[Skip] = ()
    is_json: bool = False
    # The top of a column, where making all of it would be costly.
    top: Callable[[int], pa.Array] | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def sample(self, index: int) -> list[str]:
        """The first few values of a column that are not blank, as text."""
        values = (self.top or self.column)(index).slice(0, SAMPLE_ROWS).to_pylist()
        return [text for value in values if (text := (as_text(value) or "").strip())]


def arrow_rows(table: pa.Table | pa.RecordBatch, first: int) -> Rows:
    lines = np.arange(first, first + len(table))

    @cache
    def column(index: int) -> pa.Array:
        return without_periods(whole(table.column(index)), table.schema.field(index).metadata)

    return Rows(table.schema.names, lines, column)


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return msgspec.json.encode(value, enc_hook=str).decode()
    return str(value)


def as_array(values: Any) -> pa.Array:
    """Python values as one Arrow array, which is text if they have no type in common."""
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        array = without_periods(whole(pa.array(values, from_pandas=True)))
        # Arrow cuts the time of day from a datetime that follows a date.
        if not (pa.types.is_date(array.type) and any(isinstance(v, datetime) for v in values)):
            return array
    return pa.array([as_text(value) for value in values], pa.string())


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One plain array, whichever of Arrow's layouts the column came in."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        return whole(column.dictionary).take(column.indices)
    if column.type in (pa.large_string(), pa.string_view(), pa.null()):
        return column.cast(pa.string())
    return column
