"""Takes a record's values by role. What its names mean is worked out once for each set of names."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar

import msgspec

from antrail.eventlog.batch import Kind
from antrail.eventlog.event_types import EventTypes
from antrail.eventlog.events import Id
from antrail.eventlog.fields.catalogue import Entry, catalogue_layout, read_entry
from antrail.eventlog.fields.columns import Columns, Layout, Sample, is_nameable
from antrail.eventlog.fields.doubts import Doubt, Doubts
from antrail.eventlog.fields.faults import (
    UNREADABLE_EVENT,
    Fault,
    FaultError,
    fault_of,
    plain_fault,
)
from antrail.eventlog.fields.meanings import Meanings, type_name
from antrail.eventlog.fields.nesting import flatten, is_container
from antrail.eventlog.fields.roles import CATALOGUE_ROLES, EVENT_ROLES
from antrail.eventlog.fields.split_times import (
    CLOCK_ROLES,
    DAY_ROLES,
    SplitTime,
    clock_text,
    day_text,
    is_split,
    part_named,
)
from antrail.eventlog.fields.values import text

Record = Mapping[str, Any]

SAMPLE_ROWS = 30
MAX_FIELDS = 10_000

_ROLES = (
    "user",
    "item",
    "items",
    "type",
    "time",
    "id",
    "value",
    "anonymous",
    "clicked",
    "quantity",
)
# Senders choose the names, so what is remembered of them is limited, to about this many bytes.
_MEMORY = 16 << 20
_BYTES_A_NAME = 200
_BYTES_A_CORE = 4000
_MAX_PLANS = 4
_TOO_WIDE = plain_fault(f"it has over {MAX_FIELDS} fields")


class Usual(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """An event that has only these fields, which JSON decodes to directly."""

    user: Id | None = None
    item: Id | None = None
    items: list[Id] | None = None
    type: str | None = None
    time: int | float | str | None = None
    id: Id | None = None
    value: float | None = None

    anonymous: ClassVar[None] = None
    clicked: ClassVar[None] = None
    quantity: ClassVar[None] = None
    entry: ClassVar[None] = None
    layout: ClassVar[Layout] = Columns(EVENT_ROLES).match(_ROLES[:7])


class Fields(msgspec.Struct, gc=False):
    """Any event's values by role. None is a role that it lacks, and "" one that it left blank."""

    layout: Layout
    user: Any
    item: Any
    items: Any
    type: Any
    time: Any
    id: Any
    value: Any
    anonymous: Any
    clicked: Any
    quantity: Any
    entry: Entry | None = None


EventFields = Usual | Fields


def null_is_blank(layout: Layout, role: str) -> bool:
    """A null rating or flag says that it is missing. Null in the format's own `value` does not,
    since programs write every field of the format, whatever the event."""
    if role == "items":
        return role in layout.roles and "item" not in layout.roles
    return role in ("value", "clicked") and layout.roles.get(role, "value") != "value"


class _Plan:
    """How to take the values of one layout."""

    def __init__(self, layout: Layout, types: EventTypes) -> None:
        self.layout = layout
        self.keys: list[Any] = [layout.roles.get(role) for role in _ROLES]
        self.doubts = Doubts(layout, types)
        self.blanks = [role for role in _ROLES if null_is_blank(layout, role)]
        self.is_intricate = bool(layout.twins) or is_split(layout)
        self.has_entry = "type" in layout.roles and any(
            CATALOGUE_ROLES.tiers(name).keys() - {"item"} for name in layout.names
        )

    @cached_property
    def catalogue(self) -> Layout:
        return catalogue_layout(self.layout)


class _Core:
    """The names of a shape that may have roles. Many shapes differ only in the others."""

    def __init__(self, layout: Layout, types: EventTypes) -> None:
        self.names = layout.names
        self._split = SplitTime(layout)
        self._types = types
        self._plans: dict[tuple[tuple[str, str], ...], _Plan] = {}
        self.fixed = None if self._split.needs_values else self.plan(lambda _: [])

    def plan(self, sample: Sample) -> _Plan:
        layout = self._split.layout(sample)
        if (key := tuple(layout.roles.items())) not in self._plans:
            if len(self._plans) >= _MAX_PLANS:
                return _Plan(layout, self._types)
            self._plans[key] = _Plan(layout, self._types)
        return self._plans[key]


class _Shape:
    def __init__(self, names: Sequence[str], core: _Core, *, has_containers: bool) -> None:
        self.names = names
        self.core_names = core.names
        self._core = core
        self._doubts: dict[_Plan, list[Doubt]] = {}
        self.has_containers = has_containers
        # The plan, if it needs no look at the values.
        self.sure = core.fixed
        if core.fixed and (core.fixed.doubts.has_checks or self._doubts_of(core.fixed)):
            self.sure = None

    def settle(self, records: Sequence[Record]) -> tuple[_Plan, Fault | None]:
        """The plan for these records, and the question that they raise."""
        sample = partial(_sample, records)
        plan = self._core.fixed or self._core.plan(sample)
        return plan, plan.doubts.ask(self._doubts_of(plan), sample)

    def _doubts_of(self, plan: _Plan) -> list[Doubt]:
        if (doubts := self._doubts.get(plan)) is None:
            doubts = plan.doubts.about(self.names)
            if len(self._doubts) < _MAX_PLANS:
                self._doubts[plan] = doubts
        return doubts


