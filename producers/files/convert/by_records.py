"""Reads blocks of records, each by its own fields."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from antrail.eventlog.codecs.batches import BatchMaker
from antrail.eventlog.fields.catalogue import catalogue_layout
from antrail.eventlog.fields.columns import Layout
from antrail.eventlog.fields.content import ContentReader
from antrail.eventlog.fields.event_fields import Fields, Record
from antrail.eventlog.fields.interactions import UNDECIDED
from antrail.eventlog.fields.meanings import Meanings
from antrail.eventlog.fields.rows import page_of
from antrail.eventlog.fields.shapes import Shapes
from antrail.eventlog.fields.split_times import is_split
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.values.faults import Fault
from antrail.eventlog.values.pages import PageStyle
from antrail.eventlog.values.scalars import as_text
from antrail.producers.files.convert.found import Found
from antrail.producers.files.convert.skips import faults_by_row
from antrail.producers.files.convert.stand_ins import check_stand_ins
from antrail.producers.files.convert.usage import Usage
from antrail.producers.files.tables.headers import ask_for, list_names, require_chosen
from antrail.producers.files.tables.layout import lacking_roles
from antrail.producers.files.tables.rows import as_array


class RecordReader:
    """Reads the blocks of one table."""

    def __init__(
        self, meanings: Meanings, style: PageStyle, content: ContentReader, usage: Usage
    ) -> None:
        self._types = meanings.types
        self._columns = meanings.columns
        self._usage = usage
        self._shapes = Shapes(meanings)
        self._style = style
        self._maker = BatchMaker(meanings, content, style=self._style)

    def read(self, records: Sequence[Record], *, is_first: bool) -> Found:
        """Raises NoTableError if no record of the first block has the fields that it needs."""
        events, names = self._shapes.fields_of_file(records)
        taken = [event for event in events if not isinstance(event, Fault)]
        layouts = list(dict.fromkeys(event.layout for event in taken))
        if is_first and taken and len(taken) == len(events):
            self._require_columns(taken, layouts, names)
        for layout in layouts:
            self._usage.add(layout)
        self._usage.see(names)
        if any("items" in layout.roles for layout in layouts):
            self._style.settle([page_of(event) for event in taken if event.items is not None])
        batch, origins, faults = self._maker.convert(events)
        kinds = np.full(len(records), UNDECIDED, np.uint8)
        kinds[origins] = batch["kind"].to_numpy()
        entries: list[Any] = [events[row] for row in np.flatnonzero(kinds == Kind.ITEM).tolist()]
        for layout in {entry.layout for entry in entries}:
            self._usage.use(catalogue_layout(layout).used)
        times = None
        if any("time" in layout.roles or is_split(layout) for layout in layouts):
            times = _column([None if isinstance(each, Fault) else each.time for each in events])
        by_row = faults_by_row(faults, len(records))
        return Found(batch, origins, kinds, times, by_row, _check_stand_ins(taken, layouts))

    def _require_columns(
        self, events: Sequence[Fields], layouts: Sequence[Layout], names: Sequence[str]
    ) -> None:
        if not all(self._types.kind_of(event.type) is Kind.ITEM for event in events):
            found = {role for layout in layouts for role in layout.roles}
            require_chosen(self._columns, found, list_names(names))
        types: dict[Layout, set[str | None]] = {layout: set() for layout in layouts}
        for event in events:
            types[event.layout].add(event.type)
        lacking = [lacking_roles(layout, types[layout], self._types) for layout in layouts]
        if all(lacking):
            raise ask_for(min(lacking, key=len), list_names(names), self._columns)


def _check_stand_ins(events: Sequence[Fields], layouts: Sequence[Layout]) -> list[str]:
    layout = next((each for each in layouts if "anonymous" in each.roles), None)
    if layout is None:
        return []
    users = _column([event.user for event in events])
    return check_stand_ins(users, _column([event.anonymous for event in events]), layout)


def _column(values: list[Any]) -> pa.Array:
    """A list or an object is no time and no id, which its text shows as well."""
    if not {dict, list}.isdisjoint(map(type, values)):
        values = [None if value is None else as_text(value) for value in values]
    return as_array(values)
