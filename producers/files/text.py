"""Turns a stream of bytes into blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from antrail.eventlog.errors import AntrailError

BLOCK_BYTES = 4 << 20
MAX_LINE_BYTES = 64 << 20
WESTERN = "windows-1252"

# Whole words of high bytes are another script, and this pair is UTF-8 with a flaw elsewhere.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{5}|\xc3[\xa1-\xbf]")
# Windows-1250 read as 1252: signs within words, and letters where no Western language has them.
_CENTRAL = re.compile(
    "[³¹¿¾Ÿºþ](?<=[a-zó].)[a-zóê¹]|[³¹æñ](?<=[a-zó][aeiyo].)(?![a-zà-ÿ])|[£¯ª][a-zó]{2}"
    "|œ[clmnpræ]|[èÈ][aeiouáí]|[øØ][íáì]|[ìù][a-zšžø]"
    "|õ[a-df-z]".encode(WESTERN)
)


class Text:
    """`encoding` is None for as long as all has been ASCII, which fits any encoding."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        self._stream = stream
        self.encoding = encoding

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
        blocks = iter(lambda: self._stream.read(BLOCK_BYTES), b"")
        for block in blocks:
            if self.encoding is None and block.isascii():
                yield block
                continue
            if self.encoding is None:
                block += self._stream.readline(MAX_LINE_BYTES)
                is_wide = block.startswith((codecs.BOM_LE, codecs.BOM_BE))
                self.encoding = _encoding_of(block[:4] if is_wide else block)
            try:
                for text in codecs.iterdecode(chain([block], blocks), self.encoding):
                    yield text.encode().replace(codecs.BOM_UTF8, b"")
            except (UnicodeError, LookupError) as error:
                raise AntrailError(f"{error}. Name the right encoding with --encoding.") from None


def _encoding_of(sample: bytes) -> str:
    from bs4 import UnicodeDammit

    # A byte-order mark decides, and then the first of these that can decode the sample.
    encoding = UnicodeDammit(sample, user_encodings=["utf-8", WESTERN]).original_encoding or ""
    if encoding == WESTERN and (central := _central_sign(sample)):
        around = sample[max(central.start() - 8, 0) : central.end() + 8]
        western, other = (around.decode(name, "replace") for name in (WESTERN, "cp1250"))
        raise AntrailError(
            f"Its encoding is unclear. Add --encoding cp1250 if it says {other!r}, or"
            f" --encoding cp1252 if it says {western!r}."
        )
    if encoding.startswith("utf") or (encoding == WESTERN and not _NOT_WESTERN.search(sample)):
        return encoding
    raise AntrailError(
        "It is not UTF-8, UTF-16 or Windows-1252. Name its encoding, as in --encoding cp1251."
    )


def _central_sign(sample: bytes) -> re.Match[bytes] | None:
    """A Western catalogue has a few odd titles, so signs count only if they are not rare."""
    accented = len(sample.translate(None, bytes(range(128))))
    return next(islice(_CENTRAL.finditer(sample), accented // 50, None), None)


def _line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
