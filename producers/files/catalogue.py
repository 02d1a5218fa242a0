"""Makes catalogue entries of one table's blocks."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from antrail.eventlog.batch import Kind, event_batch
from antrail.eventlog.fields.catalogue import Entry, category_separator, read_entry
from antrail.eventlog.fields.columns import Columns, Layout
from antrail.eventlog.fields.event_fields import Record
from antrail.eventlog.fields.faults import UNREADABLE_EVENT, fault_of, plain_fault
from antrail.eventlog.fields.nesting import flatten, is_container
from antrail.producers.files.headers import (
    ask_for,
    list_columns,
    list_names,
    missing_roles,
    require_chosen,
    with_movielens,
)
from antrail.producers.files.rows import Block, Records, Rows
from antrail.producers.files.skips import Skips, faults_by_row
from antrail.producers.files.usage import Usage

_NOTHING = plain_fault("no title, categories or availability")
_MAX_LAYOUTS = 10_000


class CatalogueConverter:
    def __init__(self, source: str, columns: Columns, skips: Skips) -> None:
        self._source = source
        self._columns = columns
        self._skips = skips
        # The layout of each set of names, and whether one of them is a container.
        self._layouts: dict[tuple[str, ...], tuple[Layout, bool]] = {}
        self._has_begun = False
        self.usage = Usage()
        self.notes: list[str] = []

    def convert(self, block: Block) -> Iterator[pa.RecordBatch]:
        if not isinstance(block, Rows):
            yield self._entries(block, None)
            return
        if not self._has_begun:
            self._columns = with_movielens(block, self._columns)
        needed = self._columns.match(block.names).used
        needed |= {name for name in block.names if is_container(name, self._columns)}
        for records in block.as_records(needed, self._columns):
            yield self._entries(records, block)

    def _entries(self, block: Records, table: Rows | None) -> pa.RecordBatch:
        pairs = list(map(self._with_layout, block.records))
        layouts = list(dict.fromkeys(layout for _, layout in pairs))
        if layouts and not self._has_begun:
            self._require_columns(layouts, list_columns(table) if table else None)
            self._has_begun = True
        for layout in layouts:
            self.usage.add(layout)
            self.usage.see(layout.names)
        separator = category_separator(
            record[layout.roles["categories"]]
            for record, layout in pairs
            if "categories" in layout.roles
        )
        entries, faults = [], {}
        for index, (record, layout) in enumerate(pairs):
            try:
                if layout.roles.keys() == {"item"}:
                    faults[index] = _NOTHING
                else:
                    entries.append(read_entry(record, layout, separator))
            except UNREADABLE_EVENT as error:
                faults[index] = fault_of(error)
        self._skips.sift(self._source, block, faults_by_row(faults, len(block)))
        columns = dict(zip(Entry._fields, zip(*entries, strict=True), strict=False))
        return event_batch(kind=[Kind.ITEM] * len(entries), **columns)

    def _with_layout(self, record: Record) -> tuple[Record, Layout]:
        layout, has_containers = self._layout(tuple(record))
        if has_containers or dict in map(type, record.values()):
            record = flatten(record, self._columns)
            layout, _ = self._layout(tuple(record))
        return record, layout

    def _layout(self, names: tuple[str, ...]) -> tuple[Layout, bool]:
        if names not in self._layouts:
            if len(self._layouts) >= _MAX_LAYOUTS:
                self._layouts.clear()
            has_containers = any(is_container(name, self._columns) for name in names)
            self._layouts[names] = self._columns.match(names), has_containers
        return self._layouts[names]

    def _require_columns(self, layouts: Sequence[Layout], listing: str | None) -> None:
        names = dict.fromkeys(name for layout in layouts for name in layout.names)
        listing = listing or list_names(list(names))
        require_chosen(self._columns, {role for each in layouts for role in each.roles}, listing)
        if missing := min(map(missing_roles, layouts), key=len):
            raise ask_for(missing, listing, self._columns)
