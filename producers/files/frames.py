"""Events from Python objects: pandas, Polars and Arrow tables, or event dicts."""

import re
import shlex
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from antrail.eventlog.decoding import EventDecoder
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.event_types import EventSettings
from antrail.producers.files.columns import Columns
from antrail.producers.files.convert import EventConverter
from antrail.producers.files.dicts import by_shape, shape_rows, with_plain_values
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.roles import EVENT_ROLES, role_of
from antrail.producers.files.rows import SAMPLE_ROWS, Rows, arrow_rows, as_array
from antrail.producers.files.skips import Skips
from antrail.producers.files.sorting import BATCH_ROWS, in_time_order, sort_keys
from antrail.producers.files.spelled_times import DayOrder
from antrail.producers.files.summary import Summary
from antrail.producers.files.time_column import TimeColumn
from antrail.state.compiled import Array


class SkippedRowsWarning(UserWarning):
    """Some rows of a data frame could not be used. The message counts them by reason."""


class _Part(NamedTuple):
    """Events, and the position in the input that each came from."""

    events: pa.RecordBatch
    positions: Array


class ObjectReader:
    """Keep one for many calls: it holds the table of event types."""

    def __init__(self, settings: EventSettings) -> None:
        self._settings = settings
        self._decoder = EventDecoder(settings)

    def read(
        self,
        events: Any,
        columns: Mapping[str, str | int] | None = None,
        day_first: bool | None = None,
    ) -> list[pa.RecordBatch]:
        """The events in time order. A table's unusable rows raise a `SkippedRowsWarning`,
        and a bad event dict is an error."""
        if not isinstance(events, list) and _is_table(events):
            rows = _table_rows(events)
            parts = self._convert([rows] if len(rows) else [], columns, day_first)
            return list(in_time_order([part.events for part in parts], BATCH_ROWS))
        records = _as_records(events)
        shapes = by_shape(records, columns or {})
        parts = [self._decode(records, shapes.pop(None))] if None in shapes else []
        if shapes:
            blocks = [shape_rows(records, s or (), at, columns or {}) for s, at in shapes.items()]
            parts += self._convert(blocks, columns, day_first, alone=not parts)
        return _in_list_order(parts)

    def _decode(self, records: list[Any], positions: list[int]) -> _Part:
        events = [records[position] for position in positions]
        batch, _, origins, refusals = self._decoder.decode_objects(events)
        if refusals:
            for refusal in refusals:
                events[refusal.event] = with_plain_values(events[refusal.event])
            batch, _, origins, refusals = self._decoder.decode_objects(events)
        if refusals:
            others = f" So are {len(refusals) - 1:,} more." if len(refusals) > 1 else ""
            raise AntrailError(
                f"The event at index {positions[refusals[0].event]} is refused:"
                f" {refusals[0].reason}.{others} Nothing was learned."
            )
        return _Part(batch, origins if len(events) == len(records) else np.take(positions, origins))

    def _convert(
        self,
        blocks: list[Rows],
        columns: Mapping[str, str | int] | None,
        day_first: bool | None,
        *,
        alone: bool = True,
    ) -> list[_Part]:
        """`alone` says that the call has no other events."""
        options = ReadOptions(columns or {}, self._settings, day_first)
        try:
            order = DayOrder(day_first)
            parts, summary = _attempt(blocks, options, order)
            if not order.confirm():
                parts, summary = _attempt(blocks, options, DayOrder(order.day_first))
        except AntrailError as error:
            raise AntrailError(_in_python_terms(str(error))) from None
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, UnicodeError) as error:
            raise AntrailError(f"The table holds a value that is not text: {error}.") from None
        if summary.skipped:
            report = _in_python_terms("\n".join(summary.skip_lines()))
            if alone and not any(len(part.events) for part in parts):
                raise AntrailError(f"Nothing was learned. {report}")
            warnings.warn(report, SkippedRowsWarning, stacklevel=4)
        return parts


