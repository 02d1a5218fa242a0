"""The rules for ids, numbers, flags and lists. Each takes a column of any type."""

import ast
import re
from decimal import Decimal

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.errors import AntrailError
from antrail.producers.files.rows import as_array, as_text, whole
from antrail.state.compiled import Array

FLAGS = ("0", "1", "true", "false", "t", "f", "yes", "no", "y", "n")

_NO_VALUE = r"NA N/A n/a NaN nan NAN NaT NULL null Null None \N <NA> undefined (null) #N/A #REF!"
_NO_VALUES = pa.array(["", "(not set)", "#VALUE!", "#DIV/0!", "#NAME?", *_NO_VALUE.split()])
_NO_TEXT = pa.scalar(None, pa.string())
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_EXPONENT = r"^-?[0-9]([.,][0-9]+)?[eE]\+[0-9]{1,2}$"
# 2.000 is left alone, since it may be two thousand.
_WHOLE_DECIMAL = r"^(-?[0-9]+)[.,](00?|0{4,})$|^(-?[0-9]{4,})[.,]000$"
_GROUPED = "^-?[1-9][0-9]{0,2}([,\u00a0\u202f][0-9]{3})+$"
_TRUE = pa.array(["true", "t", "yes", "y", "in stock", "in_stock"])
_FALSE = pa.array(["false", "f", "no", "n", "out of stock", "out_of_stock"])


def mask(condition: pa.Array) -> Array:
    """A numpy mask in which null is false."""
    values: Array = condition.fill_null(False).to_numpy(zero_copy_only=False)
    return values


