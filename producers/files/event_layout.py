"""What the values in a table of events say about its columns, beyond their names."""

import re

from antrail.eventlog.errors import AntrailError
from antrail.eventlog.event_types import EventTypes
from antrail.producers.files.columns import Columns, Layout, label, mostly
from antrail.producers.files.roles import plain
from antrail.producers.files.rows import Rows

_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}")
_SMALL_NUMBER = re.compile(r"[0-9]{1,6}([.,][0-9]+)?")
_DATE = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{2,4}([ T].*)?")
_EPOCH = re.compile(r"1[0-9]{9}([0-9]{3}){0,3}(\.[0-9]+)?")
_TIME_NAME = re.compile(r"time|date|stamp|epoch|when|(ts|at)$")


def event_layout(rows: Rows, columns: Columns, types: EventTypes) -> Layout:
    layout = columns.layout(rows)
    if "date" in layout:
        _settle_date(rows, layout, columns)
    if not {"user", "item"} <= columns.chosen.keys():
        _ask_about_other_columns(rows, layout, columns, types)
    return layout


def _settle_date(rows: Rows, layout: Layout, columns: Columns) -> None:
    """A date column is joined to a time of day, yields to a full time, or else is the time."""
    sample = rows.sample(layout["time"]) if "time" in layout else []
    if mostly([*map(_CLOCK.match, sample)]):
        return
    date = layout.pop("date")
    if "time" in columns.chosen:
        return
    if mostly([*map(_SMALL_NUMBER.fullmatch, sample)]):
        names = (label(rows, index) for index in (date, layout["time"]))
        choices = " or ".join(columns.advice({"time": name}) for name in names)
        raise AntrailError(f"Two columns could be the time. Add {choices}")
    layout.setdefault("time", date)


def _ask_about_other_columns(
    rows: Rows, layout: Layout, columns: Columns, types: EventTypes
) -> None:
    """A time or type under an unfamiliar name must not be passed over in silence."""
    open_roles = {"time", "type"} - layout.keys() - columns.chosen.keys()
    for index, name in enumerate(rows.names if open_roles else ()):
        sample = [] if index in layout.values() else rows.sample(index)[:9]
        epochs = _TIME_NAME.search(plain(name)) and mostly([*map(_EPOCH.fullmatch, sample)])
        looks_like = {
            "time": epochs or mostly([*map(_DATE.fullmatch, sample)]),
            "type": mostly([*map(types.resolve, sample)]),
        }
        for role in sorted(open_roles):
            if looks_like[role]:
                use, leave = (columns.advice({role: text}) for text in (label(rows, index), ""))
                raise AntrailError(
                    f"The column {name!r} could be the event's {role}."
                    f" Add {use} if it is, or {leave} if not."
                )
