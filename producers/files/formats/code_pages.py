"""Which encoding a text is in, where the user has not said."""

import re

from antrail.eventlog.common.errors import AntrailError
from antrail.producers.files.tables.headers import NoTableError

NOT_TEXT = "It has NUL bytes, and is not Parquet or a workbook. For UTF-16 add --encoding."
WINDOWS = "cp1252"

# Unicode, and the code pages that spreadsheets save in.
_CANDIDATES = (
    "utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp1257"
    " cp874 gb18030 big5 cp932 cp949 koi8-r cp850 mac_roman"
)
# A guess this close to the best is as likely. A few words never tell Western code pages apart.
_MARGIN = 0.01
_SAMPLE_BYTES = 64 << 10
_CELL = re.compile(rb'[^\n\r\t,;"]+')


def encoding_of(block: bytes) -> str:
    """Unicode or Windows-1252. Telling other code pages apart is too unsure for ids, so the guess
    is only offered. `block` is the first one that is not ASCII."""
    is_wide = b"\0" in block[:1000]
    if not is_wide and _is_mostly_utf8(block):
        return "utf-8"
    import chardet

    # Numbers and ASCII ids would drown the few words that there are, so only the header is added.
    words = dict.fromkeys(cell for cell in _CELL.findall(block) if not cell.isascii())
    lines = [block[:100].splitlines()[0], *words, b""]
    sample = (block if is_wide else b"\n".join(lines))[:_SAMPLE_BYTES]
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_CANDIDATES.split(), compat_names=False
    )
    best, bar = guesses[0]["encoding"], guesses[0]["confidence"] - _MARGIN
    if best and best.startswith("utf"):
        return best
    if is_wide or best is None:
        raise NoTableError(NOT_TEXT if is_wide else "It is not text, Parquet or a workbook.")
    western = sample.decode(WINDOWS, "replace")
    likely = (guess["encoding"] for guess in guesses if guess["confidence"] >= bar)
    if any(sample.decode(name or WINDOWS, "ignore") == western for name in likely):
        return WINDOWS
    word = next(iter(words))[:40]
    raise AntrailError(
        f"The text is not UTF-8. Add --encoding {best} if it says {word.decode(best, 'ignore')!r},"
        f" --encoding {WINDOWS} if it says {word.decode(WINDOWS, 'replace')!r}, or another"
        " --encoding."
    )


def _is_mostly_utf8(block: bytes) -> bool:
    """Detectors take one stray byte to rule UTF-8 out, and then every other letter is garbled."""
    sound = block.decode(errors="ignore")
    strays = len(block) - len(sound.encode())
    return strays <= len(sound) - len(sound.encode("ascii", "ignore"))
