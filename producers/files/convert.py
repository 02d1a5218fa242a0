"""Makes events of one table's blocks. Files and data frames both come through here.

Rows that each hold one plain event are read by columns. The others are read as records, like the
events that arrive live.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

import pyarrow as pa

from antrail.eventlog.erasures import ListedErasures
from antrail.eventlog.event_types import EventTypes
from antrail.eventlog.fields.columns import Columns, Layout
from antrail.eventlog.fields.meanings import Meanings
from antrail.eventlog.fields.roles import CATALOGUE_ROLES
from antrail.producers.files.by_columns import read_columns
from antrail.producers.files.by_records import RecordReader
from antrail.producers.files.event_times import EventTimes
from antrail.producers.files.found import Found
from antrail.producers.files.headers import NoTableError, with_movielens
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.rows import Block, Records, Rows
from antrail.producers.files.skips import Skips
from antrail.producers.files.table_layout import has_nested_fields, table_layout
from antrail.producers.files.time_column import TimeColumn
from antrail.producers.files.usage import Usage


class EventConverter:
    def __init__(
        self, source: str, columns: Columns, skips: Skips, times: TimeColumn, options: ReadOptions
    ) -> None:
        self._source = source
        self._columns = columns
        self._skips = skips
        self._types = EventTypes(options.events)
        self._meanings = Meanings(self._types, columns)
        self._times = EventTimes(times, options)
        self._erasures = ListedErasures()
        self.usage = Usage()
        self._records = RecordReader(self._meanings, self.usage)
        self._header: Sequence[str] | None = None
        self._layout: Layout | None = None
        self._notes: dict[str, None] = {}
        self._has_begun = False

    @property
    def notes(self) -> list[str]:
        return [*self._times.notes, *self._notes]

    def convert(self, block: Block) -> Iterator[pa.RecordBatch]:
        for part, found in self._read(block):
            self._notes |= dict.fromkeys(found.notes)
            times = self._times.read(found.times, found.kinds, found.faults)
            sound = self._skips.sift(self._source, part, found.faults)
            yield self._erasures.place(found.events(times, sound))

    def finish(self) -> Iterator[pa.RecordBatch]:
        """The events that were held back until the table's end."""
        return filter(len, [self._erasures.finish()])

    def _read(self, block: Block) -> Iterator[tuple[Block, Found]]:
        parts: Iterable[Records]
        if isinstance(block, Rows):
            layout = self._layout_of(block)
            if layout and (found := read_columns(block, layout, self._meanings)):
                self._has_begun = True
                yield block, found
                return
            parts = block.as_records(_needed(block, layout), self._columns)
        else:
            parts = [block]
        for part in parts:
            found = self._records.read(part, is_first=not self._has_begun)
            self._has_begun |= len(part) > 0
            yield part, found

    def _layout_of(self, rows: Rows) -> Layout | None:
        """None if the rows have to be looked at one by one to tell."""
        if has_nested_fields(rows, self._columns):
            return None
        if rows.header != self._header:
            self._header, self._layout = rows.header, None
            try:
                self._layout = table_layout(rows, with_movielens(rows, self._columns), self._types)
            except NoTableError:
                if not self._has_begun:
                    raise
                return None  # Only these JSON records lack a field, so only they are skipped.
            self.usage.add(self._layout)
            self.usage.see(rows.names)
            self.usage.use(name for name in rows.names if not (name.strip() or rows.sample(name)))
        return self._layout


def _needed(rows: Rows, layout: Layout | None) -> Collection[str]:
    if layout is None:
        return set(rows.names)
    return layout.used | {name for name in rows.names if CATALOGUE_ROLES.tiers(name)}
