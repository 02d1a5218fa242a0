"""The rule for one time value. The machine's time zone plays no part."""

import re
from datetime import UTC, datetime, timedelta

from antrail.eventlog.formats.lists import EPOCH

# An epoch number's unit follows from its size: (below this, nanoseconds per unit). The ranges
# agree for all times from March 1973 to the year 5138.
EPOCH_UNITS = ((10**11, 10**9), (10**14, 10**6), (10**17, 10**3), (10**20, 1))
END_OF_TIME = 10**17
SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
# The start of the year 1000. Only a date of publication can be before 1970.
FIRST_PUBLISHED = -354_285 * DAY
# The number that spreadsheets give to the first day of 1970.
SERIAL_OF_1970 = 25_569
# Smaller numbers would be seconds before March 1973, so they are likely to be something else.
FIRST_EPOCH = 10**8

_MICROSECOND = timedelta(microseconds=1)
_NUMBER = re.compile(r"[0-9]{1,20}(\.[0-9]+)?")
# 20240131, 202401310905 and 20240131090500. As epochs they would fall in 1970, 1976 and 2611.
COMPACT_DATES = [range(19 * 10**digits, 21 * 10**digits) for digits in (6, 10, 12)]


def parse_time(value: int | float | str | datetime) -> int:
    """Microseconds since 1970, from epoch s, ms, µs or ns, ISO 8601 (UTC if it has no offset),
    or a date's digits as a number.

    Raises ValueError, with a reason that is fit to show, for anything else.
    """
    if isinstance(value, str):
        return _from_text(value.strip())
    if isinstance(value, datetime):
        return _from_datetime(value)
    return _from_number(value)


def epoch_unit(lowest: int, highest: int) -> int | None:
    """Nanoseconds per unit, if all numbers between these two are surely epochs of one unit."""
    if any(lowest < dates.stop and highest >= dates.start for dates in COMPACT_DATES):
        return None
    return _unit(lowest) if _unit(lowest) == _unit(highest) else None


def _unit(number: int | float) -> int | None:
    for limit, nanoseconds in EPOCH_UNITS:
        if 0 <= number < limit:
            return nanoseconds
    return None


def _from_number(number: int | float) -> int:
    nanoseconds = _unit(number)
    if nanoseconds is None or isinstance(number, bool):
        raise ValueError("time is not an epoch in seconds, ms, µs or ns")
    whole, (days, minutes, seconds) = int(number), COMPACT_DATES
    if whole in days or whole in minutes or whole in seconds:
        digits = str(whole).ljust(14, "0")
        try:
            return _from_text(f"{digits[:8]}T{digits[8:]}")
        except ValueError:
            if whole in days:
                raise ValueError("time looks like a date's digits, but is no date") from None
    if isinstance(number, int):
        return number * nanoseconds // 1000
    return round(number * (nanoseconds / 1000))


def _from_text(text: str) -> int:
    if _NUMBER.fullmatch(text):
        return _from_number(float(text) if "." in text else int(text))
    try:
        moment = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
    except ValueError:
        raise ValueError("time is neither ISO 8601 nor an epoch number") from None
    return _from_datetime(moment)


def _from_datetime(moment: datetime) -> int:
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    microseconds = (moment - EPOCH) // _MICROSECOND
    if not 0 <= microseconds < END_OF_TIME:
        raise ValueError("time is not between the years 1970 and 5138")
    return microseconds
