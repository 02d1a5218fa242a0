"""Many events to one batch. The usual ones are read by columns, and the others one by one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from antrail.eventlog.fields.catalogue import Entry
from antrail.eventlog.fields.content import ContentReader
from antrail.eventlog.fields.event_fields import EventFields, Fields, Usual
from antrail.eventlog.fields.interactions import UNDECIDED, EntryColumns, read_interactions
from antrail.eventlog.fields.meanings import Meanings
from antrail.eventlog.fields.rows import ROW_COLUMNS, Row, event_rows, id_suffix
from antrail.eventlog.formats.batch import Array, event_batch, filled
from antrail.eventlog.values.faults import (
    FUTURE_TIME,
    UNREADABLE_EVENT,
    Fault,
    FaultError,
    fault_of,
)
from antrail.eventlog.values.moments import read_time, regular_times
from antrail.eventlog.values.pages import PageStyle
from antrail.eventlog.values.spelled_times import DayOrder

# From this many events on, working by columns is the faster way.
MANY = 100

_NO_EVENT = Usual()
_NO_ENTRY = Entry()
_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


class Clock(NamedTuple):
    """An event with no time takes its entry in `defaults`, and none may be after `latest`."""

    defaults: Sequence[int | None]
    latest: int
    order: DayOrder | None = None

    def time_of(self, index: int, value: Any) -> int | None:
        time = None if value is None else read_time(value, self.order)
        time = self.defaults[index] if time is None else time
        if time is not None and time > self.latest:
            raise FaultError(FUTURE_TIME)
        return time


class Converted(NamedTuple):
    """`origins` has the index of each row's event, and `faults` those of events without rows."""

    batch: pa.RecordBatch
    origins: Array
    faults: dict[int, Fault]


class BatchMaker(NamedTuple):
    """Without a `clock` the times stay null, for a caller that reads them as a column.

    `content` and `style` are as for `event_rows`. `admit` is shown the rows of each event that has
    a list, with its index, and may raise FaultError.
    """

    meanings: Meanings
    content: ContentReader
    clock: Clock | None = None
    style: PageStyle | None = None
    admit: Callable[[int, list[Row]], None] | None = None

    def convert(self, events: Sequence[EventFields | Fault]) -> Converted:
        if len(events) < MANY:
            return self._one_by_one(events, range(len(events)))
        batch, sound = self._by_columns(events)
        if sound.all():
            return Converted(batch, np.arange(len(events)), {})
        rest = self._one_by_one(events, np.flatnonzero(~sound).tolist())
        if not sound.any():
            return rest
        origins = np.concatenate([np.flatnonzero(sound), rest.origins])
        order = np.argsort(origins, kind="stable")
        batch = pa.concat_batches([batch.filter(sound), rest.batch]).take(order)
        return Converted(batch, origins[order], rest.faults)

    def _by_columns(self, given: Sequence[Any]) -> tuple[pa.RecordBatch, Array]:
        """A row for each event, and which are sound. The others need a closer look."""
        kinds, events = set(map(type, given)), given
        if Fault in kinds:
            events = [_NO_EVENT if type(event) is Fault else event for event in given]
        sound = np.ones(len(events), bool)
        if [event.items for event in events].count(None) < len(events):
            # A table that has both `item` and `items` leaves one of them blank.
            sound = np.array([e.items is None or (e.items == "" and bool(e.item)) for e in events])
        # Spelled out, since that is twice as fast as taking attributes by name.
        values = {
            "user": [event.user for event in events],
            "item": [event.item for event in events],
            "type": [event.type for event in events],
            "id": [event.id for event in events],
            "value": [event.value for event in events],
        }
        if Fields in kinds:
            values["anonymous"] = [event.anonymous for event in events]
            values["clicked"] = [event.clicked for event in events]
            values["quantity"] = [event.quantity for event in events]
        columns = {
            role: _column(some, sound)
            for role, some in values.items()
            if role == "user" or some[0] is not None or some.count(None) < len(some)
        }
        found = read_interactions(
            columns,
            self.meanings,
            lambda: EntryColumns(_entry_columns(events, sound), self.content),
        )
        sound &= found.columns["kind"] != UNDECIDED
        for _, rows in found.faults:
            sound &= ~rows
        if self.clock and sound.any():
            found.columns["time"] = _times([event.time for event in events], self.clock, sound)
        return event_batch(**found.columns), sound

    def _one_by_one(
        self, events: Sequence[EventFields | Fault], indices: Sequence[int]
    ) -> Converted:
        meanings, content, clock, style, admit = self
        rows: list[Row] = []
        times, origins, faults = [], [], {}
        has_lists = False
        for index in indices:
            event = events[index]
            if isinstance(event, Fault):
                faults[index] = event
                continue
            try:
                some = event_rows(event, meanings, style, content)
                time = clock.time_of(index, event.time) if clock else None
                if event.items is not None:
                    has_lists = True
                    if admit:
                        admit(index, some)
            except UNREADABLE_EVENT as error:
                faults[index] = fault_of(error)
                continue
            for row in some:
                rows.append(row)
                times.append(time)
                origins.append(index)
        columns: dict[str, Sequence[Any]] = dict(
            zip(ROW_COLUMNS, zip(*rows, strict=True), strict=False)
        )
        columns = {n: c for n, c in columns.items() if c.count(None) < len(c)}
        columns |= {"time": times, "origin": origins}
        if has_lists and "item" in columns:
            columns = _expanded(columns)
        origin = np.array(columns.pop("origin"), np.int64)
        if entries := columns.pop("entry", None):
            fields = zip(*(entry or _NO_ENTRY for entry in entries), strict=True)
            columns |= zip(Entry._fields, fields, strict=True)
        return Converted(event_batch(kind=columns.pop("kind", ()), **columns), origin, faults)


