"""Times as people and spreadsheets spell them.

A time is cut at its first colon. The halves, such as `1/31/2024 9` and `05:00 PM`, have few
distinct values, so each is parsed once and the results are combined as arrays.
"""

import re
from datetime import date
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.errors import AntrailError
from antrail.state.compiled import Array

UNREADABLE = -1
SECOND = 10**6
HOUR = 3600 * SECOND
DAY = 24 * HOUR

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


class DayOrder:
    """Settles, for a whole input, whether 01/02 is in January or February."""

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
        remedy = "Add --day-first or --month-first."
        if self._short.keys() == {True}:
            raise AntrailError(
                f"The date {self._short[True]} could begin with its year. If it does, write the"
                f" years with four digits. Or else: {remedy}"
            )
        if len(self._proofs) > 1:
            examples = " and ".join(self._proofs.values())
            raise AntrailError(f"The dates {examples} order day and month differently. {remedy}")
        if self._guess and not self._proofs:
            raise AntrailError(f"The date {self._guess} can be read in two ways. {remedy}")
        return self.day_first or self._guess is None


def spelled_times(text: pa.Array, order: DayOrder) -> Array:
    """Microseconds for each text, or UNREADABLE. The column has no nulls."""
    halves = pc.split_pattern(pc.ascii_lower(text), ":", max_splits=1)
    offsets = halves.offsets.to_numpy()
    has_rest = np.diff(offsets) == 2
    heads = halves.values.take(offsets[:-1]).dictionary_encode()
    rests = halves.values.take(pa.array(offsets[1:] - 1, mask=~has_rest)).dictionary_encode()

    head_texts = heads.dictionary.to_pylist()
    readings = [_day_and_hour(head) for head in head_texts]
    for head, (day_first, month_first, _) in zip(head_texts, readings, strict=True):
        order.observe(head, day_first, month_first)
    by_row = np.array(readings, np.int64).reshape(-1, 3)[heads.indices.to_numpy()]
    days, hours = by_row[:, 0 if order.day_first else 1], by_row[:, 2]

    clocks = np.array([*map(_rest, rests.dictionary.to_pylist()), (1, 0, 0)], np.int64)
    readable, shift, meridiem = clocks[rests.indices.fill_null(-1).to_numpy()].T
    readable = (readable == 1) & (days != UNREADABLE) & (has_rest == (hours != _NO_HOUR))
    hours = np.where(has_rest, hours, 0)
    readable &= hours < np.where(meridiem, 13, 24)
    hours = np.where(meridiem, hours % 12 + 12 * (meridiem - 1), hours)
    return np.where(readable, days * DAY + hours * HOUR + shift, UNREADABLE)


def is_spelled_date(text: str) -> bool:
    return max(_day_and_hour(text.lower().partition(":")[0])[:2]) != UNREADABLE


def _may_begin_with_year(year: str, month: str, day: str) -> bool:
    full_year = _full_year(year)
    is_past = full_year <= date.today().year
    return len(year) == 2 and is_past and day_number(full_year, int(month), int(day)) >= 0


def _full_year(digits: str) -> int:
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
    year = _full_year(third)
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
