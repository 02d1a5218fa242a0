"""Tells an input's format from its content, and cuts it into blocks of rows."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any, NamedTuple
from unicodedata import normalize
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.escaping import printable
from antrail.eventlog.fields.columns import Columns
from antrail.producers.files.formats.code_pages import NOT_TEXT
from antrail.producers.files.formats.delimited import HEADER_SEARCH_LINES, read_delimited
from antrail.producers.files.formats.inputs import Input
from antrail.producers.files.formats.records import read_json
from antrail.producers.files.formats.text import Text
from antrail.producers.files.tables.headers import NoTableError, find_header, guess_header
from antrail.producers.files.tables.rows import Block, Rows, arrow_rows

BLOCK_ROWS = 1 << 17

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'\s*((//|#|```).*\s+)*((\[\s*)?\{\s*["}]|\[\s*\])')
_DAMAGED = (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException, CalamineError)


class Table(NamedTuple):
    """A file, or one sheet of a workbook. `found` is as in `Input`."""

    name: str
    blocks: Iterator[Block]
    found: bool
    text: Text | None = None


def tables(file: Input, columns: Columns, encoding: str | None) -> Iterator[Table]:
    with naming(file.name), file.open() as stream:
        magic = stream.read(4)
    with naming(file.name), file.open() as stream:
        if magic == b"PAR1":
            yield Table(file.name, _parquet_rows(_seekable(stream), file.name), file.found)
        elif magic in _WORKBOOKS:
            book = CalamineWorkbook.from_filelike(_seekable(stream))
            for sheet in book.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                    rows = _sheet_rows(cells, columns)
                    yield Table(f"{file.name}, sheet {sheet.name}", rows, found=True)
        else:
            text = Text(stream, encoding)
            yield Table(file.name, _text_rows(text, columns), file.found, text)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say which input an error came from."""
    try:
        yield
    except AntrailError as error:
        kind = NoTableError if isinstance(error, NoTableError) else AntrailError
        raise kind(f"{printable(name)}: {error}") from None
    except _DAMAGED as error:
        raise AntrailError(printable(f"{name} cannot be read: {error}.")) from None


def _seekable(stream: IO[bytes]) -> IO[bytes]:
    return stream if stream.seekable() else io.BytesIO(stream.read())


def _text_rows(text: Text, columns: Columns) -> Iterator[Block]:
    blocks = text.blocks()
    first = next(blocks, b"")
    if b"\0" in first[:1000]:
        raise NoTableError(NOT_TEXT)
    if _JSON_START.match(first):
        yield from read_json(first, blocks, columns)
    elif first.strip():
        yield from read_delimited(first, blocks, columns)


def _parquet_rows(stream: IO[bytes], name: str) -> Iterator[Rows]:
    # A partitioned data set keeps some columns in folder names, such as event_type=click.
    partitions: Mapping[str, str] = dict(re.findall(r"([^/\\=]+)=([^/\\]*)[/\\]", name))
    file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    first = 1
    for batch in file.iter_batches(BLOCK_ROWS, use_threads=False):
        for key, value in partitions.items():
            if key not in batch.schema.names:
                text = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                batch = batch.append_column(key, pa.repeat(text, len(batch)))
        yield arrow_rows(batch, first)
        first += len(batch)


def _sheet_rows(sheet: CalamineSheet, columns: Columns) -> Iterator[Rows]:
    records = sheet.to_python(skip_empty_area=False)
    if not records:
        return
    top = [[_cell_text(cell) for cell in record] for record in records[:HEADER_SEARCH_LINES]]
    header = find_header(top, columns)
    if header is None:
        header = guess_header(top, columns)
    start = 0 if header is None else header + 1
    names = [""] * len(top[0]) if header is None else [name.strip() for name in top[header]]

    def column(index: int) -> pa.Array:
        cells = [_cell_text(record[index]) for record in islice(records, start, None)]
        return pa.array(cells, pa.string())

    yield Rows(names, np.arange(start + 1, len(records) + 1), column)


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # A spreadsheet keeps 15 digits. The exponent tells the id check that some are lost.
        return f"{cell:.0f}" if abs(cell) < 1e15 else f"{cell:.16E}"
    return normalize("NFC", str(cell))
