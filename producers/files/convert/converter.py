"""Makes events of one table's blocks. Files and data frames both come through here.

Rows are read by columns where they can be. The others are read as records, like the events that
arrive live.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from antrail.eventlog.codecs.erasures import ListedErasures
from antrail.eventlog.fields.columns import Columns, Layout
from antrail.eventlog.fields.content import ContentReader
from antrail.eventlog.fields.event_fields import Record
from antrail.eventlog.fields.meanings import Meanings
from antrail.eventlog.fields.roles import CATALOGUE_ROLES
from antrail.eventlog.formats.event_types import EventTypes
from antrail.eventlog.values.pages import PageStyle
from antrail.producers.files.convert.by_columns import read_columns
from antrail.producers.files.convert.by_records import RecordReader
from antrail.producers.files.convert.event_times import EventTimes
from antrail.producers.files.convert.found import Found, read_rows
from antrail.producers.files.convert.skips import Skips
from antrail.producers.files.convert.time_column import TimeColumn
from antrail.producers.files.convert.usage import Usage
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.tables.headers import NoTableError, with_movielens
from antrail.producers.files.tables.layout import has_nested_fields, table_layout
from antrail.producers.files.tables.rows import Block, Rows


class EventConverter:
    def __init__(
        self,
        source: str,
        columns: Columns,
        skips: Skips,
        times: TimeColumn,
        content: ContentReader,
        options: ReadOptions,
    ) -> None:
        self._source = source
        self._columns = columns
        self._skips = skips
        self._types = EventTypes(options.events)
        self._meanings = Meanings(self._types, columns)
        self._times = EventTimes(times, options)
        self._erasures = ListedErasures()
        self.usage = Usage()
        self._style = PageStyle()
        self._content = content
        self._records = RecordReader(self._meanings, self._style, content, self.usage)
        # By header: what the names alone say, and what the first rows made of that.
        self._matched: dict[tuple[str, ...], Layout] = {}
        self._layouts: dict[tuple[str, ...], Layout | None] = {}
        self._notes: dict[str, None] = {}
        self._has_begun = False

    @property
    def notes(self) -> list[str]:
        return [*self._times.notes, *self._notes]

    def convert(self, block: Block) -> Iterator[pa.RecordBatch]:
        if isinstance(block, Rows):
            by_columns = partial(self._by_columns, is_whole=not block.optional)
            found = read_rows(block, self._columns, by_columns, self._rows_as_records)
        else:
            found = self._by_records(block.records)
        self._notes |= dict.fromkeys(found.notes)
        times = self._times.read(found.times, found.kinds, found.faults)
        sound = self._skips.sift(self._source, block, found.faults)
        yield self._erasures.place(found.events(times, sound))

    def finish(self) -> Iterator[pa.RecordBatch]:
        """The events that were held back until the table's end."""
        return filter(len, [self._erasures.finish()])

    def _by_columns(self, rows: Rows, *, is_whole: bool) -> Found | None:
        layout = self._layout_of(rows, is_whole=is_whole)
        if layout is None:
            return None
        found = read_columns(rows, layout, self._meanings, self._style, self._content, self.usage)
        self._has_begun |= found is not None
        return found

    def _rows_as_records(self, rows: Rows) -> Found:
        needed = set(rows.names)
        layout = self._layouts.get(tuple(rows.header))
        if layout and not rows.optional and not has_nested_fields(rows, layout):
            needed = layout.used | {name for name in rows.names if CATALOGUE_ROLES.tiers(name)}
        return self._by_records(rows.as_records(needed, self._columns))

    def _by_records(self, records: Sequence[Record]) -> Found:
        found = self._records.read(records, is_first=not self._has_begun)
        self._has_begun |= len(records) > 0
        return found

    def _layout_of(self, rows: Rows, *, is_whole: bool) -> Layout | None:
        """None if the rows have to be looked at one by one to tell."""
        header = tuple(rows.header)
        if header not in self._matched:
            self._matched[header] = with_movielens(rows, self._columns).match(rows.names)
        if has_nested_fields(rows, self._matched[header]):
            return None
        if header not in self._layouts:
            self._layouts[header] = None
            try:
                layout = self._layouts[header] = table_layout(
                    rows, self._matched[header], self._types
                )
            except NoTableError:
                if is_whole and not self._has_begun:
                    raise
                return None  # Only these JSON records lack a field, so only they are skipped.
            self.usage.add(layout)
            self.usage.see(rows.names)
            self.usage.use(name for name in rows.names if not (name.strip() or rows.sample(name)))
        return self._layouts[header]