def _entry_columns(events: Sequence[EventFields], sound: Array) -> dict[str, pa.Array]:
    """Entries with content are left to be read one by one, since each has its own `forgiven`."""
    sound &= [e.text is None and e.published is None and e.vector is None for e in events]
    columns = {
        "title": _column([event.title for event in events], sound),
        "available": _column([event.available for event in events], sound),
    }
    categories = [event.categories for event in events]
    # Arrow would take text for a list of its characters.
    if set(map(type, categories)) <= {list, type(None)}:
        with suppress(pa.ArrowException, UnicodeError):
            return columns | {"categories": pa.array(categories, pa.list_(pa.string()))}
    return columns | {"categories": _column(categories, sound)}


def _column(values: list[Any], sound: Array) -> pa.Array:
    """A value that a column cannot hold as it is makes its row unsound."""
    with suppress(pa.ArrowException, UnicodeError):
        return pa.array(values, pa.string())
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) == 1 and (kind := _ARROW_TYPES.get(kinds.pop())):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values, kind)
    texts = [*map(_exact_text, values)]
    sound &= [text is not None or value is None for text, value in zip(texts, values, strict=True)]
    return pa.array(texts, pa.string())


def _exact_text(value: Any) -> str | None:
    """Text that every rule reads as it reads the value."""
    if type(value) is str:
        return value if value.isascii() or value.isprintable() else None
    if type(value) is int or type(value) is float:
        return (
            str(value) if 1e-4 <= abs(value) < 1e15 or (value == 0 and type(value) is int) else None
        )
    return None


def _times(values: list[Any], clock: Clock, sound: Array) -> pa.Array:
    times = regular_times(values)
    if times is None:
        listed: list[int | None] = [None] * len(values)
        for index in np.flatnonzero(sound).tolist():
            try:
                listed[index] = clock.time_of(index, values[index])
            except UNREADABLE_EVENT:
                sound[index] = False
        return pa.array(listed, pa.int64())
    if times.null_count:
        defaults = pa.array(clock.defaults, pa.int64())
        times = defaults if times.null_count == len(times) else times.fill_null(defaults)
    sound &= filled(times, 0) <= clock.latest
    return times


def _expanded(columns: dict[str, Sequence[Any]]) -> dict[str, Sequence[Any]]:
    """A row for each item of a list."""
    lists = [item if isinstance(item, list) else (item,) for item in columns["item"]]
    expanded: dict[str, Sequence[Any]] = {}
    for name, column in columns.items():
        values = expanded[name] = list[Any]()
        for value, items in zip(column, lists, strict=True):
            values += items if name == "item" else [value] * len(items)
    if "id" in expanded:
        ids, last, number = [], None, 0
        for retry, origin in zip(expanded["id"], expanded["origin"], strict=True):
            last, number = origin, number + 1 if origin == last else 0
            ids.append(retry and retry + id_suffix(number))
        expanded["id"] = ids
    return expanded
