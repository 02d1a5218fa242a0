"""The one spelling of an id, however a spreadsheet, a data frame or a keyboard has written it."""

import re
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.formats.batch import MAX_ID_BYTES, Array

# 2.000 is left alone, since it may be two thousand.
_WHOLE_DECIMAL = re.compile(r"(-?[0-9]+)[.,](?:00?|0{4,})|(-?[0-9]{4,})[.,]000")
_GROUPED = re.compile("-?[1-9][0-9]{0,2}([,\u00a0\u202f][0-9]{3})+")
_EXPONENT = re.compile(r"-?[0-9]([.,][0-9]+)?[eE]\+[0-9]{1,2}")
# Spreadsheets turn to exponents, and round, from twelve digits on.
_ROUNDED_DIGITS = 12
# The most characters that NFC joins into one.
_MOST_COMPOSED = 4

# Text of these bytes alone is never respelled, unless it has ".0" in it.
_PLAIN_BYTES = bytes(range(0x21, 0x7F)).translate(None, b",+")
_MAY_CHANGE = r"[^ -~]|^ | $|^-?[0-9]+(,|\.0+$|[.0-9]*[eE]\+)"


def canonical_id(text: str) -> str:
    """Unicode NFC without spaces around it, and a whole number's digits alone.

    `17850.0`, `17,850` and `1.785E+04` are all `17850`, while `1.10` and `007` stay as they are.
    It never raises, and a second call changes nothing.
    """
    if text.isascii() and text.isalnum():
        return text
    text = composed(text, MAX_ID_BYTES)
    bare = text.strip()
    # Catalogues do use a final space to tell two names of several words apart.
    if " " in bare and text[-1] == " " != text[0]:
        return text
    return (
        _digits(bare) if "." in bare or "," in bare or "+" in bare or not bare.isascii() else bare
    )


def canonical_ids(texts: pa.Array) -> pa.Array:
    """`canonical_id` of each entry of an array of strings. Nulls stay null."""
    if pa.types.is_string(texts.type) and _are_plain(texts):
        return texts
    encoded = texts.dictionary_encode()
    spellings = encoded.dictionary.cast(pa.string())
    doubtful = pc.match_substring_regex(spellings, _MAY_CHANGE).fill_null(False)
    respelled = [*map(canonical_id, spellings.filter(doubtful).to_pylist())]
    spellings = pc.replace_with_mask(spellings, doubtful, pa.array(respelled, pa.string()))
    return spellings.take(encoded.indices)


def composed(text: str, longest: int) -> str:
    """Unicode NFC, whose time is quadratic in a run of accents. Text that would be over `longest`
    characters even so is left as it is."""
    is_hopeless = len(text.strip()) > _MOST_COMPOSED * longest
    return text if is_hopeless else normalize("NFC", text)


def is_rounded(text: str) -> bool:
    """Whether a canonical id is a number that has lost digits, as `8.8453E+18` has."""
    return "+" in text and bool(_EXPONENT.fullmatch(text)) and _has_lost_digits(text)


def text_bytes(texts: pa.Array) -> bytes:
    """The bytes of an array of strings, end to end. Searching them is far quicker than by row."""
    content, offsets = texts.buffers()[2], text_offsets(texts)
    return b"" if content is None else bytes(content[offsets[0] : offsets[-1]])


def text_offsets(texts: pa.Array) -> Array:
    """Where each string starts among those bytes, and where the last one ends."""
    if not len(texts):
        return np.zeros(1, np.int32)
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)


def _are_plain(texts: pa.Array) -> bool:
    content = text_bytes(texts)
    return not content.translate(None, _PLAIN_BYTES) and not (b"." in content and b".0" in content)


def _digits(text: str) -> str:
    if whole := _WHOLE_DECIMAL.fullmatch(text):
        return whole[1] or whole[2]
    if _GROUPED.fullmatch(text):
        return re.sub("[^-0-9]", "", text)
    if _EXPONENT.fullmatch(text) and not _has_lost_digits(text):
        number = Decimal(text.replace(",", "."))
        return str(int(number)) if number == int(number) else text
    return text


def _has_lost_digits(exponent: str) -> bool:
    return Decimal(exponent.replace(",", ".")).adjusted() + 1 >= _ROUNDED_DIGITS
