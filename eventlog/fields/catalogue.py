"""The fields of a catalogue entry. A blank leaves a field as it is."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.fields.columns import Columns, Layout
from antrail.eventlog.fields.content import ContentReader
from antrail.eventlog.fields.roles import CATALOGUE_ROLES
from antrail.eventlog.formats.batch import CONTENT_FIELDS, Array
from antrail.eventlog.formats.events import MAX_CATEGORIES, MAX_CATEGORY, MAX_TITLE
from antrail.eventlog.formats.ids import composed, text_bytes
from antrail.eventlog.values import cells
from antrail.eventlog.values.cells import Faults, mask
from antrail.eventlog.values.faults import UNREADABLE_EVENT, Fault, FaultError, plain_fault
from antrail.eventlog.values.scalars import NO_VALUES, Sign, as_text, entries, flag, text

_SEPARATORS = "|;,"
_NO_CATEGORIES = NO_VALUES | {"(no genres listed)"}
_LONG_TITLE = Fault("title is too long", f"a title of over {MAX_TITLE} characters")
_EXCESS = f"over {MAX_CATEGORIES} categories, or one over {MAX_CATEGORY} long"
_TOO_MANY = Fault(f"it has {_EXCESS}", _EXCESS)
_NOT_TEXT = Fault("title or a category is not text", "a title or a category that is not text")
_NOT_A_FLAG = plain_fault("available is not yes or no")


class Entry(NamedTuple):
    title: str | None = None
    categories: list[str] | None = None
    available: bool | None = None
    text: str | None = None
    published: int | None = None
    vector: Array | None = None


def read_entry(
    values: Sequence[Any],
    content: ContentReader,
    forgiven: Collection[str],
    separator: str | None = None,
) -> Entry:
    """`values` are in the order of `Entry`. With no `separator`, the categories show their own."""
    title, categories, available, description, published, vector = values
    return Entry(
        _title(title),
        _categories(categories, separator),
        _available(available),
        content.read("text", description, forgiven),
        content.read("published", published, forgiven),
        content.read("vector", vector, forgiven),
    )


def read_entries(
    columns: Mapping[str, pa.Array],
    content: ContentReader,
    forgiven: Collection[str],
    separator: str | None = None,
) -> tuple[dict[str, pa.Array], Faults]:
    """`read_entry` of each row, by field. Each column is of a type that `fits` its role."""
    readers: dict[str, Callable[[pa.Array], tuple[pa.Array, Faults]]] = {
        "title": _title_column,
        "categories": partial(_category_column, separator=separator),
        "available": lambda column: cells.read_each(_available, pa.bool_(), cells.distinct(column)),
        **{role: partial(content.read_column, role, forgiven=forgiven) for role in CONTENT_FIELDS},
    }
    read = {name: readers[name](columns[name]) for name in Entry._fields if name in columns}
    faults = [fault for _, some in read.values() for fault in some]
    return {name: values for name, (values, _) in read.items()}, faults


def catalogue_layout(event: Layout) -> Layout:
    """How to read an `item` event that has this layout. Its `id` is for retries, and a `year`
    that is part of its time is not that of publication."""
    chosen, taken = event.columns.chosen, (event.roles.get("id"), event.roles.get("year"))
    columns = Columns(
        CATALOGUE_ROLES,
        {"item": event.roles["item"]} if "item" in chosen.keys() & event.roles else {},
    )
    return columns.match([name for name in event.names if name not in taken])


def forgiven_roles(catalogue: Layout) -> frozenset[str]:
    """In an `item` event, a text or a date under another name may not be meant for antrail."""
    return frozenset(role for role in ("text", "published") if catalogue.roles.get(role) != role)


def is_plain_entry(event: Layout, catalogue: Layout) -> bool:
    """Whether an `item` event's item is where any event's is, and each field is in one place."""
    if catalogue.roles.keys() <= {"item"}:
        return True
    return not catalogue.twins and catalogue.roles.get("item") == event.roles.get("item")


def category_separator(cells: Iterable[Any]) -> str | None:
    """The surest separator that any of these lists of categories uses."""
    content = "".join(cell for cell in cells if isinstance(cell, str))
    return next((sign for sign in _SEPARATORS if sign in content), None)


def column_separator(column: pa.Array) -> str | None:
    content = text_bytes(column) if pa.types.is_string(column.type) else b""
    return category_separator([content.decode(errors="ignore")])


def _title(value: Any) -> str | None:
    title = _name(value, MAX_TITLE)
    if len(title) > MAX_TITLE:
        raise FaultError(_LONG_TITLE)
    return title or None


def _title_column(column: pa.Array) -> tuple[pa.Array, Faults]:
    """A short title of printable ASCII, with no space around it, needs no look."""
    if not pa.types.is_string(column.type):
        return cells.read_each(_title, pa.string(), cells.distinct(column))
    lengths = cells.lengths(column)
    doubtful = ~mask(pc.ascii_is_printable(column)) | (lengths == 0) | (lengths > MAX_TITLE)
    doubtful |= mask(pc.or_(pc.starts_with(column, " "), pc.ends_with(column, " ")))
    return cells.amended(column, doubtful, _title, column)


def _category_column(column: pa.Array, separator: str | None) -> tuple[pa.Array, Faults]:
    """A short list needs no look if each name in it, read alone, stays as it is."""
    rule = partial(_categories, separator=separator)
    listed, doubtful = cells.lists(column, separator or column_separator(column))
    if not pa.types.is_string(listed.values.type):
        return cells.read_each(rule, pa.list_(pa.string()), cells.distinct(column))
    bare = pc.ascii_trim_whitespace(listed.values)
    names, codes = cells.distinct(bare)
    stays = np.zeros(len(names), bool)
    for code, name in enumerate(names):
        with suppress(*UNREADABLE_EVENT):
            stays[code] = rule(name) == [name]
    counts = listed.counts()
    doubtful |= (listed.counts(~stays[codes]) > 0) | (counts > MAX_CATEGORIES)
    is_blank = column.is_null() if cells.is_list(column.type) else pa.array(counts == 0)
    offsets = np.concatenate([[0], counts.cumsum()], dtype=np.int32)
    guess = pa.ListArray.from_arrays(offsets, bare, mask=is_blank)
    return cells.amended(guess, doubtful, rule, column)


def _name(value: Any, longest: int = MAX_CATEGORY) -> str:
    if not isinstance(value, str):
        if isinstance(value, (list, dict)):
            raise FaultError(_NOT_TEXT)
        value = as_text(value)
    if not value.isascii():
        value.encode()  # It refuses half of a surrogate pair, which Arrow cannot hold.
        value = composed(value, longest)
    return str(value.strip())


def _categories(value: Any, separator: str | None) -> list[str] | None:
    if not isinstance(value, list):
        if text(value) is None:
            return None
        value = entries(value, separator or category_separator([value]))
    real = [name for name in map(_name, value) if name not in _NO_CATEGORIES]
    if len(real) > MAX_CATEGORIES or max(map(len, real), default=0) > MAX_CATEGORY:
        raise FaultError(_TOO_MANY)
    return real


def _available(value: Any) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    sign = flag(value)
    if sign is Sign.UNREADABLE:
        raise FaultError(_NOT_A_FLAG)
    return None if sign is Sign.BLANK else sign is Sign.POSITIVE
