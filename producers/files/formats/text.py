"""Turns a stream of bytes into blocks of whole UTF-8 lines."""

import codecs
from collections.abc import Iterator
from itertools import chain
from typing import IO

from antrail.eventlog.common.errors import AntrailError
from antrail.producers.files.formats.code_pages import encoding_of

BLOCK_BYTES = 4 << 20
MAX_LINE_BYTES = 64 << 20


class Text:
    """With no `encoding`, the first block that is not ASCII decides it."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        self._stream = stream
        self._encoding = encoding
        self._is_given = encoding is not None

    @property
    def notes(self) -> list[str]:
        if self._is_given or (self._encoding or "utf").startswith("utf"):
            return []
        return [f"Text was assumed to be {self._encoding}; if not, add --encoding"]

    def blocks(self) -> Iterator[bytes]:
        """Yield blocks that end with a line, with every kind of line end made a line feed."""
        lines = rest = b""
        for block in self._utf8():
            block = rest + block
            # A final carriage return waits for the line feed that may follow it.
            end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
            rest = block[end:]
            if len(rest) > MAX_LINE_BYTES:
                raise AntrailError(f"A line is longer than the limit of {MAX_LINE_BYTES >> 20} MB.")
            if end:
                if lines:
                    yield _line_feeds(lines)
                lines = block[:end]
        # A last line with no end joins the others, since a block's rows are judged together.
        if lines or rest:
            yield _line_feeds(lines + rest + b"\n" if rest else lines)

    def _utf8(self) -> Iterator[bytes]:
        blocks, line = iter(lambda: self._stream.read(BLOCK_BYTES), b""), 1
        for block in blocks:
            if self._encoding is None and block.isascii():
                line += _line_ends(block)
                yield block
                continue
            if self._encoding is None:
                block += self._stream.readline(MAX_LINE_BYTES)
                self._encoding = encoding_of(block)
            try:
                for text in codecs.iterdecode(chain([block], blocks), self._encoding):
                    line += _line_ends(lines := text.encode().replace(codecs.BOM_UTF8, b""))
                    yield lines
            except UnicodeDecodeError as error:
                line += _line_ends(error.object[: error.start])
                raise AntrailError(
                    f"Line {line} is not {self._encoding}: it has the byte"
                    f" {error.object[error.start]:#x}. Correct it, or name the right encoding with"
                    " --encoding."
                ) from None
            except (UnicodeError, LookupError) as error:
                raise AntrailError(f"{error}. Name the right encoding with --encoding.") from None


def _line_ends(block: bytes) -> int:
    return block.count(b"\n") or block.count(b"\r")


def _line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