def _attempt(
    blocks: list[Rows], options: ReadOptions, order: DayOrder
) -> tuple[list[_Part], Summary]:
    summary, columns, parts = Summary(), Columns(EVENT_ROLES, options.columns), []
    for rows in blocks:
        times = TimeColumn(order, serials=False)
        converter = EventConverter("row", columns, Skips(summary), times, options)
        events = converter.convert(rows, converter.layout(rows))
        parts.append(_Part(events, rows.lines[converter.origins]))
    return parts, summary


def _in_list_order(parts: list[_Part]) -> list[pa.RecordBatch]:
    """Sort by time. An event with no time follows all that precede it in the list."""
    if sum(len(part.events) for part in parts) < 2:
        return [part.events for part in parts]
    events = pa.concat_batches([part.events for part in parts])
    listed = np.argsort(np.concatenate([part.positions for part in parts]), kind="stable")
    times = sort_keys(events)[listed]
    keys = np.where(times < 0, np.maximum.accumulate(times), times)
    if len(parts) > 1 or (keys[1:] < keys[:-1]).any():
        events = events.take(listed[np.argsort(keys, kind="stable")])
    return [events[start : start + BATCH_ROWS] for start in range(0, len(events), BATCH_ROWS)]


def _in_python_terms(message: str) -> str:
    """Respell the command-line options that a message advises as arguments and settings."""

    def as_dict(pairs: str) -> dict[str, str]:
        return dict(pair.partition("=")[::2] for pair in shlex.split(pairs)[0].split(","))

    argument = r"((?:'[^']*'|\"'\")+|\S*[^\s,])"
    message = re.sub(f"--columns {argument}", lambda m: f"columns={as_dict(m[1])}", message)
    message = re.sub(f"--types {argument}", lambda m: f"events.types={as_dict(m[1])}", message)
    return message.replace("--day-first or --month-first", "day_first=True or False")


def _is_table(events: Any) -> bool:
    return hasattr(events, "__arrow_c_stream__") or hasattr(events, "iloc")


def _as_records(events: Any) -> list[Any]:
    if isinstance(events, list):
        return events
    if isinstance(events, Mapping):
        return [events]
    is_scalar = isinstance(events, str | bytes) or getattr(events, "ndim", 1) == 0
    if is_scalar or not isinstance(events, Iterable):
        raise AntrailError(
            "Events are a pandas, Polars or Arrow table, or a list of dicts,"
            f" not {type(events).__name__}."
        )
    return list(events)


def _table_rows(table: Any) -> Rows:
    if hasattr(table, "iloc"):
        return _pandas_rows(table)
    if hasattr(table, "with_columns"):  # Arrow has no type for Polars' widest integers.
        wide = [name for name, kind in table.schema.items() if str(kind).endswith("Int128")]
        table = table.with_columns(table[name].cast(str) for name in wide) if wide else table
    try:
        return arrow_rows(pa.table(table), 0)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise AntrailError(f"It cannot be read as a table of plain columns: {error}.") from None


def _pandas_rows(table: Any) -> Rows:
    """Only the columns in use are converted, since others may hold any object."""
    if table.ndim == 1 or any(name and name not in table.columns for name in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    names = [name if isinstance(name, str) else "" for name in table.columns]
    if {"time", "date"}.isdisjoint(map(role_of, names)):
        levels = map(table.index.get_level_values, range(table.index.nlevels))
        for level in levels:
            if level.inferred_type in ("datetime64", "datetime", "date", "period"):
                table, names = table.assign(timestamp=level), [*names, "timestamp"]
                break
    column = cache(lambda index: as_array(table.iloc[:, index]))
    top = table.iloc[:SAMPLE_ROWS]
    sample = cache(lambda index: as_array(top.iloc[:, index]))
    return Rows(names, np.arange(len(table)), column, top=sample)
