"""What the values in a table of events say about its columns, beyond their names."""

import re

from antrail.eventlog.batch import Kind
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.event_types import EventTypes
from antrail.producers.files.cells import is_flag
from antrail.producers.files.columns import Columns, Layout, NoTableError, label, mostly
from antrail.producers.files.roles import names_outcome, plain
from antrail.producers.files.rows import Rows
from antrail.producers.files.spelled_times import is_spelled_date
from antrail.producers.files.split_times import refuse_split_time

_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}")
_SMALL_NUMBER = re.compile(r"[0-9]{1,6}([.,][0-9]+)?")
_DATE = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{2,4}([ T].*)?")
_EPOCH = re.compile(r"1[0-9]{9}([0-9]{3}){0,3}(\.[0-9]+)?")
_COMPACT_DATE = re.compile(r"(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]([T _]?[0-9:]{4,8}Z?|\.0)?")
_DAY_NUMBER = re.compile(r"[34][0-9]{4}([.,][0-9]+)?")
_TIME_NAME = re.compile(r"time|date|stamp|epoch|when|(ts|at|ed|edon|dt|day|utc|ms)$|^t$")
_DATE_NAME = re.compile(r"date|stamp|when|ed(at|on)$")
_ODD_DATE = re.compile(r"[0-9]{6,8}")
_ID_NAME = re.compile(r"(id|no|number|code)$")
_TYPE_NAME = re.compile(r"activity|action|event|type|kind|verb|operation")
_AMOUNT_NAMES = {
    "value": re.compile(r"(rating|stars|(review|user|my)score)(value|given)?$|^(rate|grade|vote)$"),
    "quantity": re.compile(r"quantity|qty|^units(sold)?$"),
}
_TOTAL_NAME = re.compile(r"avg|average|mean|total|num|count|stock")
_MEANINGS = {
    "clicked": "flag, 1 for a like and 0 for an impression",
    "value": "rating",
    "items": "list of shown items",
}


def event_layout(rows: Rows, columns: Columns, types: EventTypes) -> Layout:
    layout = _erasures_layout(rows, columns, types) or columns.layout(rows)
    if "date" in layout:
        _settle_date(rows, layout, columns)
    if "clicked" in layout.keys() - columns.chosen.keys() and _is_caption(rows, layout):
        raise AntrailError(
            f"The column {rows.names[layout['clicked']]!r} does not hold clicks as 0 or 1. Add"
            f" {columns.advice({'clicked': ''})} to leave it out."
        )
    _ask_about_recognised_columns(rows, layout, columns)
    open_roles = set() if {"user", "item"} <= columns.chosen.keys() else {"time", "type"}
    if "value" not in layout:
        open_roles |= {"clicked", "quantity"}
    if layout.keys().isdisjoint({"type", "clicked", "items"}):
        open_roles.add("value")
    for role in sorted(open_roles - layout.keys() - columns.chosen.keys()):
        for index in range(len(rows.names)):
            if index not in layout.values() and _could_be(role, rows, index, types):
                raise _question(rows, index, role, columns)
    refuse_split_time(rows, layout, columns)
    return layout


def _erasures_layout(rows: Rows, columns: Columns, types: EventTypes) -> Layout | None:
    """A table of `forget` events needs no item."""
    try:
        layout = columns.layout(rows, required=(("user",), ("type",)))
    except NoTableError:
        return None
    known = map(types.resolve, rows.sample(layout["type"]) if "type" in layout else [])
    return layout if {each and each.kind for each in known} == {Kind.FORGET} else None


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


def _ask_about_recognised_columns(rows: Rows, layout: Layout, columns: Columns) -> None:
    """Some usual names have a second meaning."""
    names = {r: plain(rows.names[i]) for r, i in layout.items() if r not in columns.chosen}
    if "date" in names.get("time", ""):
        sample = rows.sample(layout["time"])
        if mostly([_ODD_DATE.fullmatch(t) and not _COMPACT_DATE.fullmatch(t) for t in sample]):
            as_seconds = columns.advice({"time": label(rows, layout["time"])})
            raise AntrailError(
                f"The date {sample[0]} is not written as 20240131 or 2024-01-31 is. Rewrite the"
                f" column, or add {as_seconds} if it counts seconds."
            )
    if "item" not in layout:
        return
    doubts = {
        # Beside a flag, it tends to be a ranker's.
        "value": "clicked" in layout and names.get("value") == "score",
        # An item's id would pass for a yes.
        "clicked": re.search("item|ids$", names.get("clicked", "")),
        "items": "items" in names and _holds_counts(rows, layout),
    }
    for role, doubtful in doubts.items():
        if doubtful:
            raise _question(rows, layout[role], role, columns)


def _holds_counts(rows: Rows, layout: Layout) -> bool:
    """As `impressions` does in a report, where it is no list of items."""
    sample = rows.sample(layout["items"])
    are_plain = all(t.removesuffix(".0").isdecimal() or is_flag(t) for t in sample)
    return bool(sample) and are_plain and sample != rows.sample(layout["item"])


def _could_be(role: str, rows: Rows, index: int, types: EventTypes) -> bool:
    """A column under an unfamiliar name must not be passed over if it changes what rows mean."""
    name = plain(rows.names[index])
    if role == "time":
        return mostly([_is_time(text, name) for text in rows.sample(index)[:9]])
    if role == "type":
        known = [*map(types.resolve, rows.sample(index))]
        return mostly(known[:9]) or bool(_TYPE_NAME.search(name) and any(known))
    if role == "clicked":
        sample = rows.sample(index) if names_outcome(name) else []
        return bool(sample) and all(map(is_flag, sample))
    if not _AMOUNT_NAMES[role].search(name) or _TOTAL_NAME.search(name):
        return False
    return mostly([_SMALL_NUMBER.fullmatch(text.lstrip("-")) for text in rows.sample(index)])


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
    return AntrailError(
        f"The column {rows.names[index]!r} could be the event's {_MEANINGS.get(role, role)}."
        f" Add {use} if it is, or {leave} if not."
    )
