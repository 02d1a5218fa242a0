"""Reads files into events in time order."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.fields.columns import Columns
from antrail.eventlog.fields.content import ContentReader
from antrail.eventlog.fields.roles import CATALOGUE_ROLES, EVENT_ROLES
from antrail.eventlog.formats.batch import EVENT_SCHEMA, Kind
from antrail.eventlog.values.faults import FaultError
from antrail.eventlog.values.spelled_times import DayOrder
from antrail.producers.files.convert.catalogue import CatalogueConverter
from antrail.producers.files.convert.converter import EventConverter
from antrail.producers.files.convert.skips import Skips
from antrail.producers.files.convert.time_column import TimeColumn
from antrail.producers.files.convert.zero_ratings import ZeroRatings
from antrail.producers.files.fingerprints import fingerprinted, from_file, without_overlap
from antrail.producers.files.formats.detection import Table, naming, tables
from antrail.producers.files.formats.inputs import Input, find_inputs, protect_inputs
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.read_ahead import read_ahead
from antrail.producers.files.sorting import Sorter
from antrail.producers.files.summary import Summary
from antrail.producers.files.tables.headers import NoTableError

Converter = EventConverter | CatalogueConverter
Progress = Callable[[int], None]


@dataclass
class EventFiles:
    """Files that have been read in full, so nothing can go wrong with them any more."""

    summary: Summary
    _sorted: Sorter

    def batches(self, *, fingerprints: bool = True) -> Iterator[pa.RecordBatch]:
        """The events in time order. Ties keep the order of the input."""
        return read_ahead(fingerprinted(self._sorted)) if fingerprints else iter(self._sorted)

    def table(self) -> pa.Table:
        """All the events at once, in the same order, without fingerprints."""
        if self.summary.tables > 1:
            return without_overlap(self._sorted)
        return pa.Table.from_batches(self._sorted, EVENT_SCHEMA)


def read_events(
    paths: Sequence[str | Path],
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> EventFiles:
    """Read files, folders, globs or `-`. `progress` is told how many rows have been read."""
    options = options or ReadOptions()
    if options.skipped:
        protect_inputs(paths, options.skipped)
    with ExitStack() as cleanup:
        inputs = find_inputs(paths, cleanup)
        order = DayOrder(options.day_first)
        events = _read_events(inputs, options, order, progress)
        if not order.confirm():
            events = _read_events(inputs, options, DayOrder(order.day_first), progress)
    require_events(events.summary)
    return events


def read_catalogue(
    path: str | Path,
    chosen: Mapping[str, str | int] | None = None,
    encoding: str | None = None,
    day_first: bool | None = None,
) -> EventFiles:
    """Read a table of items as `item` events."""
    columns, order = Columns(CATALOGUE_ROLES, chosen or {}), DayOrder(day_first)
    with ExitStack() as cleanup:
        read = partial(_read_catalogue, find_inputs([path], cleanup), columns, encoding)
        entries = read(order)
        try:
            is_right, settled = order.confirm(), DayOrder(order.day_first)
        except FaultError:
            # Where a log would stop and ask, a catalogue does without the doubtful dates.
            is_right, settled = False, None
        if not is_right:
            entries = read(settled)
    require_events(entries.summary)
    return entries


def require_events(summary: Summary) -> None:
    if not summary.rows:
        raise AntrailError("Nothing was loaded: the input has no rows of data.")
    if not summary.events:
        raise AntrailError("\n".join(["Nothing was loaded.", *summary.lines()]))


def _read_catalogue(
    inputs: Sequence[Input], columns: Columns, encoding: str | None, order: DayOrder | None
) -> EventFiles:
    summary, sorter, content = Summary(), Sorter(), ContentReader(forgiven_order=order)
    converter = partial(CatalogueConverter, columns=columns, skips=Skips(summary), content=content)
    for events in _convert(_tables(inputs, columns, encoding), converter, summary):
        sorter.add(events)
    summary.notes |= dict.fromkeys(content.notes)
    sorter.finish()
    return EventFiles(summary, sorter)


def _read_events(
    inputs: Sequence[Input], options: ReadOptions, order: DayOrder, progress: Progress | None
) -> EventFiles:
    columns, summary, sorter = Columns(EVENT_ROLES, options.columns), Summary(), Sorter()
    with ExitStack() as cleanup:
        file = cleanup.enter_context(_create(options.skipped)) if options.skipped else None
        skips, zeros = Skips(summary, file), ZeroRatings(options.events)
        content = ContentReader.of_events(order, options.day_first)

        def converter(name: str) -> EventConverter:
            times = TimeColumn(order, serials=True)
            return EventConverter(name, columns, skips, times, content, options)

        for events in _convert(_tables(inputs, columns, options.encoding), converter, summary):
            zeros.add(events)
            sorter.add(from_file(events, summary.tables))
            if progress:
                progress(summary.rows)
    zeros.check()
    summary.notes |= dict.fromkeys(content.notes)
    sorter.finish()
    return EventFiles(summary, sorter)


def _create(path: Path) -> TextIO:
    try:
        return path.open("w", encoding="utf-8-sig", errors="replace", newline="")
    except OSError as error:
        raise AntrailError(f"The skipped rows cannot be written: {error}.") from None


def _tables(inputs: Sequence[Input], columns: Columns, encoding: str | None) -> Iterator[Table]:
    return (table for file in inputs for table in tables(file, columns, encoding))


def _convert(
    found: Iterable[Table], converter: Callable[[str], Converter], summary: Summary
) -> Iterator[pa.RecordBatch]:
    """Convert each table. One that the user did not name may turn out to hold something else."""
    passed_over: list[NoTableError] = []
    by_timing: dict[bool, str] = {}
    for table in found:
        try:
            with naming(table.name):
                for events in _convert_table(table, converter(table.name), summary):
                    if (timed := _count_events(events, summary)) is not None:
                        by_timing.setdefault(timed, table.name)
                    yield events
        except NoTableError as error:
            if not table.found:
                raise
            passed_over.append(error)
            summary.notes[f"Passed over {table.name}, which lacks the columns needed"] = None
        if len(by_timing) > 1:
            raise AntrailError(
                f"{by_timing[True]} has times and {by_timing[False]} has events without, so they"
                " cannot be merged. Replay the two kinds one after the other."
            )
    if passed_over and not summary.rows:
        raise passed_over[0]


def _convert_table(
    table: Table, converter: Converter, summary: Summary
) -> Iterator[pa.RecordBatch]:
    is_empty = True
    with closing(read_ahead(table.blocks)) as blocks:
        for block in blocks:
            is_empty = False
            yield from filter(len, converter.convert(block))
    if isinstance(converter, EventConverter):
        yield from converter.finish()
    if is_empty:
        summary.notes[f"{table.name} is empty"] = None
    else:
        summary.tables += 1
        summary.mappings[converter.usage.mapping] += 1
        summary.unread |= dict.fromkeys(converter.usage.unread)
    summary.notes |= dict.fromkeys(converter.notes + (table.text.notes if table.text else []))


def _count_events(events: pa.RecordBatch, summary: Summary) -> bool | None:
    """Add to the summary, and return whether the events have times. Only interactions need them."""
    counts = np.bincount(events["kind"].to_numpy(), minlength=len(Kind))
    summary.kinds.update({kind: int(counts[kind]) for kind in Kind if counts[kind]})
    if counts[Kind.FORGET]:
        events = events.filter(pc.field("kind") != Kind.FORGET.value)
    first, last = pc.min_max(events["time"]).as_py().values()
    if first is not None:
        summary.first_time = min(first, first if summary.first_time is None else summary.first_time)
        summary.last_time = max(last, summary.last_time or 0)
    return None if counts[Kind.ITEM] == len(events) else first is not None
