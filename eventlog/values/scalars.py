"""The rules for one text, id, number, flag or list, whatever type it comes in."""

import ast
import math
import re
from enum import IntEnum
from typing import Any
from unicodedata import normalize

import msgspec
import numpy as np

from antrail.eventlog.formats.batch import MAX_ID_BYTES
from antrail.eventlog.formats.ids import canonical_id, is_rounded
from antrail.eventlog.values.faults import FaultError, overlong_id, rounded_id, unreadable_id

FLAGS = ("0", "1", "true", "false", "t", "f", "yes", "no", "y", "n")

_NO_VALUE = r"NA N/A n/a NaN nan NAN NaT NULL null Null None \N <NA> undefined (null) #N/A #REF!"
NO_VALUES = frozenset(["", "(not set)", "#VALUE!", "#DIV/0!", "#NAME?", *_NO_VALUE.split()])

_NUMBER = re.compile(r"[+-]?([0-9]++\.?[0-9]*+|\.[0-9]++)([eE][+-]?[0-9]++)?")
_LONGEST_NUMBER = 100
_YES = frozenset(["true", "t", "yes", "y", "in stock", "in_stock"])
_NO = frozenset(["false", "f", "no", "n", "out of stock", "out_of_stock"])
_GROUPING = re.compile(r"[\s.,']")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""


class Sign(IntEnum):
    """All that the kind of an event depends on in a rating, a flag or a quantity."""

    ABSENT = 0
    BLANK = 1
    UNREADABLE = 2
    NEGATIVE = 3
    ZERO = 4
    POSITIVE = 5


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, (list, dict)):
        return msgspec.json.encode(value, enc_hook=str).decode()
    return "" if value is None else str(value)


def text(value: Any) -> str | None:
    """Trimmed text, or None for a blank and for each usual spelling of "no value"."""
    trimmed = "" if value is None else as_text(value).strip()
    return None if trimmed in NO_VALUES else trimmed


def read_id(value: Any, role: str) -> str | None:
    """The canonical id, or None for a blank. Raises FaultError for one that cannot be used."""
    if type(value) is not str:
        if value is None:
            return None
        value = _id_text(value, role)
    if value.isascii() and value.isalnum() and len(value) <= MAX_ID_BYTES:
        return None if value in NO_VALUES else value
    spelling = canonical_id(value)
    if spelling.rstrip() in NO_VALUES:
        return None
    if len(spelling.encode()) > MAX_ID_BYTES:
        raise FaultError(overlong_id(role))
    if is_rounded(spelling):
        raise FaultError(rounded_id(role))
    return spelling


def _id_text(value: Any, role: str) -> str:
    if isinstance(value, int | str) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, float | np.floating):
        raise FaultError(unreadable_id(role))
    if not math.isfinite(value):
        return ""
    if abs(np.spacing(value)) > 1:
        raise FaultError(rounded_id(role))
    return str(int(value)) if value.is_integer() else str(value)


def number(value: Any) -> float:
    """NaN for whatever is not a finite number. A comma is a decimal point."""
    if isinstance(value, str):
        value = value.strip()
        value = normalize("NFKC", value) if len(value) <= _LONGEST_NUMBER else value
        value = value.replace(",", ".").replace("−", "-")
        if not _NUMBER.fullmatch(value):
            return math.nan
    elif isinstance(value, bool) or not isinstance(value, int | float | np.floating):
        return math.nan
    try:
        return float(value) if math.isfinite(float(value)) else math.nan
    except OverflowError:
        return math.nan


def sign_of(amount: float) -> Sign:
    if amount > 0:
        return Sign.POSITIVE
    return Sign.NEGATIVE if amount < 0 else Sign.ZERO if amount == 0 else Sign.UNREADABLE


def flag(value: Any) -> Sign:
    """POSITIVE for yes or a positive count, and ZERO for no."""
    spelling = text(value)
    if spelling is None:
        return Sign.BLANK
    if (word := spelling.lower()) in _YES or word in _NO:
        return Sign.POSITIVE if word in _YES else Sign.ZERO
    sign = sign_of(number(spelling))
    return Sign.UNREADABLE if sign is Sign.NEGATIVE else sign


def quantity(value: Any) -> Sign:
    """The sign of an amount, however its digits are grouped. Accountants write -5 as (5) or 5-."""
    spelling = text(value)
    if spelling is None:
        return Sign.BLANK
    if spelling[0] + spelling[-1] == "()":
        spelling = "-" + spelling[1:-1]
    elif spelling[-1] == "-":
        spelling = "-" + spelling[:-1]
    return sign_of(number(_GROUPING.sub("", spelling)))


def is_flag(spelling: str) -> bool:
    """Also true of -1, which some data sets have for no."""
    return spelling.strip().lower().removesuffix(".0") in (*FLAGS, "-1")


def is_bracketed(spelling: str) -> bool:
    return spelling[:1] + spelling[-1:] in ("[]", "{}")


def entries(value: Any, separator: str | None) -> list[Any]:
    """The entries of a list, of text that spells one, or of a single value."""
    if not isinstance(value, str):
        return value if isinstance(value, list) else [] if value is None else [value]
    spelling = text(value)
    if spelling is None:
        return []
    return _bracketed(spelling) if is_bracketed(spelling) else spelling.split(separator or "|")


def _bracketed(spelling: str) -> list[Any]:
    """A list as JSON, Python, numpy or PostgreSQL prints it."""
    try:
        return msgspec.json.decode(spelling, type=list)
    except msgspec.DecodeError, RecursionError:
        bare = r"[^,\s][^,]*" if "," in spelling else r"\S+"
        return [_unquoted(entry) for entry in re.findall(f"{_QUOTED}|{bare}", spelling[1:-1])]


def _unquoted(entry: str) -> str:
    if len(entry) < 2 or entry[0] not in "'\"" or not re.fullmatch(_QUOTED, entry):
        return entry
    try:
        return str(ast.literal_eval(entry)) if "\\" in entry else entry[1:-1]
    except SyntaxError, ValueError:
        return entry
