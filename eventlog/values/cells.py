"""The rules for one value, applied to a column of any plain type."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.formats.batch import MAX_ID_BYTES, Array, filled
from antrail.eventlog.formats.ids import canonical_ids, text_bytes, text_offsets
from antrail.eventlog.values.faults import UNREADABLE_EVENT, Fault, fault_of
from antrail.eventlog.values.scalars import NO_VALUES, Sign, as_text, number, read_id

# A fault, and the mask of the rows that have it.
Faults = list[tuple[Fault, Array]]

_NO_VALUES = pa.array(sorted(NO_VALUES))
_NO_TEXT = pa.scalar(None, pa.string())
_SIMPLE_TYPES = (pa.string(), pa.bool_(), pa.float64())


class Distinct(NamedTuple):
    """A column's distinct values, with None last, and each row's position among them."""

    values: list[Any]
    codes: Array


class Entries(NamedTuple):
    """The entries of `size` lists end to end, and the row that each is from."""

    values: pa.Array
    rows: Array
    size: int

    def where(self, keep: Array) -> Entries:
        return self if keep.all() else Entries(self.values.filter(keep), self.rows[keep], self.size)

    def filled(self) -> Entries:
        return self.where(mask(self.values.is_valid()))

    def counts(self, among: Array | None = None) -> Array:
        """How many entries each row has."""
        return np.bincount(self.rows if among is None else self.rows[among], minlength=self.size)


def distinct(column: pa.Array) -> Distinct:
    if is_list(column.type):  # Arrow cannot compare lists.
        return Distinct([*column.to_pylist(), None], np.arange(len(column)))
    encoded = column.dictionary_encode()
    values, indices = encoded.dictionary.to_pylist(), encoded.indices
    codes = indices.fill_null(len(values)) if indices.null_count else indices
    return Distinct([*values, None], codes.to_numpy())


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


def is_simple(kind: pa.DataType) -> bool:
    """Whether values of this type, or the entries of its lists, are ones that JSON has too."""
    kind = kind.value_type if is_list(kind) else kind
    return kind in _SIMPLE_TYPES or pa.types.is_integer(kind)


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
    kind, one_by_one = column.type, partial(read_each, partial(read_id, role=role), pa.string())
    if pa.types.is_integer(kind):
        return column.cast(pa.string()), []
    if pa.types.is_floating(kind):
        floats = column.to_numpy(zero_copy_only=False)
        missing = ~np.isfinite(floats)
        known = np.where(missing, 0, floats)
        if (known % 1).any() or np.spacing(np.abs(known).max(initial=0)) > 1:
            values, codes = np.unique(floats, return_inverse=True)
            return one_by_one(Distinct(list(values), codes))
        return pa.array(known.astype(np.int64), mask=missing).cast(pa.string()), []
    if pa.types.is_boolean(kind):
        return one_by_one(distinct(column))
    column = column if pa.types.is_string(kind) else trimmed(column)
    if pc.ascii_is_decimal(column).false_count:
        column = _without_blanks(canonical_ids(column))
        # Only such ids can be rounded numbers, or blanks that kept a final space.
        content = text_bytes(column)
        if any(sign in content for sign in (b"E+", b"e+", b"t) ") if sign[1:2] in content):
            return one_by_one(distinct(column))
    is_long = lengths(column).max(initial=0) > MAX_ID_BYTES
    return one_by_one(distinct(column)) if is_long else (column, [])


def lacking(ids: pa.Array, faults: Faults) -> Array:
    """The rows whose id is blank, among what `ids` gave."""
    rows = mask(ids.is_null())
    for _, faulty in faults:
        rows = rows & ~faulty
    return rows


def lengths(column: pa.Array) -> Array:
    """In bytes, of a column of text."""
    offsets = text_offsets(column)
    return np.asarray(offsets[1:] - offsets[:-1])


def read_each(
    rule: Callable[[Any], Any], kind: pa.DataType, column: Distinct
) -> tuple[pa.Array, Faults]:
    """What the rule for one value gives for each row, with null where it finds a fault."""
    results: list[Any] = []
    faulty: dict[Fault, list[int]] = {}
    for code, value in enumerate(column.values):
        try:
            results.append(rule(value if value == value else None))
        except UNREADABLE_EVENT as error:
            results.append(None)
            faulty.setdefault(fault_of(error), []).append(code)
    faults = [(fault, np.isin(column.codes, codes)) for fault, codes in faulty.items()]
    return pa.array(results, kind).take(column.codes), faults


def amended(
    guess: pa.Array, doubtful: Array, rule: Callable[[Any], Any], column: pa.Array
) -> tuple[pa.Array, Faults]:
    """`read_each`, where all but the `doubtful` rows are known to give their entry in `guess`."""
    rows = np.flatnonzero(doubtful)
    if not len(rows):
        return guess, []
    results, faults = read_each(rule, guess.type, distinct(column.take(rows)))
    picks = np.arange(len(guess))
    picks[rows] = len(guess) + np.arange(len(rows))
    return pa.concat_arrays([guess, results]).take(picks), spread(faults, rows, len(guess))


def spread(faults: Faults, rows: Array, size: int) -> Faults:
    """The faults of some `rows`, as those of all `size` rows."""
    return [(fault, np.bincount(rows[some], minlength=size) > 0) for fault, some in faults]


def lists(column: pa.Array, separator: str | None) -> tuple[Entries, Array]:
    """`entries` of each cell, and the rows that it does not hold for: those in brackets."""
    size, bracketed = len(column), np.zeros(len(column), bool)
    if pa.types.is_string(column.type):
        column = texts(column)
        bracketed = matches(column, r"^[\[{]")
        column = pc.split_pattern(column, separator or "|")
    if not is_list(column.type):
        return Entries(column, np.arange(size), size).filled(), bracketed
    values, counts = column.flatten(), filled(column.value_lengths(), 0)
    return Entries(values, np.repeat(np.arange(size), counts), size), bracketed


def blanks(column: pa.Array) -> Array:
    """Where `text` gives None. An empty list is not blank."""
    return mask((column if is_list(column.type) else texts(column)).is_null())


def matches(column: pa.Array, pattern: str) -> Array:
    return mask(pc.match_substring_regex(column, pattern))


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
