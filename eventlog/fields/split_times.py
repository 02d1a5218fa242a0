"""A time that is spread over several fields: a date and a time of day, or year, month and day."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, timedelta

from antrail.eventlog.fields.columns import Layout, Sample, mostly
from antrail.eventlog.fields.doubts import are_times
from antrail.eventlog.fields.roles import EVENT_WORDS, leaf_name, plainly_says
from antrail.eventlog.formats.ids import canonical_id
from antrail.eventlog.values.faults import FaultError, question
from antrail.eventlog.values.scalars import text
from antrail.eventlog.values.spelled_times import full_year

DAY_ROLES = ("date", "year", "month", "day")
CLOCK_ROLES = ("time", "hour", "minute", "second")

# The ending of each part's name, and its values.
_PARTS = {
    "year": ("year|yr|yyyy|^y|jahr|année|a[nñ]n?o", r"(19|20)?[0-9]{2}"),
    "month": ("(?<!dayof)month|mon|mm|^mo?|monat|mois|m[eê]se?", r"0?[1-9]|1[0-2]|\D{3,9}"),
    "day": ("day|dd|^d|^tag|jour|d[ií]a|giorno", r"0?[1-9]|[12][0-9]|3[01]"),
    "hour": ("hour|^hr|^hh?|hourofday|timeofday|stunde|heure|hora", r"([01]?[0-9]|2[0-3])(:.+)?"),
    "minute": ("minute|^min", r"[0-5]?[0-9]"),
    "second": ("second|^sec|sekunde", r"[0-5]?[0-9](\.[0-9]+)?"),
}
_ENDING = re.compile(
    "(?:{})(?:name|num|number|no|ofmonth)?$".format(
        "|".join(f"(?P<{part}>{ending})" for part, (ending, _) in _PARTS.items())
    )
)
_OTHER_DATE = re.compile("birth|release|publi")
_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}")
_SMALL_NUMBER = re.compile(r"[0-9]{1,6}([.,][0-9]+)?")
_MIDNIGHT = re.compile(r"[ T]00:00:00[.0]*Z?$")
_DAY_NUMBER = re.compile(r"[34][0-9]{4}")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_DAY = re.compile(r"[0-9]{8}|[^:/ -]*[-/ ][^:]*|[0-9]+(\.[0-9]+){2}")


def part_named(name: str) -> tuple[str, str] | None:
    """The start of a name such as `order_month`, and the part of a time that it ends in."""
    name = leaf_name(name)
    match = name[-1:].isalpha() and _ENDING.search(name)
    if not match or _OTHER_DATE.search(name):
        return None
    return name[: match.start()], str(match.lastgroup)


class SplitTime:
    """Settles which of a layout's fields make up the time."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        # Parts belong together if their names start alike.
        self._groups: dict[str, dict[str, str]] = {}
        self._plain_names: list[str] = []
        if layout.columns.chosen.keys().isdisjoint({"time", *_PARTS}):
            used = layout.used
            self._find_fields([name for name in layout.names if name not in used])
        has_both = {"date", "time"} <= layout.roles.keys()
        self.needs_values = bool(self._groups or self._plain_names) or has_both

    def _find_fields(self, names: list[str]) -> None:
        is_documented = self._layout.is_documented
        for name in names:
            named = part_named(name)
            if named and (not is_documented or re.fullmatch(f"({EVENT_WORDS})?", named[0])):
                self._groups.setdefault(named[0], {}).setdefault(named[1], name)
        if is_documented and self._layout.roles.keys().isdisjoint({"time", "date"}):
            self._plain_names = [name for name in names if plainly_says(name, "time")]

    def layout(self, sample: Sample) -> Layout:
        """Raises FaultError if the parts do not give one time."""
        roles, twins = dict(self._layout.roles), dict(self._layout.twins)
        if "date" in roles and not self._is_beside_clock(sample):
            name, other_dates = roles.pop("date"), twins.pop("date", None)
            if "time" not in roles and "time" not in self._layout.columns.chosen:
                roles["time"] = name
                twins |= {"time": other_dates} if other_dates else {}
        moments = [n for n in self._plain_names if are_times(sample(n), "", any_epoch=True)]
        if moments:
            roles["time"], *others = moments
            twins |= {"time": others} if others else {}
        if "date" not in roles and self._groups:
            self._add_parts(roles, sample)
        return replace(self._layout, roles=roles, twins=twins)

    def _is_beside_clock(self, sample: Sample) -> bool:
        """A date is joined to a time of day, and yields to a full time."""
        layout = self._layout
        times = sample(layout.roles["time"]) if "time" in layout.roles else []
        if "time" not in layout.columns.chosen and mostly([*map(_SMALL_NUMBER.fullmatch, times)]):
            names = [layout.roles["date"], layout.roles["time"]]
            raise FaultError(layout.which("time", names))
        return mostly([*map(_CLOCK.match, times)])

    def _add_parts(self, roles: dict[str, str], sample: Sample) -> None:
        groups = [_fitting(group, sample) for group in self._groups.values()]
        times = sample(roles["time"]) if "time" in roles else []
        if "time" not in roles or mostly([*map(_CLOCK.match, times)]):
            dates = [group for group in groups if {"year", "month", "day"} <= group.keys()]
            parts = {part: name for group in groups for part, name in group.items()}
            if len(dates) == 1:
                roles |= dates[0]
            elif "month" in parts and parts.keys() & {"year", "day"}:
                raise self._ask_to_join(parts.values())
            return
        clock = next((group for group in groups if "hour" in group), None)
        if clock and times and all(_DAY.fullmatch(_MIDNIGHT.sub("", time)) for time in times):
            roles["date"] = roles.pop("time")
            roles |= {part: clock[part] for part in CLOCK_ROLES if part in clock}

    def _ask_to_join(self, names: Iterable[str]) -> FaultError:
        listed = ", ".join(self._layout.label(name)[:60] for name in names)
        return FaultError(
            question(
                f"The time seems to be split over {listed}, which do not give one day.",
                for_file="Join them into one column, such as 2024-01-31 09:05, or add"
                f" {self._layout.advice('time', None)} to keep the order of the rows.",
                for_sender="Send a `time`",
            )
        )


