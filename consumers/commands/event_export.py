"""Writes a state's archived events to a file that `antrail replay` reads."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.escaping import inert
from antrail.eventlog.formats.batch import VECTOR, Kind, is_interaction
from antrail.eventlog.formats.event_types import EventSettings, EventTypes
from antrail.state.storage import relearning, segments
from antrail.state.storage.checkpoint import Header
from antrail.state.storage.folders import Folder, MemoryFolder, copy_missing
from antrail.state.storage.replacing import require_no_archive
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.segments import Contents
from antrail.state.storage.writer import SEEDED_NOTE

_TIME = pa.timestamp("us", "UTC")
EXPORT_SCHEMA = pa.schema(
    [
        ("time", _TIME),
        *((name, pa.string()) for name in ("type", "user", "item", "id")),
        ("value", pa.float64()),
        ("title", pa.string()),
        ("categories", pa.list_(pa.string())),
        ("available", pa.bool_()),
        ("text", pa.string()),
        ("published", _TIME),
        ("vector", VECTOR),
    ]
)
_ROWS_AT_ONCE = 1 << 16
# A vector takes up to 130 kB as Python objects.
_VECTORS_AT_ONCE = 1 << 11
_KIND_NAMES = pa.array([kind.name.lower() for kind in Kind])

logger = logging.getLogger(__name__)


def archived_events(saved: SavedState) -> Iterator[pa.Table]:
    """In time order. Erasures are left out, since the archive has no ids for them."""
    header, contents, folder = saved.retrying(lambda: _copy_of_archive(saved))
    if contents.seeded:
        logger.warning("%s", SEEDED_NOTE)
    first_time = np.iinfo(np.int64).max
    for segment in contents.segments:
        rows = segments.read(folder, segment, ["kind", "time"])
        times = rows["time"].filter(is_interaction(rows["kind"].to_numpy()))
        first_time = min(first_time, pc.min(times).as_py() or first_time)
    clock = first_time if first_time < np.iinfo(np.int64).max else None
    for events in relearning.in_time_order(folder, contents):
        events = events.filter(pc.field("kind") != Kind.FORGET.value)
        times = events["time"]
        if clock is not None:
            # A file cannot mix interactions with and without times, so these take the clock's.
            interactions = is_interaction(events["kind"].to_numpy())
            clocks = np.maximum.accumulate(
                np.r_[clock, times.fill_null(0).to_numpy() * interactions]
            )
            times, clock = pc.if_else(interactions, clocks[1:], times), int(clocks[-1])
        own = {
            "time": times.cast(_TIME),
            "type": _type_names(events, header.settings.events),
            "published": events["published"].cast(_TIME),
        }
        yield pa.table([own.get(name, events[name]) for name in EXPORT_SCHEMA.names], EXPORT_SCHEMA)


def _copy_of_archive(saved: SavedState) -> tuple[Header, Contents, Folder]:
    """In memory, since a running service may delete a file before the export is through."""
    header, folder = saved.header(), MemoryFolder(saved.archive_folder.path)
    if not (header and header.archive and saved.has_archive_of(header)):
        require_no_archive(saved, "it is incomplete or of another state")
        raise AntrailError(
            f"{saved.path} has no archive of events. Unless archive.enabled is false,"
            " `antrail rebuild` starts one from the state."
        )
    try:
        copy_missing(header.archive.names, saved.archive_folder, folder)
    except OSError as error:
        raise AntrailError(f"The archive in {folder.path} cannot be read: {error}.") from None
    return header, header.archive, folder


def _type_names(events: pa.Table, settings: EventSettings) -> pa.ChunkedArray:
    """The sender's, where the state's settings give it the meaning that it had."""
    types, names = EventTypes(settings), events["type"].unique().drop_null()
    meanings = (types.resolve(name) for name in names.to_pylist())
    kinds = pa.array([meaning and meaning.kind for meaning in meanings], pa.uint8())
    is_same = pc.equal(kinds.take(pc.index_in(events["type"], names)), events["kind"])
    return pc.if_else(is_same.fill_null(False), events["type"], _KIND_NAMES.take(events["kind"]))


def _write_json_lines(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    encoder = msgspec.json.Encoder()
    for table in _in_parts(tables):
        used = [name for name in table.schema.names if table[name].null_count < len(table)]
        # Through text, so that a float32 is written as the decimal that was sent.
        table = _replaced(table, "vector", _spelled_vectors(table).cast(pa.list_(pa.float64())))
        rows = _with_spelled_times(table).select(used).to_pylist()
        events = ({k: v for k, v in row.items() if v is not None} for row in rows)
        file.write(encoder.encode_lines(events))


def _write_csv(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    file.write(f"{','.join(EXPORT_SCHEMA.names)}\r\n".encode("utf-8-sig"))
    options = pyarrow.csv.WriteOptions(include_header=False, eol="\r\n")
    for table in map(_with_spelled_times, _in_parts(tables)):
        columns = dict(zip(table.schema.names, table.columns, strict=True))
        columns["categories"] = pc.binary_join(table["categories"], "|")
        numbers = pc.binary_join(_spelled_vectors(table), ",")
        columns["vector"] = pc.binary_join_element_wise("[", numbers, "]", "")
        for name in ("user", "item", "id", "title", "categories", "text"):
            encoded = columns[name].combine_chunks().dictionary_encode()
            cells = pa.array(map(inert, encoded.dictionary.to_pylist()), pa.string())
            columns[name] = cells.take(encoded.indices)
        pyarrow.csv.write_csv(pa.table(columns), file, options)


def _with_spelled_times(table: pa.Table) -> pa.Table:
    for name in ("time", "published"):
        spelled = table[name].cast(pa.timestamp("us")).cast(pa.string())
        spelled = pc.binary_join_element_wise(pc.replace_substring(spelled, " ", "T"), "Z", "")
        table = _replaced(table, name, spelled)
    return table


def _spelled_vectors(table: pa.Table) -> pa.ChunkedArray:
    return table["vector"].cast(pa.list_(pa.string()))


def _replaced(table: pa.Table, name: str, column: pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, column)


def _in_parts(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        for start in range(0, len(table), _ROWS_AT_ONCE):
            part = table.slice(start, _ROWS_AT_ONCE)
            has_many = len(part) - part["vector"].null_count > _VECTORS_AT_ONCE
            step = _VECTORS_AT_ONCE if has_many else _ROWS_AT_ONCE
            yield from (part.slice(first, step) for first in range(0, len(part), step))


def _write_parquet(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    with pyarrow.parquet.ParquetWriter(file, EXPORT_SCHEMA) as writer:
        for table in tables:
            writer.write_table(table)


# By the file's ending, as for lists.
WRITERS: dict[str, Callable[[Iterable[pa.Table], IO[bytes]], None]] = {
    "": _write_json_lines,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".csv": _write_csv,
    ".parquet": _write_parquet,
}
