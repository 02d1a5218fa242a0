"""Takes the values of records whose layout is settled."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

from antrail.eventlog.fields.catalogue import (
    Entry,
    catalogue_layout,
    forgiven_roles,
    is_plain_entry,
)
from antrail.eventlog.fields.columns import Layout
from antrail.eventlog.fields.doubts import Doubts
from antrail.eventlog.fields.event_fields import ROLES, Fields, Record, null_is_blank
from antrail.eventlog.fields.meanings import Meanings, type_name
from antrail.eventlog.fields.split_times import (
    CLOCK_ROLES,
    DAY_ROLES,
    clock_text,
    day_text,
    is_split,
)
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.values.faults import UNREADABLE_EVENT, Fault, FaultError, fault_of
from antrail.eventlog.values.moments import are_one_moment
from antrail.eventlog.values.scalars import text

_NONES = repeat(None)


class Plan:
    """How to take the values of one layout."""

    def __init__(self, layout: Layout, meanings: Meanings) -> None:
        self._layout = layout
        self._meanings = meanings
        self._types = meanings.types
        self.doubts = Doubts(layout, meanings.types)
        self._blanks = [role for role in ROLES if null_is_blank(layout, role)]
        self._has_joint = bool(layout.twins) or is_split(layout)
        self._catalogue = catalogue = catalogue_layout(layout)
        self._has_joint_entry = not is_plain_entry(layout, catalogue)
        self._getters = _getters(layout, ROLES)
        if not catalogue.roles.keys().isdisjoint(Entry._fields):
            forgiven = forgiven_roles(catalogue)
            self._getters += [lambda _: forgiven, *_getters(catalogue, Entry._fields)]

    def take(self, records: Sequence[Record], doubt: Fault | None = None) -> list[Fields | Fault]:
        """`doubt` is the question that the records raise."""
        columns = [map(getter, records) if getter else _NONES for getter in self._getters]
        taken: list[Any] = list(
            map(Fields, repeat(self._layout, len(records)), *columns, strict=False)
        )
        is_plain = not (doubt or self._has_joint or self._has_joint_entry or self._blanks)
        for index, fields in enumerate(taken):
            if not is_plain or (type(fields.type) is not str and fields.type is not None):
                try:
                    self._complete(records[index], fields, doubt)
                except UNREADABLE_EVENT as error:
                    taken[index] = fault_of(error)
        return taken

    def _complete(self, record: Record, fields: Fields, doubt: Fault | None) -> None:
        if self._has_joint:
            self._take_joint(record, fields)
        for role in self._blanks:
            if getattr(fields, role) is None:
                setattr(fields, role, "")
        if type(fields.type) is not str:
            fields.type = type_name(fields.type)
        # No other field can change what an erasure or a catalogue entry is.
        if doubt and self._types.may_interact(fields.type):
            raise FaultError(doubt)
        if self._has_joint_entry and self._types.kind_of(fields.type) is Kind.ITEM:
            for role in ("item", *Entry._fields):
                setattr(fields, role, self._catalogue.value(record, role))

    def _take_joint(self, record: Record, fields: Fields) -> None:
        """The values that come from several fields."""
        layout = self._layout
        for role, twins in layout.twins.items():
            values = [record[name] for name in (layout.roles[role], *twins)]
            if role == "type":
                fields.type = self._meanings.type_among(values, layout)
            elif role == "items" and any(map(text, values[1:])):
                raise FaultError(layout.which(role))  # The name tells what the list means.
            elif role in ROLES and self._must_agree(role, values, fields):
                setattr(fields, role, layout.value(record, role))
        if is_split(layout):
            day = day_text(_values(record, layout, DAY_ROLES))
            clock = clock_text(_values(record, layout, CLOCK_ROLES))
            fields.time = day and clock and f"{day} {clock}"

    def _must_agree(self, role: str, values: list[Any], fields: Fields) -> bool:
        """Twins may differ where the event has no use for them, or only in their spelling."""
        if role == "value":
            return self._meanings.may_rate(type_name(fields.type))
        if role == "anonymous":
            return text(fields.user) is None
        return role != "time" or not are_one_moment(values)


def _getters(layout: Layout, roles: Iterable[str]) -> list[Callable[[Record], Any] | None]:
    return [itemgetter(layout.roles[role]) if role in layout.roles else None for role in roles]


def _values(record: Record, layout: Layout, roles: Iterable[str]) -> dict[str, Any]:
    return {role: layout.value(record, role) for role in roles if role in layout.roles}
