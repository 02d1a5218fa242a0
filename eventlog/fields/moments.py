"""When one event happened, in any spelling that a file may have too."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.fields.faults import BAD_TIME, Fault, FaultError
from antrail.eventlog.fields.spelled_times import DayOrder, spelled_time
from antrail.eventlog.fields.values import text
from antrail.eventlog.times import END_OF_TIME, epoch_unit, parse_time

DECIMAL = r"^[0-9]+([.,][0-9]*)?([eE]\+?[0-9]+)?$"

_DECIMAL = re.compile(DECIMAL)
_LONGEST = 100
_ISO_TYPES = (pa.timestamp("us", "UTC"), pa.timestamp("us"))


def read_time(value: Any, order: DayOrder | None = None) -> int | None:
    """Microseconds since 1970. A blank is no time, and so is 0, which programs write for one.

    With no `order`, the date has to settle by itself whether its day comes first.
    """
    if isinstance(value, str):
        value = text(value)
    if value is None:
        return None
    if isinstance(value, int | float | datetime) or (
        isinstance(value, str) and len(value) <= _LONGEST
    ):
        try:
            return parse_time(value) or None
        except ValueError as error:
            if not isinstance(value, str):
                raise FaultError(Fault(str(error), BAD_TIME.label)) from None
        return _from_spelling(value, order) or None
    raise FaultError(BAD_TIME)


def _from_spelling(spelling: str, order: DayOrder | None) -> int | None:
    if _DECIMAL.match(spelling):
        return read_time(float(spelling.replace(",", ".")))
    own_order = order or DayOrder(None)
    time = spelled_time(spelling, own_order)
    if order is None:
        own_order.confirm()
    if not 0 <= time < END_OF_TIME:
        raise FaultError(BAD_TIME)
    return time


def regular_times(values: Sequence[Any]) -> pa.Array | None:
    """`read_time` of each, at once, if those given are epochs of one unit or ISO 8601 alike."""
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        column = pa.array(values)
        if column.null_count == len(column):
            return column.cast(pa.int64())
        times = _iso_times(column) if pa.types.is_string(column.type) else _epochs(column)
        if times is not None and (span := pc.min_max(times).as_py())["min"] > 0:
            return times if span["max"] < END_OF_TIME else None
    return None


def _iso_times(column: pa.Array) -> pa.Array | None:
    for kind in _ISO_TYPES:
        with suppress(pa.ArrowInvalid):
            column.drop_null()[:1].cast(kind)  # A cast that fails on every row is slow.
            return column.cast(kind).cast(pa.int64())
    return None


def _epochs(column: pa.Array) -> pa.Array | None:
    if not pa.types.is_int64(column.type):
        return None
    nanoseconds = epoch_unit(*pc.min_max(column).as_py().values())
    if nanoseconds is None:
        return None
    return pc.divide(column, 1000) if nanoseconds == 1 else pc.multiply(column, nanoseconds // 1000)
