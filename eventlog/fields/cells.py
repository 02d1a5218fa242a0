"""The rules of `values` for a column of any plain type."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.batch import MAX_ID_BYTES, Array
from antrail.eventlog.fields.faults import Fault, FaultError
from antrail.eventlog.fields.values import NO_VALUES, Sign, as_text, number, read_id
from antrail.eventlog.ids import canonical_ids, text_bytes

# A fault, and the mask of the rows that have it.
Faults = list[tuple[Fault, Array]]

_NO_VALUES = pa.array(sorted(NO_VALUES))
_NO_TEXT = pa.scalar(None, pa.string())


class Distinct(NamedTuple):
    """A column's distinct values, with None last, and each row's position among them."""

    values: list[Any]
    codes: Array


def distinct(column: pa.Array) -> Distinct:
    encoded = column.dictionary_encode()
    values, indices = encoded.dictionary.to_pylist(), encoded.indices
    codes = indices.fill_null(len(values)) if indices.null_count else indices
    return Distinct([*values, None], codes.to_numpy())


def mask(condition: pa.Array) -> Array:
    """A numpy mask in which null is false."""
    condition = condition.fill_null(False) if condition.null_count else condition
    values: Array = condition.to_numpy(zero_copy_only=False)
    return values


def trimmed(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        spellings = [None if value is None else as_text(value) for value in column.to_pylist()]
        return pa.array(spellings, pa.string())
    return pc.utf8_trim_whitespace(column.cast(pa.string()))


def plain(column: pa.Array) -> pa.Array:
    """A column of text or of whole numbers as it is, and any other as text."""
    is_plain = pa.types.is_string(column.type) or pa.types.is_integer(column.type)
    return column if is_plain else trimmed(column)


def texts(column: pa.Array) -> pa.Array:
    """Trimmed text, with null for a blank and for each usual spelling of "no value"."""
    return _without_blanks(trimmed(column))


def ids(column: pa.Array, role: str) -> tuple[pa.Array, Faults]:
    """Canonical ids, with null for a blank and for one that cannot be used."""
    kind = column.type
    if pa.types.is_integer(kind):
        return column.cast(pa.string()), []
    if pa.types.is_floating(kind):
        floats = column.to_numpy(zero_copy_only=False)
        missing = ~np.isfinite(floats)
        known = np.where(missing, 0, floats)
        if (known % 1).any() or np.spacing(np.abs(known).max(initial=0)) > 1:
            values, codes = np.unique(floats, return_inverse=True)
            return _one_by_one(Distinct(list(values), codes), role)
        return pa.array(known.astype(np.int64), mask=missing).cast(pa.string()), []
    if pa.types.is_boolean(kind):
        return _one_by_one(distinct(column), role)
    column = column if pa.types.is_string(kind) else trimmed(column)
    if pc.ascii_is_decimal(column).false_count:
        column = _without_blanks(canonical_ids(column))
        # Only such ids can be rounded numbers, or blanks that kept a final space.
        content = text_bytes(column)
        if any(sign in content for sign in (b"E+", b"e+", b"t) ") if sign[1:2] in content):
            return _one_by_one(distinct(column), role)
    is_long = (pc.max(pc.binary_length(column)).as_py() or 0) > MAX_ID_BYTES
    return _one_by_one(distinct(column), role) if is_long else (column, [])


def _one_by_one(column: Distinct, role: str) -> tuple[pa.Array, Faults]:
    spellings: list[str | None] = []
    faulty: dict[Fault, list[int]] = {}
    for code, value in enumerate(column.values):
        try:
            spellings.append(read_id(value, role))
        except FaultError as error:
            spellings.append(None)
            faulty.setdefault(error.fault, []).append(code)
    faults = [(fault, np.isin(column.codes, codes)) for fault, codes in faulty.items()]
    return pa.array(spellings, pa.string()).take(column.codes), faults


def _without_blanks(column: pa.Array) -> pa.Array:
    missing = pc.is_in(column, _NO_VALUES)
    return pc.if_else(missing, _NO_TEXT, column) if missing.true_count else column


def numbers(column: pa.Array) -> Array:
    """Floats, with NaN for whatever is not a finite number."""
    if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        column = texts(column)
    with suppress(pa.ArrowInvalid):
        column[:1].cast(pa.float64(), safe=False)  # A cast that fails on every row is slow.
        floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return np.where(np.isfinite(floats), floats, np.nan)
    values, codes = distinct(column)
    return np.array([*map(number, values)])[codes]


def signs(column: pa.Array, read: Callable[[Any], Sign]) -> Array:
    values, codes = distinct(plain(column))
    return np.array([*map(read, values)], np.uint8)[codes]


def combinations(*columns: pa.Array) -> tuple[Iterator[tuple[Any, ...]], Array]:
    """The distinct rows of some columns, and each row's position among them."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, positions = distinct(column)
        codes = distinct(pa.array(codes * len(values) + positions)).codes.astype(np.int64)
    examples = np.zeros(codes.max(initial=-1) + 1, np.int64)
    examples[codes] = np.arange(len(codes))
    return zip(*(column.take(examples).to_pylist() for column in columns), strict=True), codes
