"""Writes lists to a file: JSON Lines, CSV or Parquet, by the file's ending."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from antrail.consumers.commands import event_export
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.escaping import inert
from antrail.eventlog.formats.lists import RankedList
from antrail.state.core.query import Query
from antrail.state.engine import Engine
from antrail.state.queries.ranked_lists import ListRequest

STANDARD_OUTPUT = Path("-")
TABLE_SCHEMA = pa.schema(
    [
        ("kind", pa.string()),
        ("id", pa.string()),
        ("model", pa.string()),
        ("rank", pa.int32()),
        ("item", pa.string()),
        ("score", pa.float64()),
        ("as_of", pa.timestamp("us", "UTC")),
        ("events", pa.int64()),
    ]
)

_GROUP_ROWS = 1 << 16
_RANKED_AT_ONCE = 4096


def current_lists(engine: Engine, novelty: float | None = None) -> Iterator[RankedList]:
    """The lists that a service with this state would publish, in the order of their keys.

    `novelty` is for the users' lists. It is checked at once, before a file is opened for them.
    """
    length = engine.settings.lists.length
    owners = [
        (ListRequest("item", Query(length)), sorted(engine.items())),
        (ListRequest("trending", Query(length)), [""]),
        (ListRequest("user", Query(length, novelty=novelty)), sorted(engine.users())),
    ]
    return (
        ranked
        for request, ids in owners
        for start in range(0, len(ids), _RANKED_AT_ONCE)
        for ranked in engine.ranked_lists(request, ids[start : start + _RANKED_AT_ONCE])
    )


class Export:
    """Checks the path at once, so that a mistake in it does not show only after a long replay."""

    def __init__(self, path: Path) -> None:
        suffix = path.suffix.lower()
        if suffix not in _WRITERS:
            raise AntrailError(f"{path} must end in .jsonl, .csv or .parquet.")
        if path.is_dir() or not path.parent.is_dir():
            raise AntrailError(f"{path} must be a file in a folder that exists.")
        self.path = path
        self._suffix = suffix

    def write(self, lists: Iterable[RankedList], progress: Callable[[int], None]) -> int:
        """Return the number of lists. A file is replaced only once the new one is complete."""
        count = 0

        def counting() -> Iterator[RankedList]:
            nonlocal count
            for ranked in lists:
                count += 1
                if count % _RANKED_AT_ONCE == 0:
                    progress(count)
                yield ranked

        with _replacing(self.path) as file:
            _WRITERS[self._suffix](counting(), file)
        return count

    def write_events(self, tables: Iterable[pa.Table]) -> int:
        """Return the number of events."""
        counts: list[int] = []

        def counting() -> Iterator[pa.Table]:
            for table in tables:
                counts.append(len(table))
                yield table

        with _replacing(self.path) as file:
            event_export.WRITERS[self._suffix](counting(), file)
        return sum(counts)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    try:
        with _new_file(path) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AntrailError(f"{path} cannot be written: {error}.") from None


@contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    if path == STANDARD_OUTPUT:
        yield sys.stdout.buffer
    elif path.is_symlink() or (path.exists() and not path.is_file()):
        with path.open("wb") as file:
            yield file
    else:
        partial = path.with_name(f".{path.name}.partial")
        try:
            with partial.open("wb") as file:
                if path.exists():
                    partial.chmod(path.stat().st_mode)
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _write_json_lines(lists: Iterable[RankedList], file: IO[bytes]) -> None:
    encode = msgspec.json.Encoder().encode
    file.writelines(encode(ranked) + b"\n" for ranked in lists)


def _groups(lists: Iterable[RankedList]) -> Iterator[list[RankedList]]:
    """Whole lists, with about `_GROUP_ROWS` entries in all."""
    group, rows = [], 0
    for ranked in lists:
        group.append(ranked)
        rows += len(ranked.items)
        if rows >= _GROUP_ROWS:
            yield group
            group, rows = [], 0
    if group:
        yield group


def _entry_rows(lists: Iterable[RankedList]) -> Iterator[pa.RecordBatch]:
    for group in _groups(lists):
        sizes = np.array([len(each.items) for each in group])
        owners = np.repeat(np.arange(len(group)), sizes)
        listed = [entry for each in group for entry in each.items]
        columns = {
            "rank": np.arange(1, len(listed) + 1) - (sizes.cumsum() - sizes)[owners],
            "item": [entry.item for entry in listed],
            "score": [entry.score for entry in listed],
        }
        for name in ("kind", "id", "model", "as_of", "events"):
            values = [getattr(each, name) for each in group]
            columns[name] = pa.array(values, TABLE_SCHEMA.field(name).type).take(owners)
        yield pa.RecordBatch.from_pydict(columns, TABLE_SCHEMA)


def _as_cells(rows: pa.RecordBatch) -> pa.RecordBatch:
    for name, spell in (("id", inert), ("item", inert), ("as_of", msgspec.to_builtins)):
        encoded = rows[name].dictionary_encode()
        cells = pa.array(map(spell, encoded.dictionary.to_pylist()), pa.string())
        rows = rows.set_column(TABLE_SCHEMA.names.index(name), name, cells.take(encoded.indices))
    return rows


def _write_csv(lists: Iterable[RankedList], file: IO[bytes]) -> None:
    # The byte-order mark makes Excel read UTF-8. Arrow quotes all text, which keeps a semicolon
    # in an id from starting a cell where that is the separator.
    file.write(f"{','.join(TABLE_SCHEMA.names)}\r\n".encode("utf-8-sig"))
    options = pyarrow.csv.WriteOptions(include_header=False, eol="\r\n")
    for rows in _entry_rows(lists):
        pyarrow.csv.write_csv(_as_cells(rows), file, options)


def _write_parquet(lists: Iterable[RankedList], file: IO[bytes]) -> None:
    with pyarrow.parquet.ParquetWriter(file, TABLE_SCHEMA) as writer:
        for rows in _entry_rows(lists):
            writer.write_batch(rows)


_WRITERS: dict[str, Callable[[Iterable[RankedList], IO[bytes]], Any]] = {
    "": _write_json_lines,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".csv": _write_csv,
    ".parquet": _write_parquet,
}
