"""Times as people and spreadsheets spell them.

A time is cut at its first colon. The halves, such as `1/31/2024 9` and `05:00 PM`, have few
distinct values, so each is parsed once and the results are combined as arrays.
"""

import re
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.formats.batch import Array
from antrail.eventlog.formats.times import DAY, HOUR, SECOND
from antrail.eventlog.values.faults import FaultError, question

UNREADABLE = -1

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY_AND_HOUR = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"([0-9]{1,4}|[a-z]{3,9})[-/., ]+([0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+([0-9]{1,4})\.?"
    r"(?:(?:t|,? +(?:at )?)([0-9]{1,2}))?"
)
_REST = re.compile(
    r"([0-5][0-9])(?::([0-5][0-9])(?:[.,]([0-9]+))?)?\s*(?:([ap])\.?m\.?)?\s*"
    r"(?:z|utc|gmt)?(?:([+-])([0-9]{1,2}):?([0-5][0-9])?(?: [a-z]{3,4})?)?"
)
_SHORT_DATE = re.compile(r"([0-9]{1,2})[-/. ]+([0-9]{1,2})[-/. ]+([0-9]{2})(?![0-9])")
_NO_HOUR = 99
_NO_REST = (1, 0, 0)


class DayOrder:
    """Settles, for a whole input or one live event, whether 01/02 is in January or February."""

    def __init__(self, day_first: bool | None) -> None:
        self._given = day_first
        self._proofs: dict[bool, str] = {}
        self._guess: str | None = None
        # Dates with two-digit years, by whether they could begin with the year.
        self._short: dict[bool, str] = {}

    def observe(self, text: str, day_first: int, month_first: int) -> None:
        if self._given is not None or day_first == month_first == UNREADABLE:
            return
        if False not in self._short and (short := _SHORT_DATE.match(text)):
            self._short.setdefault(_may_begin_with_year(*short.groups()), short[0])
        if day_first == month_first:
            return
        if UNREADABLE in (day_first, month_first):
            self._proofs.setdefault(month_first == UNREADABLE, text.split()[0])
        elif not self._proofs:
            self._guess = self._guess or text.split()[0]

    @property
    def day_first(self) -> bool:
        """The best answer so far."""
        return next(iter(self._proofs), True) if self._given is None else self._given

    def confirm(self) -> bool:
        """Once all dates are seen: whether every answer given was right."""
        if self._short.keys() == {True}:
            raise _ask(
                f"The date {self._short[True]} could begin with its year.",
                "If it does, write the years with four digits. Or else: ",
            )
        if len(self._proofs) > 1:
            examples = " and ".join(self._proofs.values())
            raise _ask(f"The dates {examples} order day and month differently.")
        if self._guess and not self._proofs:
            raise _ask(f"The date {self._guess} can be read in two ways.")
        return self.day_first or self._guess is None


def _ask(doubt: str, lead: str = "") -> FaultError:
    for_file = f"{lead}Add --day-first or --month-first."
    return FaultError(question(doubt, for_file=for_file, for_sender="Write it as 2024-01-31"))


def spelled_time(text: str, order: DayOrder) -> int:
    """Microseconds since 1970, or UNREADABLE."""
    head, colon, rest = text.lower().partition(":")
    return int(_combined(*_head(head, order), bool(colon), *(_rest(rest) if colon else _NO_REST)))


def spelled_times(text: pa.Array, order: DayOrder) -> Array:
    """`spelled_time` of each entry of a column that has no nulls."""
    halves = pc.split_pattern(pc.ascii_lower(text), ":", max_splits=1)
    offsets = halves.offsets.to_numpy()
    has_rest = np.diff(offsets) == 2
    heads = halves.values.take(offsets[:-1]).dictionary_encode()
    rests = halves.values.take(pa.array(offsets[1:] - 1, mask=~has_rest)).dictionary_encode()
    readings = np.array([_head(head, order) for head in heads.dictionary.to_pylist()], np.int64)
    days, hours = readings.reshape(-1, 2)[heads.indices.to_numpy()].T
    clocks = np.array([*map(_rest, rests.dictionary.to_pylist()), _NO_REST], np.int64)
    times: Array = _combined(
        days, hours, has_rest, *clocks[rests.indices.fill_null(-1).to_numpy()].T
    )
    return times


def _head(text: str, order: DayOrder) -> tuple[int, int]:
    """The day and the hour."""
    day_first, month_first, hour = _day_and_hour(text)
    order.observe(text, day_first, month_first)
    return day_first if order.day_first else month_first, hour


def _combined(day: Any, hour: Any, has_rest: Any, readable: Any, shift: Any, meridiem: Any) -> Any:
    """It has no branches, so that it serves numbers and arrays alike."""
    valid = (readable == 1) & (day != UNREADABLE) & (has_rest == (hour != _NO_HOUR))
    hour, has_meridiem = hour * has_rest, meridiem > 0
    valid &= hour < 24 - 11 * has_meridiem
    hour += has_meridiem * (12 * (meridiem - 1) - 12 * (hour == 12))
    return valid * (day * DAY + hour * HOUR + shift - UNREADABLE) + UNREADABLE


def is_spelled_date(text: str) -> bool:
    return max(_day_and_hour(text.lower().partition(":")[0])[:2]) != UNREADABLE


def _may_begin_with_year(year: str, month: str, day: str) -> bool:
    is_past = full_year(year) <= date.today().year
    return len(year) == 2 and is_past and day_number(full_year(year), int(month), int(day)) >= 0


def full_year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else 1970 + (int(digits) - 70) % 100


def day_number(year: int, month: int, day: int) -> int:
    """Days since 1970, or UNREADABLE."""
    try:
        return max((date(year, month, day) - date(1970, 1, 1)).days, UNREADABLE)
    except ValueError:
        return UNREADABLE


@lru_cache(1 << 16)
def _day_and_hour(text: str) -> tuple[int, int, int]:
    match = _DAY_AND_HOUR.fullmatch(text)
    if not match:
        return UNREADABLE, UNREADABLE, _NO_HOUR
    return (*_days(match[1], match[2], match[3]), int(match[4] or _NO_HOUR))


@lru_cache(1 << 15)
def _days(first: str, second: str, third: str) -> tuple[int, int]:
    """The day if the day comes first, and if the month does."""
    if len(first) == 4 and first.isdigit():
        day = day_number(int(first), _month(second), int(third))
        return day, day
    if len(third) not in (2, 4):
        return UNREADABLE, UNREADABLE
    year = full_year(third)
    day_first = day_number(year, _month(second), int(first)) if first.isdigit() else UNREADABLE
    month_first = day_number(year, _month(first), int(second)) if second.isdigit() else UNREADABLE
    if first.isdigit() and second.isdigit():
        return day_first, month_first
    return (max(day_first, month_first),) * 2


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return _MONTHS.index(text[:3]) + 1 if text[:3] in _MONTHS else 0


@lru_cache(1 << 14)
def _rest(text: str) -> tuple[int, int, int]:
    """Whether it is readable, microseconds past the hour in UTC, and 1 for AM or 2 for PM."""
    match = _REST.fullmatch(text)
    if not match:
        return 0, 0, 0
    minutes, seconds, fraction, meridiem, sign, zone_hours, zone_minutes = match.groups("")
    zone = (int(zone_hours or 0) * 60 + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    whole_seconds = (int(minutes) - zone) * 60 + int(seconds or 0)
    return (
        1,
        whole_seconds * SECOND + int(fraction[:6].ljust(6, "0")),
        ("", "a", "p").index(meridiem),
    )
