"""The rule for one time value. The machine's time zone plays no part."""

import re
from datetime import UTC, datetime, timedelta

from antrail.eventlog.lists import EPOCH

# An epoch number's unit follows from its size: (below this, nanoseconds per unit). The ranges
# agree for all times from March 1973 to the year 5138.
EPOCH_UNITS = ((10**11, 10**9), (10**14, 10**6), (10**17, 10**3), (10**20, 1))
END_OF_TIME = 10**17

_MICROSECOND = timedelta(microseconds=1)
_NUMBER = re.compile(r"[0-9]{1,20}(\.[0-9]+)?")
_COMPACT_DATE = re.compile(r"(19|20)[0-9]{6}")


def parse_time(value: int | float | str | datetime) -> int:
    """Microseconds since 1970, from epoch s, ms, µs or ns, or ISO 8601 (UTC if it has no offset).

    Raises ValueError, with a reason that is fit to show, for anything else.
    """
    if isinstance(value, str):
        return _from_text(value.strip())
    if isinstance(value, datetime):
        return _from_datetime(value)
    return _from_epoch(value)


def _from_epoch(number: int | float) -> int:
    if number >= 0 and not isinstance(number, bool):
        for limit, nanoseconds in EPOCH_UNITS:
            if number < limit:
                if isinstance(number, int):
                    return number * nanoseconds // 1000
                return round(number * (nanoseconds / 1000))
    raise ValueError("time is not an epoch in seconds, ms, µs or ns")


def _from_text(text: str) -> int:
    if _NUMBER.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
        return _from_epoch(float(text) if "." in text else int(text))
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
