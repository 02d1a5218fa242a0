"""Events from Python objects: pandas, Polars and Arrow tables, or event dicts."""

import re
import shlex
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from antrail.eventlog.codecs.batches import BatchMaker, Clock
from antrail.eventlog.codecs.erasures import ListedErasures
from antrail.eventlog.codecs.python_values import object_fields
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.fields.columns import Columns
from antrail.eventlog.fields.content import ContentReader
from antrail.eventlog.fields.meanings import Meanings
from antrail.eventlog.fields.roles import EVENT_ROLES
from antrail.eventlog.fields.shapes import SAMPLE_ROWS, Shapes
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.event_types import EventSettings, EventTypes
from antrail.eventlog.formats.events import Event, now
from antrail.eventlog.values.faults import Fault, Severity
from antrail.eventlog.values.spelled_times import DayOrder
from antrail.producers.files.convert.converter import EventConverter
from antrail.producers.files.convert.skips import Skips, faults_by_row
from antrail.producers.files.convert.time_column import TimeColumn
from antrail.producers.files.convert.zero_ratings import ZeroRatings
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.sorting import BATCH_ROWS, in_time_order, sort_keys
from antrail.producers.files.summary import Summary
from antrail.producers.files.tables.rows import Records, Rows, arrow_rows, as_array

Chosen = Mapping[str, str | int]
# The events, and what was skipped if anything was.
_Outcome = tuple[list[pa.RecordBatch], Summary | None]


class SkippedRowsWarning(UserWarning):
    """Some rows of a data frame could not be used, or not in full. The message counts them."""


class ObjectReader:
    """Keep one for many calls: it remembers what event types and field names mean."""

    def __init__(self, settings: EventSettings) -> None:
        self._settings = settings
        self._types = EventTypes(settings)
        self._usual = self._rules({})

    def read(
        self, events: Any, columns: Chosen | None = None, day_first: bool | None = None
    ) -> list[pa.RecordBatch]:
        """The events in time order. A table's unusable rows raise a `SkippedRowsWarning`,
        and a bad event dict is an error."""
        attempt: Callable[[Chosen, DayOrder, ContentReader], _Outcome]
        if not isinstance(events, list) and is_table(events):
            attempt = partial(self._read_table, _table_rows(events))
        else:
            attempt = partial(self._read_dicts, _as_records(events))
        try:
            content = ContentReader.of_events(order := DayOrder(day_first), day_first)
            batches, summary = attempt(columns or {}, order, content)
            if not order.confirm():
                content = ContentReader.of_events(order := DayOrder(order.day_first), day_first)
                batches, summary = attempt(columns or {}, order, content)
        except AntrailError as error:
            raise AntrailError(_in_python_terms(str(error))) from None
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, UnicodeError) as error:
            raise AntrailError(f"The table holds a value that is not text: {error}.") from None
        if summary and summary.skipped:
            report = _in_python_terms("\n".join(summary.skip_lines()))
            if not any(map(len, batches)):
                raise AntrailError(f"Nothing was learned. {report}")
            warnings.warn(report, SkippedRowsWarning, stacklevel=3)
        if notes := content.notes:
            warnings.warn(_in_python_terms("\n".join(notes)), SkippedRowsWarning, stacklevel=3)
        return batches

    def _rules(self, chosen: Chosen) -> tuple[Meanings, Shapes]:
        meanings = Meanings(self._types, Columns(EVENT_ROLES, chosen))
        return meanings, Shapes(meanings)

    def _read_table(
        self, rows: Rows, chosen: Chosen, order: DayOrder, content: ContentReader
    ) -> _Outcome:
        summary, zeros = Summary(), ZeroRatings(self._settings)
        options, times = ReadOptions(chosen, self._settings), TimeColumn(order, serials=False)
        converter = EventConverter(
            "row", Columns(EVENT_ROLES, chosen), Skips(summary), times, content, options
        )
        batches = [*converter.convert(rows), *converter.finish()] if len(rows) else []
        for batch in batches:
            zeros.add(batch)
        zeros.check()
        return list(in_time_order(batches, BATCH_ROWS)), summary

    def _read_dicts(
        self, records: list[Any], chosen: Chosen, order: DayOrder, content: ContentReader
    ) -> _Outcome:
        meanings, shapes = self._rules(chosen) if chosen else self._usual
        clock = Clock([None] * len(records), now() + round(self._settings.max_ahead * 1e6), order)
        events = object_fields(records, shapes, meanings.columns)
        batch, _, faults = BatchMaker(meanings, content, clock).convert(events)
        faults = {
            i: fault for i, fault in faults.items() if fault.severity is not Severity.HARMLESS
        }
        summary = None
        if faults:
            _refuse(records, faults, meanings.columns)
            block, summary = Records(records, np.arange(len(records))), Summary()
            Skips(summary).sift("row", block, faults_by_row(faults, len(records)))
        if Kind.FORGET in batch["kind"].to_numpy():
            batch = ListedErasures().place(batch, is_last=True)
        return _in_list_order(batch), summary


