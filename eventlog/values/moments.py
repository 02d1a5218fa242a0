"""When one event happened, in any spelling that a file may have too."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import pyarrow as pa

from antrail.eventlog.formats.batch import filled
from antrail.eventlog.formats.times import END_OF_TIME, SECOND, epoch_unit, parse_time
from antrail.eventlog.values.faults import BAD_TIME, Fault, FaultError
from antrail.eventlog.values.scalars import text
from antrail.eventlog.values.spelled_times import DayOrder, spelled_time

DECIMAL = r"^[0-9]+([.,][0-9]*)?([eE]\+?[0-9]+)?$"

_DECIMAL = re.compile(DECIMAL)
_LONGEST = 100
_MOMENTS = (int, float, datetime)
_ISO_TYPES = (pa.timestamp("us", "UTC"), pa.timestamp("us"))


def read_time(value: Any, order: DayOrder | None = None) -> int | None:
    """Microseconds since 1970. A blank is no time, and so is 0, which programs write for one.

    With no `order`, the date has to settle by itself whether its day comes first.
    """
    if isinstance(value, str):
        value = text(value)
    if value is None:
        return None
    if isinstance(value, _MOMENTS) or (isinstance(value, str) and len(value) <= _LONGEST):
        try:
            return parse_time(value) or None
        except ValueError as error:
            if not isinstance(value, str):
                raise FaultError(Fault(str(error), BAD_TIME.label)) from None
        return _from_spelling(value, order) or None
    raise FaultError(BAD_TIME)


def are_one_moment(values: Sequence[Any]) -> bool:
    """Whether all are the same time, though in other units or spellings."""
    try:
        times = [read_time(value) or 0 for value in values]
    except FaultError:
        return False
    return min(times) > 0 and max(times) - min(times) < SECOND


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
    example = next((value for value in values if value is not None), None)
    if example is None:
        return pa.nulls(len(values), pa.int64())
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        if isinstance(example, str):
            return _iso_times(pa.array(values, pa.string()))
        # Arrow would cut the fraction from a float.
        if set(map(type, values)) <= {int, type(None)}:
            return _epochs(pa.array(values, pa.int64()))
    return None


def _iso_times(column: pa.Array) -> pa.Array | None:
    for kind in _ISO_TYPES:
        with suppress(pa.ArrowInvalid):
            column.drop_null()[:1].cast(kind)  # A cast that fails on every row is slow.
            times = column.cast(kind).cast(pa.int64())
            first, last = _span(times)
            return times if first > 0 and last < END_OF_TIME else None
    return None


def _epochs(column: pa.Array) -> pa.Array | None:
    first, last = _span(column)
    if first <= 0 or (nanoseconds := epoch_unit(first, last)) is None:
        return None
    numbers = filled(column, 0)
    times = numbers // 1000 if nanoseconds == 1 else numbers * (nanoseconds // 1000)
    return pa.array(times, mask=numbers == 0 if column.null_count else None)


def _span(column: pa.Array) -> tuple[int, int]:
    numbers = (column.drop_null() if column.null_count else column).to_numpy()
    return int(numbers.min()), int(numbers.max())
