"""A record's shape is its field names. What a shape means is worked out once, and remembered."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any

from antrail.eventlog.fields.columns import Layout, Sample, is_nameable
from antrail.eventlog.fields.doubts import Doubt, has_label, without_caption
from antrail.eventlog.fields.event_fields import Fields, Record
from antrail.eventlog.fields.meanings import Meanings
from antrail.eventlog.fields.nesting import flatten, is_container
from antrail.eventlog.fields.plans import Plan
from antrail.eventlog.fields.roles import CATALOGUE_ROLES, EVENT_ROLES, plainly_says
from antrail.eventlog.fields.split_times import SplitTime, part_named
from antrail.eventlog.values.faults import (
    UNREADABLE_EVENT,
    Fault,
    fault_of,
    plain_fault,
)
from antrail.eventlog.values.scalars import as_text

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
        # The first name is there twice, since one name alone would give no tuple.
        names = layout.names
        self.values: Callable[[Record], Any] = itemgetter(*names, names[0]) if names else tuple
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
        self._names = names
        self._core = core
        self._doubts: dict[Plan, list[Doubt]] = {}
        self._has_containers = has_containers
        # The plan, if it needs no look at the values.
        self._sure = core.fixed
        if core.fixed and (core.fixed.doubts.has_checks or self._doubts_of(core.fixed)):
            self._sure = None

    def is_nested(self, records: Sequence[Record]) -> bool:
        """Whether any of the records may have fields within fields."""
        values = chain.from_iterable(map(self._core.values, records))
        return self._has_containers or dict in set(map(type, values))

    def fields(self, records: Sequence[Record], *, together: bool) -> list[Fields | Fault]:
        if self._sure:
            return self._sure.take(records)
        if together:
            return self._judged(records)
        return [fields for record in records for fields in self._judged([record])]

    def _judged(self, records: Sequence[Record]) -> list[Fields | Fault]:
        sample = partial(_sample, records[:SAMPLE_ROWS])
        try:
            plan = self._core.fixed or self._core.plan(sample)
            doubt = plan.doubts.ask(self._doubts_of(plan), sample, is_alone=len(records) == 1)
        except UNREADABLE_EVENT as error:
            return [fault_of(error)] * len(records)
        return plan.take(records, doubt)

    def _doubts_of(self, plan: Plan) -> list[Doubt]:
        if (doubts := self._doubts.get(plan)) is None:
            doubts = plan.doubts.about(self._names)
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

    def fields(self, records: Sequence[Record]) -> list[Fields | Fault]:
        """Each record is judged by itself."""
        return self._read(records, {}, together=False)

    def fields_of_file(self, records: Sequence[Record]) -> tuple[list[Fields | Fault], list[str]]:
        """Those that have the same names are judged together, as a table's rows are. Also returns
        all the names."""
        seen: dict[str, None] = {}
        return self._read(records, seen, together=True), list(seen)

    def _read(
        self,
        records: Sequence[Record],
        seen: dict[str, None],
        *,
        together: bool,
        is_flat: bool = False,
    ) -> list[Fields | Fault]:
        found: list[Any] = [None] * len(records)
        nested: list[int] = []
        for names, indices, some in _by_names(records):
            fields: list[Fields | Fault] = [_TOO_WIDE] * len(some)
            if together or len(names) <= MAX_FIELDS:
                shape = self._memory.shapes.get(names) or self._learn(names)
                if not is_flat and shape.is_nested(some):
                    nested += indices
                    continue
                fields = shape.fields(some, together=together)
                seen |= dict.fromkeys(names) if together else {}
            if some is records:
                return fields
            for index, each in zip(indices, fields, strict=True):
                found[index] = each
        flat = {}
        for index in sorted(nested):
            try:
                flat[index] = flatten(records[index], self._columns)
            except UNREADABLE_EVENT as error:
                found[index] = fault_of(error)
        if flat:
            fields = self._read(list(flat.values()), seen, together=together, is_flat=True)
            for index, each in zip(flat, fields, strict=True):
                found[index] = each
        return found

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


def _by_names(
    records: Sequence[Record],
) -> Iterator[tuple[tuple[str, ...], Sequence[int], Sequence[Record]]]:
    """Each shape's names, and the positions and the records that have it."""
    shapes = list(map(tuple, records))
    if shapes and shapes.count(shapes[0]) == len(shapes):
        yield shapes[0], range(len(records)), records
        return
    groups = defaultdict(list)
    for index, names in enumerate(shapes):
        groups[names].append(index)
    for names, indices in groups.items():
        yield names, indices, [records[index] for index in indices]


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
