"""Reads JSON Lines and JSON arrays."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.json

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.fields.columns import Columns
from antrail.eventlog.formats.batch import Array
from antrail.producers.files.tables.rows import (
    RECORD_ROWS,
    Block,
    Records,
    Rows,
    Skip,
    arrow_rows,
    has_role,
)

SCHEMA_LINES = 100
# A table has a cell for each field of any record, so records that share few fields stay records.
MAX_COLUMNS = 200
ARRAY_ROWS = 1 << 16

_ARROW_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
}
_RECORDS = msgspec.json.Decoder(dict[str, Any])
_RECORD_OR_ARRAY = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]])
_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])
_INVALID = (msgspec.DecodeError, RecursionError)


def read_json(first: bytes, blocks: Iterator[bytes], columns: Columns) -> Iterator[Block]:
    start, _, rest = first.lstrip().partition(b"\n")
    start, tables = start.rstrip(), _Tables(columns)
    begun = [first] if rest.strip() else [first, *islice(blocks, 1)]
    is_one_line = len(begun) == 1 and not rest.strip()
    is_array = start.startswith(b"[") and (is_one_line or not start.endswith(b"]"))
    if is_array or start.endswith((b"{", b"[")):
        yield from _document(b"".join(chain(begun, blocks)), tables, columns)
        return
    line, has_records = 1, False
    for block in chain(begun, blocks):
        count = block.count(b"\n")
        if found := tables.of_lines(block, count, line):
            yield found
        else:
            records, lines, broken = _decode_lines(block, line, count, columns)
            if broken and not records and not has_records:
                raise AntrailError(f"Line {broken[0].line} is not a JSON object or array of them.")
            if not records and not broken:
                line += count
                continue
            yield from _in_parts(records, lines, broken)
        line, has_records = line + count, True


class _Tables:
    """The quick way, for records of plain values and lists of them, each field of one type."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        # Records whose fields the top of their block did not show.
        self._rare: list[dict[str, Any]] = []

    def of_lines(self, block: bytes, count: int, first: int) -> Rows | None:
        if not block.startswith(b"{") or block.count(b"\n{") + 1 != count:
            return None
        return self.rows(block, block.split(b"\n", SCHEMA_LINES)[:-1], count, first)

    def rows(self, text: bytes, top: list[bytes], count: int, first: int) -> Rows | None:
        """`text` has `count` records, of which `top` are the first."""
        try:
            table = self._table(text, list(map(_RECORDS.decode, top)))
        except (*_INVALID, KeyError, pa.ArrowInvalid):
            self._rare = []
            return None
        optional = self._optional(table, text)
        if len(table) != count or optional is None:
            return None
        return arrow_rows(table, first, optional)

    def _table(self, text: bytes, examples: list[dict[str, Any]]) -> pa.Table:
        try:
            return _parse(text, [*self._rare, *examples])
        except pa.ArrowInvalid as error:
            if "unexpected field" not in str(error):
                raise
            shapes = {tuple(record): record for record in _RECORDS.decode_lines(text)}
            if len(set().union(*shapes)) > MAX_COLUMNS:
                raise
        self._rare = list(shapes.values())
        return _parse(text, [*self._rare, *examples])

    def _optional(self, table: pa.Table, text: bytes) -> list[str] | None:
        """The fields that records leave out. A table cannot tell that from null, so this is None
        if one that matters is now left out and now null."""
        optional, has_nulls = [], b"null" in text
        if has_nulls and b'\\":' not in text:
            written = text.count(b'":null') or text.count(b'": null')
            if written == sum(column.null_count for column in table.columns):
                return []
        for name in table.column_names:
            gaps, nulls = table[name].null_count, 0
            if gaps and has_nulls and has_role(name, self._columns):
                nulls = len(re.findall(b'"%s"\\s*:\\s*null' % re.escape(name.encode()), text))
                if nulls not in (0, gaps) or not name.isascii():
                    return None
            optional += [name] if gaps > nulls else []
        return optional


def _parse(text: bytes, examples: Iterable[Mapping[str, Any]]) -> pa.Table:
    """Raises ArrowInvalid if a record does not fit the fields and the types of the examples."""
    return pyarrow.json.read_json(
        pa.BufferReader(text),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
        pyarrow.json.ParseOptions(
            explicit_schema=_schema(examples),
            newlines_in_values=True,
            unexpected_field_behavior="error",
        ),
    )


def _schema(records: Iterable[Mapping[str, Any]]) -> pa.Schema:
    """Raises KeyError for anything but plain values and lists of them."""
    types: dict[str, pa.DataType | None] = {}
    for name, value in chain.from_iterable(record.items() for record in records):
        if value is None or value == []:
            types.setdefault(name, None)
        elif isinstance(value, list):
            types[name] = pa.list_(_ARROW_TYPES[type(value[0])])
        elif type(value) is not int or types.get(name) != pa.float64():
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


def _document(content: bytes, tables: _Tables, columns: Columns) -> Iterator[Block]:
    """One value that takes the whole file. Its records are numbered in place of lines."""
    try:
        if not content.lstrip().startswith(b"["):
            yield from _numbered(_unwrap(_RECORDS.decode(content), columns), 1)
            return
        elements: list[Any] = _ELEMENTS.decode(content)
        for start in range(0, len(elements), ARRAY_ROWS):
            some = elements[start : start + ARRAY_ROWS]
            rows = tables.rows(b"\n".join(some), some[:SCHEMA_LINES], len(some), start + 1)
            yield from [rows] if rows else _numbered(list(map(_RECORDS.decode, some)), start + 1)
    except _INVALID as error:
        raise AntrailError(f"It is neither JSON Lines nor an array of objects: {error}.") from None


def _numbered(records: list[Any], first: int) -> Iterator[Records]:
    return _in_parts(records, np.arange(first, first + len(records)), [])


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
