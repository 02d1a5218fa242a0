"""When each row's event happened, and whether that time can be used."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.batch import Kind
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.event_types import EventTypes
from antrail.eventlog.events import EventRules
from antrail.producers.files import cells
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.skips import Faults
from antrail.producers.files.spelled_times import UNREADABLE
from antrail.producers.files.time_column import MISSING, TimeColumn
from antrail.state.compiled import Array


class EventTimes:
    """Reads the blocks of one table, in their order."""

    def __init__(self, times: TimeColumn, types: EventTypes, options: ReadOptions) -> None:
        self._times = times
        self._types = types
        self._options = options
        self._newest = MISSING

    @property
    def notes(self) -> list[str]:
        return ["Times were read as a spreadsheet's day numbers"] * self._times.holds_serials

    def read(
        self, columns: Mapping[str, pa.Array], kinds: Array, faults: Faults
    ) -> pa.Array | None:
        start, stop = self._options.start, self._options.stop
        if "time" not in columns:
            if (start, stop) != (None, None) and (kinds != Kind.ITEM).any():
                raise AntrailError("--from and --until need a time column, and there is none.")
            return None
        times = self._times.read(_with_date(columns))
        faults["no time"] = (times == MISSING) & (kinds != Kind.ITEM) & (kinds != Kind.FORGET)
        faults["an unreadable time"] = times == UNREADABLE
        latest = EventRules(self._types, self._options.events).latest
        faults["a time in the future (see the setting events.max_ahead)"] = times > latest
        if start is not None:
            faults["before --from"] = (times >= 0) & (times < start)
        if stop is not None:
            faults["after --until"] = times >= stop
        usable = (
            (times >= (start or 0)) & (times <= latest) & ~faults.get("after --until", np.False_)
        )
        self._time_erasures(times, usable, (times == MISSING) & (kinds == Kind.FORGET))
        return pa.array(times, mask=times < 0)

    def _time_erasures(self, times: Array, usable: Array, erasures: Array) -> None:
        """One with no time takes the newest before it, so that it is sorted after those rows."""
        if erasures.any():
            earliest = self._newest
            if earliest < 0 and usable.any():
                earliest = times[usable].min() - 1  # It comes before all of them.
            newest = np.maximum.accumulate(np.where(usable, times, MISSING))
            times[erasures] = np.maximum(newest[erasures], earliest)
        self._newest = times.max(initial=self._newest, where=usable)


def _with_date(columns: Mapping[str, pa.Array]) -> pa.Array:
    if "date" not in columns:
        return columns["time"]
    days = pc.replace_substring_regex(cells.texts(columns["date"]), r" 00:00:00[.0]*$", "")
    return pc.binary_join_element_wise(days, cells.texts(columns["time"]), " ")
