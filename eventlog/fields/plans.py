"""Takes the values of a record whose layout is settled."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from antrail.eventlog.batch import Kind
from antrail.eventlog.fields.catalogue import catalogue_layout, read_entry
from antrail.eventlog.fields.columns import Layout
from antrail.eventlog.fields.doubts import Doubts
from antrail.eventlog.fields.event_fields import ROLES, Fields, Record, null_is_blank
from antrail.eventlog.fields.faults import Fault, FaultError
from antrail.eventlog.fields.meanings import Meanings, type_name
from antrail.eventlog.fields.moments import are_one_moment
from antrail.eventlog.fields.roles import CATALOGUE_ROLES
from antrail.eventlog.fields.split_times import (
    CLOCK_ROLES,
    DAY_ROLES,
    clock_text,
    day_text,
    is_split,
)
from antrail.eventlog.fields.values import text


class Plan:
    """How to take the values of one layout."""

    def __init__(self, layout: Layout, meanings: Meanings) -> None:
        self._layout = layout
        self._meanings = meanings
        self._types = meanings.types
        self._keys: list[Any] = [layout.roles.get(role) for role in ROLES]
        self.doubts = Doubts(layout, meanings.types)
        self._blanks = [role for role in ROLES if null_is_blank(layout, role)]
        self._has_joint = bool(layout.twins) or is_split(layout)
        self._has_entry = "type" in layout.roles and any(
            CATALOGUE_ROLES.tiers(name).keys() - {"item"} for name in layout.names
        )

    @cached_property
    def _catalogue(self) -> Layout:
        return catalogue_layout(self._layout)

    def take(self, record: Record, doubt: Fault | None = None) -> Fields:
        """`doubt` is the question that the record raises. Raises FaultError."""
        fields = Fields(self._layout, *map(record.get, self._keys))
        if self._has_joint:
            self._take_joint(record, fields)
        for role in self._blanks:
            if getattr(fields, role) is None:
                setattr(fields, role, "")
        if fields.items == "" and fields.item:
            fields.items = None  # It is the same event, and can now be read by columns.
        if type(fields.type) is not str and fields.type is not None:
            fields.type = type_name(fields.type)
        # No other field can change what an erasure or a catalogue entry is.
        if doubt and self._types.may_interact(fields.type):
            raise FaultError(doubt)
        if self._has_entry and self._types.kind_of(fields.type) is Kind.ITEM:
            fields.entry = read_entry(record, self._catalogue)
        return fields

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


def _values(record: Record, layout: Layout, roles: Iterable[str]) -> dict[str, Any]:
    return {role: layout.value(record, role) for role in roles if role in layout.roles}
