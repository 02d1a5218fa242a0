"""A record's shape is its field names. What a shape means is worked out once, and remembered."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from antrail.eventlog.fields.columns import Layout, Sample, is_nameable
from antrail.eventlog.fields.doubts import Doubt, has_label, without_caption
from antrail.eventlog.fields.event_fields import Fields, Record
from antrail.eventlog.fields.faults import (
    UNREADABLE_EVENT,
    Fault,
    fault_of,
    plain_fault,
)
from antrail.eventlog.fields.meanings import Meanings
from antrail.eventlog.fields.nesting import flatten, is_container
from antrail.eventlog.fields.plans import Plan
from antrail.eventlog.fields.roles import CATALOGUE_ROLES, EVENT_ROLES, plainly_says
from antrail.eventlog.fields.split_times import SplitTime, part_named
from antrail.eventlog.fields.values import as_text

SAMPLE_ROWS = 30
MAX_FIELDS = 10_000

# Senders choose the names, so what is remembered of them is limited, to about this many bytes.
_MEMORY = 16 << 20
_BYTES_A_NAME = 200
_BYTES_A_CORE = 4000
_MAX_PLANS = 4
_TOO_WIDE = plain_fault(f"it has over {MAX_FIELDS} fields")


class _Core:
    """The names of a shape that may have roles. Many shapes differ only in the others."""

    def __init__(self, layout: Layout, meanings: Meanings) -> None:
        self.names = layout.names
        self._split = SplitTime(layout)
        self._meanings = meanings
        self._plans: dict[tuple[object, ...], Plan] = {}
        needs_values = self._split.needs_values or has_label(layout)
        self.fixed = None if needs_values else self.plan(lambda _: [])

    def plan(self, sample: Sample) -> Plan:
        layout = without_caption(self._split.layout(sample), sample)
        key = (*layout.roles.items(), *layout.twins.get("time", ()))
        if key not in self._plans:
            if len(self._plans) >= _MAX_PLANS:
                return Plan(layout, self._meanings)
            self._plans[key] = Plan(layout, self._meanings)
        return self._plans[key]


class _Shape:
    def __init__(self, names: Sequence[str], core: _Core, *, has_containers: bool) -> None:
        self.names = names
        self.core_names = core.names
        self._core = core
        self._doubts: dict[Plan, list[Doubt]] = {}
        self.has_containers = has_containers
        # The plan, if it needs no look at the values.
        self.sure = core.fixed
        if core.fixed and (core.fixed.doubts.has_checks or self._doubts_of(core.fixed)):
            self.sure = None

    def settle(self, records: Sequence[Record]) -> tuple[Plan, Fault | None]:
        """The plan for these records, and the question that they raise."""
        sample = partial(_sample, records)
        plan = self._core.fixed or self._core.plan(sample)
        return plan, plan.doubts.ask(self._doubts_of(plan), sample, is_alone=len(records) == 1)

    def _doubts_of(self, plan: Plan) -> list[Doubt]:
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
        self.by_position: set[str] = set()


class Shapes:
    """Thread-safe."""

    def __init__(self, meanings: Meanings) -> None:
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
                return shape.sure.take(record)
            plan, doubt = shape.settle([record])
            return plan.take(record, doubt)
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
                    found[index] = plan.take(flat[index], doubt)
                except UNREADABLE_EVENT as error:
                    found[index] = fault_of(error)
        return found, list(dict.fromkeys(name for shape in groups for name in shape.names))

    def _shape(self, record: Record) -> _Shape:
        return self._memory.shapes.get(names := tuple(record)) or self._learn(names)

    def _learn(self, names: tuple[str, ...]) -> _Shape:
        memory = self._memory
        if memory.size > _MEMORY:
            memory = self._memory = _Memory()
        memory.size += sum(map(len, names)) + _BYTES_A_NAME * len(names)
        for name in set(names) - memory.names:
            if may_have_role(name):
                memory.with_roles.add(name)
            if is_container(name, self._columns):
                memory.containers.add(name)
            if not is_nameable(name):
                memory.by_position.add(name)
            memory.names.add(name)
        key = tuple(sorted(memory.with_roles.intersection(names)))
        # A position, in `--columns` or in advice on it, counts all the names.
        if self._columns.chosen or not memory.by_position.isdisjoint(names):
            key = names
        if (core := memory.cores.get(key)) is None:
            memory.size += _BYTES_A_CORE
            core = memory.cores[key] = _Core(self._columns.match(key), self._meanings)
        shape = _Shape(names, core, has_containers=not memory.containers.isdisjoint(names))
        memory.shapes[names] = shape
        return shape


def may_have_role(name: str) -> bool:
    is_usual = EVENT_ROLES.tiers(name) or CATALOGUE_ROLES.tiers(name)
    return bool(is_usual or part_named(name) or plainly_says(name, "time"))


def _sample(records: Sequence[Record], name: str) -> list[str]:
    return [spelling for record in records if (spelling := _outline(record[name]).strip())]


def _outline(value: Any) -> str:
    """No question is about what an object, or a list within a list, holds."""
    if isinstance(value, list):
        return as_text([entry for entry in value if not isinstance(entry, list | dict)])
    return "{}" if isinstance(value, dict) else as_text(value)
