"""Notices a time that is spread over several columns, which would pass for none or for midnight."""

import re

from antrail.eventlog.errors import AntrailError
from antrail.producers.files.columns import Columns, Layout, label, mostly
from antrail.producers.files.roles import plain
from antrail.producers.files.rows import Rows

# The ending of each part's name, and its values.
_PARTS = {
    "year": ("year|yr|yyyy|^y|jahr|année|a[nñ]n?o", r"(19|20)?[0-9]{2}"),
    "month": ("(?<!dayof)month|mon|mm|^mo?|monat|mois|m[eê]se?", r"0?[1-9]|1[0-2]|\D{3,9}"),
    "day": ("day|dd|^d|^tag|jour|d[ií]a|giorno", r"0?[1-9]|[12][0-9]|3[01]"),
    "hour": ("hour|^hr|^hh?|hourofday|timeofday|stunde|heure|hora", r"([01]?[0-9]|2[0-3])(:.+)?"),
}
_OTHER_DATE = re.compile("birth|release|publi")


def refuse_split_time(rows: Rows, layout: Layout, columns: Columns) -> None:
    if "time" in columns.chosen:
        return
    parts = _parts(rows, layout)
    if "time" not in layout and "month" in parts and parts.keys() & {"year", "day"}:
        indices, without = list(parts.values()), "to keep the order of the rows"
        advice = columns.advice({"time": ""})
    elif "hour" in parts and _holds_only_days(rows, layout):
        indices, without = [layout["time"], parts["hour"]], "to go by the day alone"
        advice = columns.advice({"time": label(rows, layout["time"])})
    else:
        return
    raise AntrailError(
        f"The time seems to be split over the columns {', '.join(label(rows, i) for i in indices)}."
        f" Join them into one, such as 2024-01-31 09:05, or add {advice} {without}."
    )


def _parts(rows: Rows, layout: Layout) -> Layout:
    """The first free column whose name and values fit each part."""
    parts: Layout = {}
    for part, (ending, values) in _PARTS.items():
        for index, name in enumerate(map(plain, rows.names)):
            is_named = re.search(f"({ending})(name|num|number|no|ofmonth)?$", name)
            if not is_named or _OTHER_DATE.search(name) or index in layout.values():
                continue
            if mostly([re.fullmatch(values, t.removesuffix(".0")) for t in rows.sample(index)]):
                parts[part] = index
                break
    return parts


def _holds_only_days(rows: Rows, layout: Layout) -> bool:
    if "time" not in layout or "date" in layout:
        return False
    days = (re.sub(r"[ T]00:00:00.*", "", text) for text in rows.sample(layout["time"]))
    return all(re.fullmatch(r"[0-9]{8}|[^:]*[-/ ][^:]*|[0-9]+(\.[0-9]+){2}", day) for day in days)