def _refuse(records: list[Any], faults: Mapping[int, Fault], columns: Columns) -> None:
    """A dict in the event format has to be right. One with other usual names is a table's row."""
    for index, fault in faults.items():
        if fault.severity is Severity.UNCLEAR:
            raise AntrailError(f"The event at index {index}: {fault.label}")
    refused = [
        index
        for index in faults
        if not columns.chosen
        and not any(
            isinstance(name, str)
            and name not in Event.__struct_fields__
            and columns.has_meaning(name)
            for name in records[index]
        )
    ]
    if refused:
        others = f" So are {len(refused) - 1:,} more." if len(refused) > 1 else ""
        raise AntrailError(
            f"The event at index {refused[0]} is refused: {faults[refused[0]].reason}.{others}"
            " Nothing was learned."
        )


def _in_list_order(events: pa.RecordBatch) -> list[pa.RecordBatch]:
    """Sort by time. An event with no time follows all that precede it in the list."""
    if len(events) < 2:
        return [events]
    times = sort_keys(events)
    keys = np.where(times < 0, np.maximum.accumulate(times), times)
    if (keys[1:] < keys[:-1]).any():
        events = events.take(np.argsort(keys, kind="stable"))
    return [events[start : start + BATCH_ROWS] for start in range(0, len(events), BATCH_ROWS)]


def _in_python_terms(message: str) -> str:
    """Respell the command-line options that a message advises as arguments and settings."""

    def as_dict(pairs: str) -> dict[str, str]:
        return dict(pair.partition("=")[::2] for pair in shlex.split(pairs)[0].split(","))

    argument = r"((?:'[^']*'|\"'\")+|\S*[^\s,])"
    message = re.sub(f"--columns {argument}", lambda m: f"columns={as_dict(m[1])}", message)
    message = re.sub(f"--types {argument}", lambda m: f"events.types={as_dict(m[1])}", message)
    message = re.sub(", or add --skipped FILE .*", ", or drop such rows.", message)
    message = re.sub("^Line ", "Row ", message)
    return message.replace("--day-first or --month-first", "day_first=True or False")


def is_table(events: Any) -> bool:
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
    if all(EVENT_ROLES.tiers(name).keys().isdisjoint({"time", "date"}) for name in names):
        levels = map(table.index.get_level_values, range(table.index.nlevels))
        for level in levels:
            if level.inferred_type in ("datetime64", "datetime", "date", "period"):
                table, names = table.assign(timestamp=level), [*names, "timestamp"]
                break
    return Rows(
        names,
        np.arange(len(table)),
        lambda index: as_array(table.iloc[:, index]),
        top=lambda index: as_array(table.iloc[:SAMPLE_ROWS, index]),
    )
