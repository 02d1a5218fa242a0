"""Reads JSON Lines and JSON arrays."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.json

from antrail.eventlog.batch import Array
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.fields.columns import Columns
from antrail.producers.files.rows import RECORD_ROWS, Block, Records, Skip, arrow_rows

SCHEMA_LINES = 100

_ARROW_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
}
_RECORDS = msgspec.json.Decoder(dict[str, Any])
_RECORD_OR_ARRAY = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]])
_INVALID = (msgspec.DecodeError, RecursionError)


def read_json(first: bytes, blocks: Iterator[bytes], columns: Columns) -> Iterator[Block]:
    start = first.lstrip().partition(b"\n")[0].rstrip()
    if start.endswith((b"{", b"[")) or (start.startswith(b"[") and not start.endswith(b"]")):
        yield from _document(b"".join(chain([first], blocks)), columns)
        return
    line, has_records = 1, False
    for block in chain([first], blocks):
        count = block.count(b"\n")
        if (table := _flat_table(block, count)) is not None and _is_uniform(table, columns):
            yield arrow_rows(table, line)
        else:
            records, lines, broken = _decode_lines(block, line, count, columns)
            if broken and not records and not has_records:
                raise AntrailError(f"Line {broken[0].line} is not a JSON object or array of them.")
            if not records and not broken:
                line += count
                continue
            yield from _in_parts(records, lines, broken)
        line, has_records = line + count, True


def _is_uniform(table: pa.Table, columns: Columns) -> bool:
    """Whether its rows mean what its records do. A table cannot tell null from left out."""
    names = table.column_names
    gaps = {name for name in names if table[name].null_count and columns.has_meaning(name)}
    if not gaps:
        return True
    roles = columns.match(names).roles
    claims = Counter(role for name in names for role in columns.roles.tiers(name))
    optional = ["id", "time", "quantity", *(["value"] if "type" in roles else [])]
    return gaps <= {roles[role] for role in optional if role in roles and claims[role] <= 1}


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


def _decode_lines(
    block: bytes, first: int, count: int, columns: Columns
) -> tuple[list[Any], Array, list[Skip]]:
    try:
        records = _RECORDS.decode_lines(block)
        if len(records) == count > 1:
            return records, np.arange(first, first + count), []
    except _INVALID:
        pass
    records, lines, broken = [], [], []
    for line, text in enumerate(block.split(b"\n"), first):
        try:
            found = _unwrap(_RECORD_OR_ARRAY.decode(text), columns) if text.strip() else []
        except _INVALID:
            broken.append(Skip(line, "not a JSON object", text.decode()))
        else:
            records += found
            lines += [line] * len(found)
    return records, np.array(lines, np.int64), broken


def _document(content: bytes, columns: Columns) -> Iterator[Records]:
    """One value spread over many lines. Its records are numbered in place of lines."""
    try:
        records = _unwrap(_RECORD_OR_ARRAY.decode(content), columns)
    except _INVALID as error:
        raise AntrailError(f"It is neither JSON Lines nor an array of objects: {error}.") from None
    return _in_parts(records, np.arange(1, len(records) + 1), []) if records else iter(())


def _in_parts(records: list[Any], lines: Array, broken: list[Skip]) -> Iterator[Records]:
    for start in range(0, max(len(records), 1), RECORD_ROWS):
        some = slice(start, start + RECORD_ROWS)
        yield Records(records[some], lines[some], [] if start else broken)


def _unwrap(value: Any, columns: Columns) -> list[dict[str, Any]]:
    """APIs wrap their records, as Gorse does in `{"Cursor": "", "Feedback": [...]}`."""
    if isinstance(value, list):
        return value
    lists = [name for name, inner in value.items() if isinstance(inner, list) and inner]
    # Beside a user or an item, a list of objects belongs to that one event.
    for name in lists if len(value) <= 2 else ():
        roles = columns.match([other for other in value if other != name]).roles
        if roles.keys().isdisjoint({"user", "item"}) and set(map(type, value[name])) == {dict}:
            return list(value[name])
    return [value]
