"""What the values in a table of events say about its columns, beyond their names."""

import re

from antrail.eventlog.errors import AntrailError
from antrail.eventlog.event_types import EventTypes
from antrail.producers.files.cells import is_flag
from antrail.producers.files.columns import Columns, Layout, label, mostly
from antrail.producers.files.roles import names_outcome, plain
from antrail.producers.files.rows import Rows
from antrail.producers.files.spelled_times import is_spelled_date

_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}")
_SMALL_NUMBER = re.compile(r"[0-9]{1,6}([.,][0-9]+)?")
_DATE = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{2,4}([ T].*)?")
_EPOCH = re.compile(r"1[0-9]{9}([0-9]{3}){0,3}(\.[0-9]+)?")
_COMPACT_DATE = re.compile(r"(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]([T _]?[0-9:]{4,8}Z?|\.0)?")
_DAY_NUMBER = re.compile(r"[34][0-9]{4}([.,][0-9]+)?")
_TIME_NAME = re.compile(r"time|date|stamp|epoch|when|(ts|at|ed|edon|dt|day|utc|ms)$|^t$")
_DATE_NAME = re.compile(r"date|stamp|when|ed(at|on)$")
_ID_NAME = re.compile(r"(id|no|number|code)$")


def event_layout(rows: Rows, columns: Columns, types: EventTypes) -> Layout:
    layout = columns.layout(rows)
    if "date" in layout:
        _settle_date(rows, layout, columns)
    if "clicked" in layout.keys() - columns.chosen.keys() and _is_caption(rows, layout):
        raise AntrailError(
            f"The column {rows.names[layout['clicked']]!r} does not hold clicks as 0 or 1. Add"
            f" {columns.advice({'clicked': ''})} to leave it out."
        )
    if "clicked" in layout and "item" in layout:
        _ask_about_clicks(rows, layout, columns)
    open_roles = set() if {"user", "item"} <= columns.chosen.keys() else {"time", "type"}
    if "value" not in layout:
        open_roles.add("clicked")
    _ask_about_other_columns(rows, layout, columns, types, open_roles)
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


def _is_caption(rows: Rows, layout: Layout) -> bool:
    """A `label` such as "promo" says nothing of clicks."""
    if "item" not in layout or plain(rows.names[layout["clicked"]]) != "label":
        return False
    sample = rows.sample(layout["clicked"])
    return bool(sample) and not any(map(is_flag, sample))


def _ask_about_clicks(rows: Rows, layout: Layout, columns: Columns) -> None:
    """Beside a flag, a `score` tends to be a ranker's. And an item's id would pass for a yes."""
    for role, doubtful in (("value", "^score$"), ("clicked", "item|ids$")):
        recognised = role in layout and role not in columns.chosen
        if recognised and re.search(doubtful, plain(rows.names[layout[role]])):
            raise _question(rows, layout[role], role, columns)


def _ask_about_other_columns(
    rows: Rows, layout: Layout, columns: Columns, types: EventTypes, roles: set[str]
) -> None:
    """A time, type or click under an unfamiliar name must not be passed over in silence."""
    for role in sorted(roles - layout.keys() - columns.chosen.keys()):
        for index, name in enumerate(rows.names):
            if index in layout.values() or (role == "clicked" and not names_outcome(name)):
                continue
            sample = rows.sample(index)
            if role == "clicked":
                fits = bool(sample) and all(map(is_flag, sample))
            elif role == "type":
                fits = mostly([*map(types.resolve, sample[:9])])
            else:
                fits = mostly([_is_time(text, plain(name)) for text in sample[:9]])
            if fits:
                raise _question(rows, index, role, columns)


def _is_time(text: str, name: str) -> bool:
    return bool(
        _DATE.fullmatch(text)
        or is_spelled_date(text[:60])
        or (_COMPACT_DATE.fullmatch(text) and not _ID_NAME.search(name))
        or (_EPOCH.fullmatch(text) and _TIME_NAME.search(name))
        or (_DAY_NUMBER.fullmatch(text) and _DATE_NAME.search(name))
    )


def _question(rows: Rows, index: int, role: str, columns: Columns) -> AntrailError:
    use, leave = (columns.advice({role: text}) for text in (label(rows, index), ""))
    meaning = {"clicked": "flag, 1 for a like and 0 for an impression", "value": "rating"}
    return AntrailError(
        f"The column {rows.names[index]!r} could be the event's {meaning.get(role, role)}."
        f" Add {use} if it is, or {leave} if not."
    )