def is_split(layout: Layout) -> bool:
    return "date" in layout.roles or "year" in layout.roles


def day_text(parts: Mapping[str, object]) -> str | None:
    """The day from the values of those DAY_ROLES that a layout has. None if one is blank."""
    if "date" in parts:
        day = _MIDNIGHT.sub("", canonical_id(text(parts["date"]) or ""))
        if _DAY_NUMBER.fullmatch(day):
            return str(_SPREADSHEET_EPOCH + timedelta(int(day)))
        return day or None
    year, month, day = (_part(parts.get(role)) for role in DAY_ROLES[1:])
    if not (year and month and day):
        return None
    return f"{full_year(year) if year.isdecimal() and len(year) == 2 else year}-{month}-{day}"


def clock_text(parts: Mapping[str, object]) -> str | None:
    """The time of day from the values of those CLOCK_ROLES that a layout has."""
    if "time" in parts:
        return text(parts["time"])
    hour, minute, second = (_part(parts.get(role, 0)) for role in CLOCK_ROLES[1:])
    if not (hour and minute and second):
        return None
    return hour if ":" in hour else f"{hour}:{minute}:{second}"


def _part(value: object) -> str:
    digits, point, rest = canonical_id(text(value) or "").partition(".")
    return digits and digits.zfill(2) + point + rest


def _fitting(group: Mapping[str, str], sample: Sample) -> dict[str, str]:
    return {
        part: name
        for part, name in group.items()
        if mostly([re.fullmatch(_PARTS[part][1], canonical_id(t)) for t in sample(name)])
    }
