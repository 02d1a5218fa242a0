"""Reads JSON Lines, JSON arrays and lists of dicts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.json

from antrail.eventlog.errors import AntrailError
from antrail.eventlog.events import Event
from antrail.producers.files.rows import Rows, Skip, as_array, whole
from antrail.state.compiled import Array

MAX_FIELDS = 10_000
SCHEMA_LINES = 100

EVENT_FIELDS = frozenset(Event.__struct_fields__)

# The fields met so far, in order. A record may leave some out.
Names = dict[str, None]

_ARROW_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
}
_RECORDS = msgspec.json.Decoder(dict[str, Any])
_RECORD_OR_ARRAY = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]])
_INVALID = (msgspec.DecodeError, RecursionError)


def read_json(first: bytes, blocks: Iterator[bytes]) -> Iterator[Rows]:
    start = first.lstrip().partition(b"\n")[0].rstrip()
    if start.endswith((b"{", b"[")) or (start.startswith(b"[") and not start.endswith(b"]")):
        yield _document_rows(b"".join(chain([first], blocks)))
        return
    names: Names = {}
    line = 1
    for block in chain([first], blocks):
        count = block.count(b"\n")
        if (table := _flat_table(block, count)) is not None:
            yield _table_rows(table, np.arange(line, line + count), names)
        else:
            records, lines, broken = _decode_lines(block, line, count)
            if broken and not records and not names:
                raise AntrailError(f"Line {broken[0].line} is not a JSON object or array of them.")
            yield record_rows(records, lines, names, broken)
        line += count


def record_rows(
    records: Sequence[Mapping[str, Any]], lines: Array, names: Names, broken: Sequence[Skip] = ()
) -> Rows:
    is_known = names.keys() >= set().union(*records)
    fields = _gather(names, () if is_known else chain.from_iterable(records))

    @cache
    def column(index: int) -> pa.Array:
        name = fields[index]
        return as_array([record.get(name) for record in records])

    return Rows(fields, lines, column, broken, is_json=True)


def _table_rows(table: pa.Table, lines: Array, names: Names) -> Rows:
    fields = _gather(names, table.column_names)

    def column(index: int) -> pa.Array:
        present = fields[index] in table.column_names
        return whole(table[fields[index]] if present else pa.nulls(len(table)))

    return Rows(fields, lines, column, is_json=True)


def _gather(names: Names, more: Iterable[str]) -> list[str]:
    names |= dict.fromkeys(more)
    if len(names) > MAX_FIELDS:
        raise AntrailError(f"The records have over {MAX_FIELDS:,} different fields.")
    if "type" in names and names.keys() <= EVENT_FIELDS:
        names["user"] = None  # Catalogue events have none, and often come first.
    return list(names)


def _flat_table(block: bytes, count: int) -> pa.Table | None:
    """The quick way, for a block whose first lines show all its fields and their types."""
    if not block.startswith(b"{") or block.count(b"\n{") + 1 != count:
        return None
    try:
        top = [_RECORDS.decode(line) for line in block.split(b"\n", SCHEMA_LINES)[:-1]]
        schema = _schema(top)
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
    except (*_INVALID, KeyError, pa.ArrowInvalid):
        return None
    return table if len(table) == count else None


def _schema(records: Sequence[Mapping[str, Any]]) -> pa.Schema:
    """Raises KeyError for anything but plain values and lists of them."""
    types: dict[str, pa.DataType | None] = {}
    for name, value in chain.from_iterable(record.items() for record in records):
        if value is None or value == []:
            types.setdefault(name, None)
        elif isinstance(value, list):
            types[name] = pa.list_(_ARROW_TYPES[type(value[0])])
        else:
            types[name] = _ARROW_TYPES[type(value)]
    return pa.schema({name: kind or pa.string() for name, kind in types.items()})


def _decode_lines(block: bytes, first: int, count: int) -> tuple[list[Any], Array, list[Skip]]:
    try:
        records = _RECORDS.decode_lines(block)
        if len(records) == count > 1:
            return records, np.arange(first, first + count), []
    except _INVALID:
        pass
    records, lines, broken = [], [], []
    for line, text in enumerate(block.split(b"\n"), first):
        try:
            found = _unwrap(_RECORD_OR_ARRAY.decode(text)) if text.strip() else []
        except _INVALID:
            broken.append(Skip(line, "not a JSON object", text.decode()))
        else:
            records += found
            lines += [line] * len(found)
    return records, np.array(lines), broken


def _document_rows(content: bytes) -> Rows:
    """One value spread over many lines. Its records are numbered in place of lines."""
    try:
        records = _unwrap(_RECORD_OR_ARRAY.decode(content))
    except _INVALID as error:
        raise AntrailError(f"It is neither JSON Lines nor an array of objects: {error}.") from None
    return record_rows(records, np.arange(1, len(records) + 1), {})


def _unwrap(value: Any) -> list[dict[str, Any]]:
    """APIs wrap their records, as Gorse does in `{"Cursor": "", "Feedback": [...]}`."""
    if isinstance(value, list):
        return value
    for inner in value.values() if len(value) <= 2 else ():
        if isinstance(inner, list) and inner and all(isinstance(entry, dict) for entry in inner):
            return inner
    return [value]