class _Memory:
    """It is replaced whole once it is full, so that no thread sees half of it."""

    def __init__(self) -> None:
        self.size = 0
        self.shapes: dict[tuple[str, ...], _Shape] = {}
        self.cores: dict[tuple[str, ...], _Core] = {}
        self.names: set[str] = set()
        self.with_roles: set[str] = set()
        self.containers: set[str] = set()


class Shapes:
    """Thread-safe."""

    def __init__(self, meanings: Meanings) -> None:
        self._types = meanings.types
        self._columns = meanings.columns
        self._meanings = meanings
        self._memory = _Memory()

    def fields(self, record: Record) -> Fields | Fault:
        """The record is judged by itself."""
        try:
            if len(record) > MAX_FIELDS:
                return _TOO_WIDE
            shape = self._shape(record)
            if shape.has_containers or dict in map(type, map(record.get, shape.core_names)):
                record = flatten(record, self._columns)
                if len(record) > MAX_FIELDS:
                    return _TOO_WIDE
                shape = self._shape(record)
            if shape.sure:
                return self._take(record, shape.sure, None)
            return self._take(record, *shape.settle([record]))
        except UNREADABLE_EVENT as error:
            return fault_of(error)

    def fields_of_file(self, records: Sequence[Record]) -> tuple[list[Fields | Fault], list[str]]:
        """Those that have the same names are judged together, as a table's rows are. Also returns
        all the names."""
        flat, groups = list(records), defaultdict(list)
        for index, record in enumerate(records):
            shape = self._shape(record)
            if shape.has_containers or dict in map(type, map(record.get, shape.core_names)):
                flat[index] = flatten(record, self._columns)
                shape = self._shape(flat[index])
            groups[shape].append(index)
        found: list[Any] = [None] * len(flat)
        for shape, indices in groups.items():
            plan, doubt = shape.settle([flat[index] for index in indices[:SAMPLE_ROWS]])
            for index in indices:
                try:
                    found[index] = self._take(flat[index], plan, doubt)
                except UNREADABLE_EVENT as error:
                    found[index] = fault_of(error)
        return found, list(dict.fromkeys(name for shape in groups for name in shape.names))

    def _shape(self, record: Record) -> _Shape:
        return self._memory.shapes.get(names := tuple(record)) or self._learn(names)

    def _take(self, record: Record, plan: _Plan, doubt: Fault | None) -> Fields:
        fields = Fields(plan.layout, *map(record.get, plan.keys))
        if plan.is_intricate:
            self._take_intricate(record, plan.layout, fields)
        for role in plan.blanks:
            if getattr(fields, role) is None:
                setattr(fields, role, "")
        if fields.items == "" and fields.item:
            fields.items = None  # It is the same event, and can now be read by columns.
        if type(fields.type) is not str and fields.type is not None:
            fields.type = type_name(fields.type)
        # No other field can change what an erasure or a catalogue entry is.
        if doubt and self._types.may_interact(fields.type):
            raise FaultError(doubt)
        if plan.has_entry and self._types.kind_of(fields.type) is Kind.ITEM:
            fields.entry = read_entry(record, plan.catalogue)
        return fields

    def _take_intricate(self, record: Record, layout: Layout, fields: Fields) -> None:
        for role, twins in layout.twins.items():
            if role == "type":
                values = [record[name] for name in (layout.roles[role], *twins)]
                fields.type = self._meanings.type_among(values, layout)
            elif role == "items" and any(text(record[twin]) for twin in twins):
                raise FaultError(layout.which(role))  # The name tells what the list means.
            elif role in _ROLES and (
                role != "value" or self._meanings.may_rate(type_name(fields.type))
            ):
                setattr(fields, role, layout.value(record, role))
        if is_split(layout):
            day = day_text(_values(record, layout, DAY_ROLES))
            clock = clock_text(_values(record, layout, CLOCK_ROLES))
            fields.time = day and clock and f"{day} {clock}"

    def _learn(self, names: tuple[str, ...]) -> _Shape:
        memory = self._memory
        if memory.size > _MEMORY:
            memory = self._memory = _Memory()
        memory.size += sum(map(len, names)) + _BYTES_A_NAME * len(names)
        for name in set(names) - memory.names:
            if EVENT_ROLES.tiers(name) or CATALOGUE_ROLES.tiers(name) or part_named(name):
                memory.with_roles.add(name)
            if is_container(name, self._columns):
                memory.containers.add(name)
            memory.names.add(name)
        key = tuple(sorted(memory.with_roles.intersection(names)))
        # A position, in `--columns` or in advice on it, counts all the names.
        if self._columns.chosen or not all(map(is_nameable, key)):
            key = names
        if (core := memory.cores.get(key)) is None:
            memory.size += _BYTES_A_CORE
            core = memory.cores[key] = _Core(self._columns.match(key), self._types)
        shape = _Shape(names, core, has_containers=not memory.containers.isdisjoint(names))
        memory.shapes[names] = shape
        return shape


def _values(record: Record, layout: Layout, roles: Iterable[str]) -> dict[str, Any]:
    return {role: layout.value(record, role) for role in roles if role in layout.roles}


def _sample(records: Sequence[Record], name: str) -> list[str]:
    spellings = []
    for record in records:
        if (value := record[name]) is not None:
            # No question is about what a list or an object holds.
            spelling = "[]" if isinstance(value, (list, dict)) else str(value).strip()
            if spelling:
                spellings.append(spelling)
    return spellings