def trimmed(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        return as_array([as_text(value) for value in column.to_pylist()])
    return pc.utf8_trim_whitespace(column.cast(pa.string()))


def texts(column: pa.Array) -> pa.Array:
    """Trimmed text, with null for a blank and for each usual spelling of "no value"."""
    text = trimmed(column)
    missing = pc.is_in(text, _NO_VALUES)
    return pc.if_else(missing, _NO_TEXT, text) if missing.true_count else text


def ids(column: pa.Array) -> pa.Array:
    """Ids as text. A number that a spreadsheet or a data frame respelled gets its digits back."""
    if pa.types.is_integer(column.type):
        return column.cast(pa.string())
    if pa.types.is_floating(column.type):
        return _float_ids(column)
    if pa.types.is_string(column.type) and not pc.ascii_is_decimal(column).false_count:
        return column
    text = _unpadded(column)
    content = bytes(text.buffers()[2] or b"")
    if not any(sign in content for sign in (b"+", b",", b"\xa0", b"\xe2\x80\xaf", b".0")):
        return text
    encoded = text.dictionary_encode()
    spellings = pc.replace_substring_regex(encoded.dictionary, _WHOLE_DECIMAL, r"\1\3")
    grouped = pc.match_substring_regex(spellings, _GROUPED)
    if grouped.true_count:
        ungrouped = pc.replace_substring_regex(spellings, r"[^-0-9]", "")
        spellings = pc.if_else(grouped, ungrouped, spellings)
    exponents = pc.match_substring_regex(spellings, _EXPONENT)
    if exponents.true_count:
        digits = [_expand(spelling) for spelling in spellings.filter(exponents).to_pylist()]
        spellings = pc.replace_with_mask(spellings, exponents, pa.array(digits))
    return spellings.take(encoded.indices)


def _unpadded(column: pa.Array) -> pa.Array:
    """A name of several words keeps a final space, which catalogues do use to tell two apart."""
    text = texts(column)
    if not pa.types.is_string(column.type) or not pc.ends_with(column, " ").true_count:
        return text
    is_name = pc.and_(pc.match_substring(text, " "), pc.invert(pc.starts_with(column, " ")))
    return pc.if_else(is_name, column, text)


def _float_ids(column: pa.Array) -> pa.Array:
    values = column.to_numpy(zero_copy_only=False)
    missing = ~np.isfinite(values)
    values = np.where(missing, 0, values)
    if (largest := np.abs(values).max(initial=0)) >= 2 ** (np.finfo(values.dtype).nmant + 1):
        raise _lost_digits(str(largest))
    if (values % 1).any():
        return texts(column)
    return pa.array(values.astype(np.int64), mask=missing).cast(pa.string())


def _expand(spelling: str) -> str:
    number = Decimal(spelling.replace(",", "."))
    # Spreadsheets turn to exponents, and round, from twelve digits on.
    if number.adjusted() >= 11:
        raise _lost_digits(spelling)
    return str(int(number)) if number == int(number) else spelling


def _lost_digits(example: str) -> AntrailError:
    return AntrailError(
        f"The id {example} was stored as a rounded number, so different ids may look the same."
        " Export or load that column as text."
    )


def numbers(column: pa.Array) -> Array:
    """Floats, with NaN for whatever is not a finite number. A comma is a decimal point."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        values = column.cast(pa.float64(), safe=False)
    else:
        encoded = trimmed(column).dictionary_encode()
        text = pc.replace_substring(pc.utf8_normalize(encoded.dictionary, "NFKC"), ",", ".")
        text = pc.replace_substring(text, "−", "-")
        readable = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, _NO_TEXT)
        values = readable.cast(pa.float64()).take(encoded.indices)
    floats = values.to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(floats), floats, np.nan)


def signs(column: pa.Array) -> Array:
    """The sign of each amount, however its digits are grouped. Accountants write -5 as (5)."""
    if not pa.types.is_string(column.type):
        return np.sign(numbers(column))
    encoded = column.dictionary_encode()
    text = pc.replace_substring_regex(trimmed(encoded.dictionary), r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    digits = pc.replace_substring_regex(text, r"[\pZ.,']", "")
    return np.sign(numbers(pa.array(numbers(digits)).take(encoded.indices)))


def flags(column: pa.Array) -> Array:
    """1 for yes or a positive count, 0 for no, and NaN for anything else."""
    values = np.sign(numbers(column))
    if np.isnan(values).any():
        text = pc.ascii_lower(trimmed(column))
        values[mask(pc.is_in(text, _TRUE))] = 1
        values[mask(pc.is_in(text, _FALSE))] = 0
    return np.where(values < 0, np.nan, values)


def is_flag(text: str) -> bool:
    """Also true of -1, which some data sets have for no."""
    return text.strip().lower().removesuffix(".0") in (*FLAGS, "-1")


def list_separator(column: pa.Array, candidates: str) -> str | None:
    """The first of `candidates` that a column of lists uses."""
    if not pa.types.is_string(column.type):
        return None
    text = texts(column)
    return next((sign for sign in candidates if pc.match_substring(text, sign).true_count), None)


def lists(column: pa.Array, separator: str | None) -> tuple[pa.Array, Array]:
    """The entries of all the lists in a column, and the row that each came from."""
    if not pa.types.is_nested(column.type):
        text = texts(column) if pa.types.is_string(column.type) else ids(column)
        if pc.match_substring_regex(text, r"^[\[{].*[\]}]$").true_count:
            entries = [_bracketed(cell, separator or "|") for cell in text.to_pylist()]
            column = pa.array(entries, pa.list_(pa.string()))
        else:
            column = pc.split_pattern(text, separator or "|")
    if not hasattr(column.type, "value_type") or pa.types.is_nested(column.type.value_type):
        raise AntrailError(f"A list must hold plain values, not {column.type}.")
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    return whole(column.flatten()), np.repeat(np.arange(len(column)), lengths)


def _bracketed(cell: str | None, separator: str) -> list[str | None]:
    """A list as JSON, Python, numpy or PostgreSQL prints it."""
    if cell is None or cell[0] + cell[-1] not in ("[]", "{}"):
        return list(cell.split(separator)) if cell else []
    try:
        return [as_text(entry) for entry in msgspec.json.decode(cell, type=list)]
    except (msgspec.DecodeError, RecursionError):
        bare = r"[^,]+" if "," in cell else r"\S+"
        entries = re.findall(rf"""\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|{bare})""", cell[1:-1])
        return [_unquoted(entry) for entry in entries]


def _unquoted(entry: str) -> str:
    try:
        return str(ast.literal_eval(entry)) if entry[0] in "'\"" else entry
    except (SyntaxError, ValueError):
        return entry
