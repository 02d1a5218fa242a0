"""Reads CSV and its relatives: tabs, semicolons, bars, `::` and single spaces."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.fields.columns import Columns
from antrail.producers.files.tables.headers import find_header, guess_header
from antrail.producers.files.tables.rows import Rows, Skip, arrow_rows

HEADER_SEARCH_LINES = 50
MAX_CELL_CHARACTERS = 1 << 20

# Parsers take one character, so `::` becomes the ASCII unit separator.
_COLONS = "\x1f"
_SEPARATORS = (_COLONS, "\t", ";", ",", "|", " ")
# Dialects that split this share of the rows alike count as equally good.
_REGULAR_ENOUGH = 0.8


class _Dialect(NamedTuple):
    separator: str
    quoted: bool

    def reader(self, lines: Sequence[str], *, strict: bool) -> Any:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )

    def prepare(self, block: bytes) -> bytes:
        # Some systems save é as two characters.
        block = (
            block if block.isascii() else normalize("NFC", block.decode(errors="ignore")).encode()
        )
        return block.replace(b"::", _COLONS.encode()) if self.separator == _COLONS else block


def read_delimited(first: bytes, blocks: Iterator[bytes], columns: Columns) -> Iterator[Rows]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    lines = first.split(b"\n", HEADER_SEARCH_LINES)[:HEADER_SEARCH_LINES]
    dialect, records, header = _choose_dialect([line[:20_000] for line in lines], columns)
    if header is None:
        names, start = [""] * _usual_width(records)[0], 0
    else:
        names, start = [name.strip() for name in records[header]], header + 1
    parser = _Parser(dialect, names, start + 1)
    for block in chain([first.split(b"\n", start)[-1]], blocks):
        yield parser.parse(dialect.prepare(block))
    parser.finish()


def _choose_dialect(
    lines: Sequence[bytes], columns: Columns
) -> tuple[_Dialect, list[list[str]], int | None]:
    """The separator that gives a known header, or else the most regular table."""
    readings: list[tuple[float, _Dialect, list[list[str]]]] = []
    records: list[list[str]]
    for separator in _SEPARATORS:
        dialect = _Dialect(separator, quoted=separator != _COLONS)
        texts = [dialect.prepare(line).decode() for line in lines]
        if not any(separator in text for text in texts):
            continue
        if separator == "\t" and not _well_quoted(texts, dialect):
            dialect = _Dialect(separator, quoted=False)
        records = [next(dialect.reader([text], strict=False), []) for text in texts]
        header = find_header(records[:1] if separator == " " else records, columns)
        # Spaces and bars also occur within cells, so they lose to any separator that fits.
        if header is not None and (separator != " " or not readings):
            return dialect, records, header
        width, share = _usual_width(records)
        if width > 1:
            readings.append((share > _REGULAR_ENOUGH or share, dialect, records))
    if not readings:
        readings = [(0, _Dialect(",", True), [[line.decode(errors="ignore")] for line in lines])]
    _, dialect, records = max(readings, key=lambda reading: reading[0])
    return dialect, records, guess_header(records, columns)


def _well_quoted(lines: Sequence[str], dialect: _Dialect) -> bool:
    try:
        list(dialect.reader(lines, strict=True))
    except csv.Error as error:
        return "end of data" in str(error)
    return True


def _usual_width(records: Sequence[Sequence[str]]) -> tuple[int, float]:
    widths = Counter(len(record) for record in records if "".join(record).strip())
    width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
    return width, count / max(widths.total(), 1)


class _Parser:
    """Arrow parses the blocks that hold one full row a line. Python's csv takes the others."""

    def __init__(self, dialect: _Dialect, names: list[str], line: int) -> None:
        self._dialect = dialect
        self._names = names
        self._least_width = max((i + 1 for i, name in enumerate(names) if name), default=len(names))
        self._line = line
        self._unfinished = b""

    def parse(self, block: bytes) -> Rows:
        block, self._unfinished = self._unfinished + block, b""
        table = self._regular_table(block)
        if table is None:
            return self._irregular_rows(block.decode())
        rows = arrow_rows(table.rename_columns(self._names), self._line)
        self._line += len(rows)
        return rows

    def finish(self) -> None:
        if self._unfinished:
            raise self._quote_error("it is never closed")

    def _regular_table(self, block: bytes) -> pa.Table | None:
        separator, quoted = self._dialect
        keys = [str(index) for index in range(len(self._names))]
        try:
            # The added empty line is a row of its own unless the block ends inside quotes.
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block + b"\n"),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(block) + 2, column_names=keys
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, quote_char=quoted and '"', ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(keys, pa.string())
                ),
            )
        except pa.ArrowInvalid:
            return None
        # Arrow takes a quote after a space for text.
        spaced = quoted and b'"' in block and f'{separator} "'.encode() in block
        if spaced and any(pc.any(pc.starts_with(cells, ' "')).as_py() for cells in table.columns):
            return None
        return table[:-1] if len(table) == block.count(b"\n") + 1 else None

    def _irregular_rows(self, text: str) -> Rows:
        width = len(self._names)
        cells: list[str] = []
        lines, broken = [], []
        for line, record in self._records(text):
            if len(record) == width:
                cells += record
            elif len(record) >= self._least_width and not "".join(record[width:]).strip():
                cells += (record + [""] * width)[:width]
            else:
                if "".join(record).strip():
                    row = self._dialect.separator.replace(_COLONS, "::").join(record)
                    broken.append(Skip(line, "wrong number of columns", row))
                continue
            lines.append(line)
        return Rows(
            self._names, np.array(lines), lambda i: pa.array(cells[i::width], pa.string()), broken
        )

    def _records(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """Yield records with their line numbers, and keep back one that the block cuts short."""
        first, lines = self._line, io.StringIO(text).readlines()
        reader = self._dialect.reader(lines, strict=True)
        while self._line - first < len(lines):
            start = self._line - first
            try:
                record = next(reader)
            except csv.Error as error:
                if "end of data" in str(error):
                    self._unfinished = "".join(lines[start:]).encode()
                    return
                if reader.line_num > start + 1:
                    raise self._quote_error(str(error)) from None
                # Text after a closing quote harms no other line. Arrow reads it this way too.
                record = next(self._dialect.reader([lines[start]], strict=False))
            yield self._line, record
            self._line = first + reader.line_num

    def _quote_error(self, cause: str) -> AntrailError:
        return AntrailError(
            f"A quote on line {self._line} would swallow the lines after it ({cause})."
            " Close or remove it."
        )
