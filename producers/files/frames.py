"""Events from Python objects: pandas, Polars and Arrow tables, or event dicts."""

import re
import shlex
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from antrail.eventlog.decoding import EventDecoder
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.event_types import EventSettings
from antrail.producers.files.columns import Columns
from antrail.producers.files.convert import EventConverter
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.records import EVENT_FIELDS, record_rows
from antrail.producers.files.roles import EVENT_ROLES, plain
from antrail.producers.files.rows import SAMPLE_ROWS, Rows, arrow_rows, as_array
from antrail.producers.files.skips import Skips
from antrail.producers.files.sorting import BATCH_ROWS, in_time_order
from antrail.producers.files.spelled_times import DayOrder
from antrail.producers.files.summary import Summary
from antrail.producers.files.time_column import TimeColumn

_ROLE_OF_NAME = {
    name: role for role, tiers in EVENT_ROLES.names.items() for tier in tiers for name in tier
}


class SkippedRowsWarning(UserWarning):
    """Some rows of a data frame could not be used. The message counts them by reason."""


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
        if isinstance(events, list) or not _is_table(events):
            records = _as_records(events)
            if not records or not (columns or _has_other_names(records[0])):
                return self._decode(records)
            rows = _dict_rows(records)
        else:
            rows = _table_rows(events)
        options = ReadOptions(columns or {}, self._settings, day_first)
        return _convert(rows, options) if len(rows) else []

    def _decode(self, records: list[Any]) -> list[pa.RecordBatch]:
        batch, _, _, refusals = self._decoder.decode_objects(records)
        if refusals:
            others = f" So are {len(refusals) - 1:,} more." if len(refusals) > 1 else ""
            raise AntrailError(
                f"The event at index {refusals[0].event} is refused: {refusals[0].reason}.{others}"
                " Nothing was learned."
            )
        if len(batch) < 2 or batch["time"].null_count:
            return [batch]
        return list(in_time_order([batch], BATCH_ROWS))


def _convert(rows: Rows, options: ReadOptions) -> list[pa.RecordBatch]:
    def attempt(order: DayOrder) -> tuple[pa.RecordBatch, Summary]:
        summary, columns = Summary(), Columns(EVENT_ROLES, options.columns)
        times = TimeColumn(order, serials=False)
        converter = EventConverter("row", columns, Skips(summary), times, options)
        return converter.convert(rows, converter.layout(rows)), summary

    try:
        order = DayOrder(options.day_first)
        events, summary = attempt(order)
        if not order.confirm():
            events, summary = attempt(DayOrder(order.day_first))
    except AntrailError as error:
        raise AntrailError(_in_python_terms(str(error))) from None
    except (pa.ArrowInvalid, UnicodeError) as error:
        raise AntrailError(f"The table holds a value that is not text: {error}.") from None
    if summary.skipped:
        report = _in_python_terms("\n".join(summary.skip_lines()))
        if not len(events):
            raise AntrailError(f"Nothing was learned. {report}")
        warnings.warn(report, SkippedRowsWarning, stacklevel=4)
    return list(in_time_order([events], BATCH_ROWS))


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
    if isinstance(events, Mapping):
        return [events]
    if isinstance(events, str | bytes) or not isinstance(events, Iterable):
        raise AntrailError(
            "Events are a pandas, Polars or Arrow table, or a list of dicts,"
            f" not {type(events).__name__}."
        )
    return list(events)


def _has_other_names(record: Any) -> bool:
    """Whether a dict is a table's row, such as `{"userId": 1, "movieId": 2, "rating": 4}`."""
    if not isinstance(record, Mapping):
        return False
    roles = {_ROLE_OF_NAME.get(plain(str(name))) for name in record.keys() - EVENT_FIELDS}
    return bool(roles - record.keys() - {None})


def _dict_rows(records: list[Any]) -> Rows:
    if not all(isinstance(record, Mapping) for record in records):
        raise AntrailError("Every event in a list must be a dict.")
    return record_rows(records, np.arange(len(records)), {})


def _table_rows(table: Any) -> Rows:
    if not hasattr(table, "iloc"):
        return arrow_rows(pa.table(table), 0)
    # pandas: only the columns in use are converted, since others may hold any object.
    if table.ndim == 1 or any(name and name not in table.columns for name in table.index.names):
        table = table.reset_index()
    names = [name if isinstance(name, str) else "" for name in table.columns]
    column = cache(lambda index: as_array(table.iloc[:, index]))
    top = table.iloc[:SAMPLE_ROWS]
    return Rows(names, np.arange(len(table)), column, top=lambda i: as_array(top.iloc[:, i]))
