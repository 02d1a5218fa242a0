"""Makes catalogue entries of one table's blocks."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from antrail.eventlog.fields.catalogue import (
    Entry,
    category_separator,
    column_separator,
    read_entries,
    read_entry,
)
from antrail.eventlog.fields.columns import Columns, Layout
from antrail.eventlog.fields.content import ContentReader, fits
from antrail.eventlog.fields.event_fields import Record
from antrail.eventlog.fields.nesting import flatten, is_container
from antrail.eventlog.fields.rows import read_item
from antrail.eventlog.formats.batch import CONTENT_FIELDS, Kind, event_batch
from antrail.eventlog.values import cells
from antrail.eventlog.values.faults import NO_ITEM, UNREADABLE_EVENT, fault_of, plain_fault
from antrail.producers.files.convert.found import Found, read_rows
from antrail.producers.files.convert.skips import Skips, faults_by_row
from antrail.producers.files.convert.usage import Usage
from antrail.producers.files.tables.headers import (
    ask_for,
    list_columns,
    list_names,
    missing_roles,
    require_chosen,
    with_movielens,
)
from antrail.producers.files.tables.layout import has_nested_fields
from antrail.producers.files.tables.rows import Block, Rows

_NOTHING = plain_fault("no title and no other field of a catalogue")
_MAX_LAYOUTS = 10_000
_ROLES = ("item", *Entry._fields)


class CatalogueConverter:
    """All content is forgiven, since a catalogue's columns were seldom named for antrail."""

    def __init__(self, source: str, columns: Columns, skips: Skips, content: ContentReader) -> None:
        self._content = content
        self._source = source
        self._columns = columns
        self._skips = skips
        # The layout of each set of names, and whether one of them is a container.
        self._layouts: dict[tuple[str, ...], tuple[Layout, bool]] = {}
        self._has_begun = False
        self.usage = Usage()
        self.notes: list[str] = []

    def convert(self, block: Block) -> Iterator[pa.RecordBatch]:
        if isinstance(block, Rows):
            if not self._has_begun:
                self._columns = with_movielens(block, self._columns)
            found = read_rows(block, self._columns, self._by_columns, self._rows_as_records)
        else:
            found = self._by_records(block.records, None)
        yield found.events(None, self._skips.sift(self._source, block, found.faults))

    def _by_columns(self, rows: Rows) -> Found | None:
        """None unless each role is in one column, of a simple type."""
        layout, _ = self._layout(tuple(rows.names))
        if missing_roles(layout) or layout.twins or has_nested_fields(rows, layout):
            return None
        columns = {role: rows.column(name) for role, name in layout.roles.items()}
        if cells.is_list(columns["item"].type) or not all(
            fits(role, column.type) for role, column in columns.items()
        ):
            return None
        self._note([layout], rows)
        items, faults = cells.ids(columns["item"], "item")
        faults.append((NO_ITEM, cells.lacking(items, faults)))
        separator = column_separator(columns["categories"]) if "categories" in columns else None
        fields, flaws = read_entries(columns, self._content, CONTENT_FIELDS, separator)
        kinds = np.full(len(rows), Kind.ITEM, np.uint8)
        batch = event_batch(kind=kinds, item=items, **fields)
        return Found(batch, None, kinds, None, faults + flaws, [])

    def _rows_as_records(self, rows: Rows) -> Found:
        needed = self._columns.match(rows.names).used | set(rows.optional)
        needed |= {name for name in rows.names if is_container(name, self._columns)}
        return self._by_records(rows.as_records(needed, self._columns), rows)

    def _by_records(self, records: Sequence[Record], table: Rows | None) -> Found:
        pairs = list(map(self._with_layout, records))
        self._note(list(dict.fromkeys(layout for _, layout in pairs)), table)
        separator = category_separator(
            record[layout.roles["categories"]]
            for record, layout in pairs
            if "categories" in layout.roles
        )
        entries, faults = {}, {}
        for index, (record, layout) in enumerate(pairs):
            try:
                if layout.roles.keys() == {"item"}:
                    faults[index] = _NOTHING
                else:
                    item, *values = (layout.value(record, role) for role in _ROLES)
                    entries[index] = (
                        read_item(item),
                        *read_entry(values, self._content, CONTENT_FIELDS, separator),
                    )
            except UNREADABLE_EVENT as error:
                faults[index] = fault_of(error)
        columns = dict(zip(_ROLES, zip(*entries.values(), strict=True), strict=False))
        kinds, origins = np.full(len(records), Kind.ITEM, np.uint8), np.array([*entries], np.int64)
        batch = event_batch(kind=kinds[origins], **columns)
        return Found(batch, origins, kinds, None, faults_by_row(faults, len(records)), [])

    def _note(self, layouts: Sequence[Layout], table: Rows | None) -> None:
        if layouts and not self._has_begun:
            self._require_columns(layouts, list_columns(table) if table else None)
            self._has_begun = True
        for layout in layouts:
            self.usage.add(layout)
            self.usage.see(layout.names)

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
