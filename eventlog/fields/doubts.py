"""Questions about fields whose names and values allow two readings."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from antrail.eventlog.fields.columns import Layout, Sample, mostly
from antrail.eventlog.fields.roles import leaf_name, plainly_says
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.event_types import EventTypes
from antrail.eventlog.values.faults import Fault, question
from antrail.eventlog.values.scalars import Sign, flag, is_flag, quantity
from antrail.eventlog.values.spelled_times import is_spelled_date

_SMALL_NUMBER = re.compile(r"-?[0-9]{1,6}([.,][0-9]+)?")
_DATE = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{2,4}([ T].*)?")
_EPOCH = re.compile(r"1[0-9]{9}([0-9]{3}){0,3}(\.[0-9]+)?")
_COMPACT_DATE = re.compile(r"(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]([T _]?[0-9:]{4,8}Z?|\.0)?")
_DAY_NUMBER = re.compile(r"[34][0-9]{4}([.,][0-9]+)?")
_WORD = re.compile(r"""[^\s|,;\[\]{}'"]+""")
_ODD_DATE = re.compile(r"[0-9]{6,8}")
# Every time is a number, or has one of these marks within its first word.
_TIME_START = re.compile(r"[0-9]{5}|[0-9]{1,4}[-/., ]|[A-Za-z]{3,9}[-/., ]+[0-9A-Za-z]+[-/., ]")

_TIME_NAME = re.compile(
    r"time|date|stamp|epoch|when|zeit|datum|fecha|heure|(ts|at|ed|edon|dt|day|utc|ms)$|^t$"
)
_DATE_NAME = re.compile(r"date|stamp|when|ed(at|on)$")
_ID_NAME = re.compile(r"(id|no|number|code)$")
_TYPE_NAME = re.compile(r"activity|action|event|type|kind|verb|operation")
_AMOUNT_NAMES = {
    "value": re.compile(r"(rating|stars|(review|user|my)score)(value|given)?$|^(rate|grade|vote)$"),
    "quantity": re.compile(r"quantity|qty|^units(sold)?$"),
}
_TOTAL_NAME = re.compile(r"avg|average|mean|total|num|count|stock")
_OUTCOME = re.compile(
    "click|like|love|purchas|bought|buy|conver[ts]|watch|viewed|played|listened|engage|interact"
    "|accept|recommend|favou?rite|thumb|voted|selected|chosen|opened|tapped|booked|installed|cart"
    "|positive|relevan|reward|outcome|respon[sd]|feedback|success|label"
    "|^(is|was|has|did)?(y|target|read|view|play|ordered|saved|shared)$"
)
_NO_OUTCOME = re.compile("(dis|un)like|(id|count|number|position|rank|order)$")
_MEANINGS = {
    "clicked": "flag, 1 for a like and 0 for an impression",
    "value": "rating",
    "items": "list of shown items",
}


class Doubt(NamedTuple):
    """The field `name` could have `role` if its sample passes `test`."""

    name: str
    role: str
    test: Callable[[list[str]], bool]


class Doubts:
    """What to ask about the events that have one layout."""

    def __init__(self, layout: Layout, types: EventTypes) -> None:
        self._layout = layout
        self._types = types
        roles, chosen = layout.roles.keys(), layout.columns.chosen.keys()
        self._is_mapped = "user" in chosen and bool(chosen & {"item", "items"})
        wanted = {"type"} | (set() if roles & {"date", "year"} else {"time"})
        if "value" not in roles:
            wanted |= {"clicked", "quantity"}
        if roles.isdisjoint({"type", "clicked", "items"}):
            wanted.add("value")
        self._open_roles = sorted(wanted - roles - chosen)
        self._recognised = {r: leaf_name(n) for r, n in layout.roles.items() if r not in chosen}
        self._checks = list(self._checks_of_recognised())
        self._seen = layout.used
        self._doubts: dict[str, list[Doubt]] = {}

    @property
    def has_checks(self) -> bool:
        return bool(self._checks)

    def about(self, names: Sequence[str]) -> list[Doubt]:
        """A field under an unfamiliar name must not be passed over if it changes the meaning."""
        for name in set(names) - self._seen:
            tests = [(role, self._test(role, leaf_name(name))) for role in self._open_roles]
            if doubts := [Doubt(name, role, test) for role, test in tests if test]:
                self._doubts[name] = doubts
            self._seen.add(name)
        if not self._doubts:
            return []
        return [doubt for name in names if name in self._doubts for doubt in self._doubts[name]]

    def ask(self, doubts: Sequence[Doubt], sample: Sample, *, is_alone: bool) -> Fault | None:
        """The first question that the values raise, about a recognised field or one of `doubts`.
        The sample of an event that `is_alone` is all there is, while a table's goes on."""
        for check in self._checks:
            if fault := check(sample):
                return fault
        is_known = is_alone and self._layout.is_documented
        for name, role, test in doubts:
            is_doubtful = (values := sample(name)) and test(values)
            if is_doubtful and not (is_known and self._changes_nothing(role, values[0], sample)):
                return self._could_be(name, role)
        return None

    def _changes_nothing(self, role: str, value: str, sample: Sample) -> bool:
        """Whether the event is of the same kind with this value in the role as without."""
        if role == "type":
            return self._types.kind_of(value) is Kind.LIKE
        if role != "clicked":
            return role == "quantity" and quantity(value) is Sign.POSITIVE
        name = "".join(sample(self._layout.roles["type"])) if "type" in self._layout.roles else ""
        if flag(value) is Sign.POSITIVE:
            return self._types.kind_of(name) is not Kind.IMPRESSION
        # A click that led to no purchase is still a click.
        return self._types.plain_name(name) not in ("", "like")

    def _test(self, role: str, name: str) -> Callable[[list[str]], bool] | None:
        # A column with no name, such as a data frame's index, can only be judged by its values.
        if self._layout.is_documented and name and not plainly_says(name, role):
            return None
        if role == "time":
            # Whoever has to name the user and the item has a header in words unknown here.
            return lambda values: are_times(values, name, any_epoch=self._is_mapped)
        if role == "type":
            return lambda values: self._are_types(values, name)
        if role == "clicked":
            return _are_flags if _OUTCOME.search(name) and not _NO_OUTCOME.search(name) else None
        is_amount = _AMOUNT_NAMES[role].search(name) and not _TOTAL_NAME.search(name)
        return _are_amounts if is_amount else None

    def _are_types(self, values: list[str], name: str) -> bool:
        if not any(map(self._types.resolve, values)):
            return False
        known = [*map(self._types.resolve, values)]
        if self._is_mapped and all(each and each.kind is Kind.LIKE for each in known):
            return False
        return mostly(known[:9]) or not name or bool(_TYPE_NAME.search(name))

    def _checks_of_recognised(self) -> Iterator[Callable[[Sample], Fault | None]]:
        """Some usual names have a second meaning."""
        names = self._recognised
        if "date" in names.get("time", ""):
            yield self._check_date
        if "item" not in self._layout.roles:
            return
        if names.get("clicked") == "label":
            yield self._check_label
        # Beside a flag, a score tends to be a ranker's.
        if "clicked" in self._layout.roles and names.get("value") == "score":
            yield lambda _: self._could_be(self._layout.roles["value"], "value")
        # An item's id would pass for a yes.
        if re.search("item|ids$", names.get("clicked", "")):
            yield lambda _: self._could_be(self._layout.roles["clicked"], "clicked")
        if "items" in names:
            yield self._check_counts

    def _check_date(self, sample: Sample) -> Fault | None:
        name = self._layout.roles["time"]
        dates = sample(name)
        if not mostly([_ODD_DATE.fullmatch(t) and not _COMPACT_DATE.fullmatch(t) for t in dates]):
            return None
        return question(
            f"The date {dates[0]} is not written as 20240131 or 2024-01-31 is.",
            for_file=f"Rewrite the column, or add {self._layout.advice('time', name)} if it counts"
            " seconds.",
            for_sender="Rewrite it, or name it `time` if it counts seconds",
        )

    def _check_label(self, sample: Sample) -> Fault | None:
        name = self._layout.roles["clicked"]
        labels = sample(name)
        if not labels or any(map(is_flag, labels)):
            return None
        return question(
            f"{name[:60]!r} does not hold clicks as 0 or 1.",
            for_file=f"Add {self._layout.advice('clicked', None)} to leave it out.",
            for_sender="Rename it or leave it out",
        )

    def _check_counts(self, sample: Sample) -> Fault | None:
        """In a report, `impressions` is a count and no list of items."""
        name = self._layout.roles["items"]
        values = sample(name)
        are_plain = all(t.removesuffix(".0").isdecimal() or is_flag(t) for t in values)
        are_counts = values and are_plain and values != sample(self._layout.roles["item"])
        return self._could_be(name, "items") if are_counts else None

    def _could_be(self, name: str, role: str) -> Fault:
        layout = self._layout
        shown = repr(name.strip()[:60]) if name.strip() else f"Column {layout.label(name)}"
        return question(
            f"{shown} could be the event's {_MEANINGS.get(role, role)}.",
            for_file=f"Add {layout.advice(role, name)} if it is, or"
            f" {layout.advice(role, None)} if not.",
            for_sender=f"Name it `{role}` if it is, and rename it or leave it out if not"
            if role not in ("time", "type")
            else f"Send a `{role}`",
        )


def has_label(layout: Layout) -> bool:
    return layout.is_documented and leaf_name(layout.roles.get("clicked", "")) == "label"


def without_caption(layout: Layout, sample: Sample) -> Layout:
    """Beside the format's own names, a `label` that holds no flags or listed items is a caption."""
    if not has_label(layout) or "clicked" in layout.columns.chosen:
        return layout
    roles = dict(layout.roles)
    listed = set(_WORD.findall(" ".join(sample(roles["items"])))) if "items" in roles else set()
    for words in map(_WORD.findall, sample(roles.pop("clicked"))):
        if words and (all(map(is_flag, words)) or listed.issuperset(words)):
            return layout
    twins = {role: names for role, names in layout.twins.items() if role != "clicked"}
    return replace(layout, roles=roles, twins=twins)


def are_times(values: list[str], name: str, *, any_epoch: bool) -> bool:
    """`name` is the plain name of their field, and blank if it has none."""
    if len(values) == 1:
        return _is_time(values[0], name, any_epoch)
    return mostly([_is_time(value, name, any_epoch) for value in values[:9]])


def _is_time(text: str, name: str, any_epoch: bool) -> bool:
    if not _TIME_START.match(text):
        return False
    if _EPOCH.fullmatch(text) and (
        _TIME_NAME.search(name) or (any_epoch and not _ID_NAME.search(name))
    ):
        return True
    return bool(
        _DATE.fullmatch(text)
        or (_COMPACT_DATE.fullmatch(text) and not _ID_NAME.search(name))
        or (_DAY_NUMBER.fullmatch(text) and _DATE_NAME.search(name))
        or (not text.isdecimal() and is_spelled_date(text[:60]))
    )


def _are_flags(values: list[str]) -> bool:
    return all(map(is_flag, values))


def _are_amounts(values: list[str]) -> bool:
    return mostly([*map(_SMALL_NUMBER.fullmatch, values)])
