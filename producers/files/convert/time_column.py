"""Reads a column of times of any type. The machine's time zone plays no part."""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import Array
from antrail.eventlog.formats.times import (
    COMPACT_DATES,
    DAY,
    END_OF_TIME,
    EPOCH_UNITS,
    FIRST_EPOCH,
    SECOND,
    SERIAL_OF_1970,
    parse_time,
)
from antrail.eventlog.values.cells import mask, texts
from antrail.eventlog.values.moments import DECIMAL
from antrail.eventlog.values.spelled_times import UNREADABLE, DayOrder, day_number, spelled_times

MISSING = -2

_RECENT = 10**9 * SECOND
_ISO = r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6})?"
_ISO_FORMS = {
    _ISO + "$": pa.timestamp("us"),
    _ISO + r"(Z|[+-]\d\d:?\d\d)$": pa.timestamp("us", "UTC"),
}
_UNIT_LIMITS = np.array([limit for limit, _ in EPOCH_UNITS[:-1]])
_UNIT_NANOSECONDS = np.array([nanoseconds for _, nanoseconds in EPOCH_UNITS])
_NEARLY_ALL = 0.9


class TimeColumn:
    """One table's times. Its first numbers settle what all of its numbers mean."""

    def __init__(self, order: DayOrder, *, serials: bool) -> None:
        self._order = order
        self._serials = serials
        self._style: Callable[[Array], Array] | None = None

    @property
    def holds_serials(self) -> bool:
        return self._style is _serial_days

    def read(self, column: pa.Array) -> Array:
        """Microseconds since 1970, MISSING or UNREADABLE."""
        if pa.types.is_duration(column.type):
            raise AntrailError(
                "The time column holds durations or periods, not moments. Convert it to datetimes,"
                " as pandas' .dt.to_timestamp() does, or add --columns time= to leave it out."
            )
        if pa.types.is_floating(column.type):
            column = pa.array(column.to_numpy(zero_copy_only=False), from_pandas=True)
        elif not (pa.types.is_integer(column.type) or _is_moment(column.type)):
            plain = pa.types.is_string(column.type) and not pc.ascii_is_decimal(column).false_count
            column = column if plain else texts(column)
        times = np.full(len(column), MISSING)
        if column.null_count < len(column):
            values = self._read_values(column.drop_null())
            in_range = (values >= 0) & (values < END_OF_TIME)
            times[mask(column.is_valid())] = np.where(in_range, values, UNREADABLE)
        # Programs write 0 for no time. Only a count from the log's own start does begin with it.
        if self._style is not _counts:
            times[times == 0] = MISSING
        return times

    def _read_values(self, column: pa.Array) -> Array:
        if _is_moment(column.type):
            return _microseconds(column)
        if not pa.types.is_string(column.type):
            return self._read_numbers(column.to_numpy())
        for kind in (pa.int64(), *_ISO_FORMS.values(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                column[:1].cast(kind)  # A cast that fails on every row is slow.
                return self._read_values(column.cast(kind))
        numeric = pc.match_substring_regex(column, DECIMAL)
        times = np.empty(len(column), np.int64)
        if numeric.true_count:
            times[mask(numeric)] = self._read_decimals(column.filter(numeric))
        if numeric.false_count:
            times[~mask(numeric)] = self._read_spelled(column.filter(pc.invert(numeric)))
        return times

    def _read_decimals(self, column: pa.Array) -> Array:
        try:
            numbers = column.cast(pa.int64())
        except pa.ArrowInvalid:
            numbers = pc.replace_substring(column, ",", ".").cast(pa.float64())
        return self._read_numbers(numbers.to_numpy())

    def _read_numbers(self, numbers: Array) -> Array:
        numbers = numbers.astype(np.float64 if numbers.dtype.kind == "f" else np.int64, copy=False)
        numbers = np.where((numbers >= 0) & (numbers < 2.0**63), numbers, UNREADABLE)
        if self._style is None:
            sample = numbers[numbers > 0]
            if not len(sample):
                return numbers.astype(np.int64)
            self._style = self._style_of(sample[:: len(sample) // 100 + 1])
        return np.where(numbers == 0, 0, self._style(numbers))

    def _style_of(self, sample: Array) -> Callable[[Array], Array]:
        are_dates = _compact_dates(sample) >= 0
        if are_dates.mean() > _NEARLY_ALL:
            return _mostly_dates
        if self._serials and np.mean(_serial_days(sample) >= 0) > _NEARLY_ALL:
            return _serial_days
        return _counts if np.mean((sample < FIRST_EPOCH) & ~are_dates) > 0.5 else _mostly_epochs

    def _read_spelled(self, column: pa.Array) -> Array:
        """The regular ISO times among others go to Arrow, which is quicker."""
        column = pc.replace_substring(pc.replace_substring(column, " +0000 UTC", "Z"), " UTC", "Z")
        times, others = np.empty(len(column), np.int64), np.ones(len(column), bool)
        for pattern, kind in _ISO_FORMS.items():
            regular = pc.match_substring_regex(column, pattern)
            with suppress(pa.ArrowInvalid):
                times[mask(regular)] = _microseconds(column.filter(regular).cast(kind))
                others &= ~mask(regular)
        if others.any():
            times[others] = self._read_irregular(column.filter(others))
        return times

    def _read_irregular(self, column: pa.Array) -> Array:
        times = spelled_times(column, self._order)
        # ISO 8601's rarer forms, such as 20240131T0905Z.
        for row in np.flatnonzero(times == UNREADABLE):
            with suppress(ValueError):
                times[row] = parse_time(column[row].as_py())
        return times


def _is_moment(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def _microseconds(column: pa.Array) -> Array:
    unit = pa.timestamp("us", getattr(column.type, "tz", None))
    times: Array = column.cast(unit, safe=False).cast(pa.int64()).to_numpy()
    return times


def _epochs(numbers: Array) -> Array:
    """Each in the unit that its size gives, as `parse_time` has it."""
    nanoseconds: Array = _UNIT_NANOSECONDS[np.searchsorted(_UNIT_LIMITS, numbers, side="right")]
    if numbers.dtype.kind == "f":
        return np.rint(numbers * (nanoseconds / 1000)).astype(np.int64)
    return np.where(nanoseconds == 1, numbers // 1000, numbers * (nanoseconds // 1000))


def _counts(numbers: Array) -> Array:
    """Steps or seconds since a log began. One that looks like a date's digits is no date."""
    return _epochs(numbers)


def _mostly_epochs(numbers: Array) -> Array:
    times, like_dates = _epochs(numbers), _look_like_dates(numbers)
    if like_dates.any():
        dates = _compact_dates(numbers[like_dates])
        is_settled = (dates >= 0) | (numbers[like_dates] < FIRST_EPOCH)
        times[like_dates] = np.where(is_settled, dates, times[like_dates])
    return times


def _mostly_dates(numbers: Array) -> Array:
    """A number that is neither a date nor a recent epoch is a mistyped date."""
    times = _compact_dates(numbers)
    others = (times < 0) & ~_look_like_dates(numbers)
    epochs = _epochs(numbers[others])
    times[others] = np.where(epochs >= _RECENT, epochs, UNREADABLE)
    return times


def _look_like_dates(numbers: Array) -> Array:
    spans = [(numbers >= dates.start) & (numbers < dates.stop) for dates in COMPACT_DATES]
    return np.asarray(np.logical_or.reduce(spans))


def _serial_days(numbers: Array) -> Array:
    """A spreadsheet's count of days, which is too coarse for fractions of a second."""
    days = numbers - SERIAL_OF_1970
    plausible = (days >= 0) & (days < time.time() * SECOND / DAY + 366)
    seconds = np.rint(np.where(plausible, days, 0) * (DAY // SECOND)).astype(np.int64)
    return np.where(plausible, seconds * SECOND, UNREADABLE)


def _compact_dates(numbers: Array) -> Array:
    """20240131, 202401310905 or 20240131090500."""
    padding = np.select([numbers < 10**8, numbers < 10**12], [10**6, 100], 1)
    dates, clock = np.divmod(numbers.astype(np.int64) * padding, 10**6)
    distinct, inverse = np.unique(np.clip(dates, 0, 21_000_000), return_inverse=True)
    days = np.array([day_number(d // 10**4, d // 100 % 100, d % 100) for d in distinct.tolist()])
    hours, minutes, seconds = clock // 10**4, clock // 100 % 100, clock % 100
    valid = (days[inverse] >= 0) & (hours < 24) & (minutes < 60) & (seconds < 60)
    times = days[inverse] * DAY + (hours * 3600 + minutes * 60 + seconds) * SECOND
    return np.where(valid, times, UNREADABLE)
