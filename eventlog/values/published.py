"""When an item was published. Unlike an event's time, it may be a year alone, or before 1970."""

import math
import re
from contextlib import suppress
from typing import Any

from antrail.eventlog.formats.times import DAY, FIRST_EPOCH, FIRST_PUBLISHED, SECOND, SERIAL_OF_1970
from antrail.eventlog.values.faults import Fault, FaultError, Severity
from antrail.eventlog.values.moments import read_time
from antrail.eventlog.values.scalars import number, text
from antrail.eventlog.values.spelled_times import UNREADABLE, DayOrder

BAD_PUBLISHED = Fault(
    "published is neither a date, a year nor an epoch number", "an unreadable date of publication"
)

_YEARS = range(1000, 3000)
# A spreadsheet's day numbers, from 1927 to 2119.
_SERIALS = range(10_000, 80_000)
_DATE_DIGITS = range(_YEARS.start * 10**4, _YEARS.stop * 10**4)
_MONTH = re.compile(r"[0-9]{4}-[0-9]{2}")
_EARLY_YEAR = re.compile(r"(?<![0-9])1[0-9]{3}(?![0-9])")
# The calendar repeats every 400 years, and three such cycles take the year 1000 past 1970.
_CYCLES = 3
_DAYS_IN_400_YEARS = 146_097


def read_published(value: Any, order: DayOrder | None = None) -> int | None:
    """Microseconds since 1970, negative before it. A blank is no time, and so is the number 0.

    With no `order`, the date has to settle by itself whether its day comes first.
    """
    spelling = text(value)
    if spelling is None or (amount := number(spelling)) == 0:
        return None
    if math.isnan(amount) or amount >= FIRST_EPOCH:
        return _moment(f"{spelling}-01" if _MONTH.fullmatch(spelling) else spelling, order)
    whole = int(amount)
    if whole in _SERIALS:
        return round((amount - SERIAL_OF_1970) * (DAY // SECOND)) * SECOND
    if whole == amount and whole in _YEARS:
        return _moment(f"{whole}-01-01", order)
    if whole in _DATE_DIGITS:
        return _moment(f"{whole // 10**4}-{whole // 100 % 100:02}-{whole % 100:02}", order)
    raise FaultError(BAD_PUBLISHED)


def _moment(spelling: str, order: DayOrder | None) -> int:
    try:
        return read_time(spelling, order) or 0
    except FaultError as error:
        if error.fault.severity is Severity.UNCLEAR:
            raise
    return _early_moment(spelling, order)


def _early_moment(spelling: str, order: DayOrder | None) -> int:
    """The rules for times begin in 1970, so the same date is read some cycles later."""
    later = _EARLY_YEAR.sub(lambda year: str(int(year[0]) + 400 * _CYCLES), spelling, count=1)
    readings = dict.fromkeys((True, False), UNREADABLE)
    for day_first in readings if later != spelling else ():
        with suppress(FaultError):
            readings[day_first] = read_time(later, DayOrder(day_first)) or UNREADABLE
    own_order = order or DayOrder(None)
    own_order.observe(spelling, *readings.values())
    if order is None:
        own_order.confirm()
    reading = readings[own_order.day_first]
    time = reading - _CYCLES * _DAYS_IN_400_YEARS * DAY
    if reading == UNREADABLE or time < FIRST_PUBLISHED:
        raise FaultError(BAD_PUBLISHED)
    return time
