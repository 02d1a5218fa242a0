"""When each row's event happened, and whether that time can be used."""

import numpy as np
import pyarrow as pa

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import Array, Kind
from antrail.eventlog.formats.events import now
from antrail.eventlog.values.cells import Faults
from antrail.eventlog.values.faults import BAD_TIME, FUTURE_TIME, plain_fault
from antrail.eventlog.values.spelled_times import UNREADABLE
from antrail.producers.files.convert.time_column import MISSING, TimeColumn
from antrail.producers.files.options import ReadOptions

_NO_TIME, _TOO_EARLY, _TOO_LATE = map(plain_fault, ("no time", "before --from", "after --until"))


class EventTimes:
    """Reads the blocks of one table, in their order."""

    def __init__(self, times: TimeColumn, options: ReadOptions) -> None:
        self._times = times
        self._options = options
        self._has_times = False

    @property
    def notes(self) -> list[str]:
        return ["Times were read as a spreadsheet's day numbers"] * self._times.holds_serials

    def read(self, column: pa.Array | None, kinds: Array, faults: Faults) -> pa.Array | None:
        """None if no row so far has a time. Adds to `faults`."""
        start, stop = self._options.start, self._options.stop
        times = np.full(len(kinds), MISSING) if column is None else self._times.read(column)
        self._has_times |= bool((times != MISSING).any())
        if not self._has_times:
            if (start, stop) != (None, None) and (kinds < Kind.ITEM).any():
                raise AntrailError("--from and --until need a time column, and there is none.")
            return None
        latest = now() + round(self._options.events.max_ahead * 1e6)
        is_early = (times >= 0) & (times < (start or 0))
        is_late = times >= (latest + 1 if stop is None else stop)
        faults += [
            (_NO_TIME, (times == MISSING) & (kinds < Kind.FORGET)),
            (BAD_TIME, times == UNREADABLE),
            (FUTURE_TIME, times > latest),
            (_TOO_EARLY, is_early),
            (_TOO_LATE, is_late & (stop is not None)),
        ]
        return pa.array(times, mask=times < 0)
