"""The title, categories and availability of a catalogue entry. A blank leaves a field as it is."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from antrail.eventlog.events import MAX_CATEGORIES, MAX_CATEGORY, MAX_TITLE
from antrail.eventlog.fields.columns import Columns, Layout
from antrail.eventlog.fields.faults import NO_ITEM, Fault, FaultError, plain_fault
from antrail.eventlog.fields.roles import CATALOGUE_ROLES
from antrail.eventlog.fields.values import NO_VALUES, Sign, as_text, entries, flag, read_id, text
from antrail.eventlog.ids import composed

_SEPARATORS = "|;,"
_NO_CATEGORIES = NO_VALUES | {"(no genres listed)"}
_LONG_TITLE = Fault("title is too long", f"a title of over {MAX_TITLE} characters")
_EXCESS = f"over {MAX_CATEGORIES} categories, or one over {MAX_CATEGORY} long"
_TOO_MANY = Fault(f"it has {_EXCESS}", _EXCESS)
_NOT_TEXT = Fault("title or a category is not text", "a title or a category that is not text")
_NOT_A_FLAG = plain_fault("available is not yes or no")


class Entry(NamedTuple):
    item: str
    title: str | None
    categories: list[str] | None
    available: bool | None


def read_entry(record: Mapping[str, Any], layout: Layout, separator: str | None = None) -> Entry:
    """`layout` is one of CATALOGUE_ROLES. With no `separator`, the categories show their own."""
    item = read_id(layout.value(record, "item"), "item")
    if item is None:
        raise FaultError(NO_ITEM)
    title = _name(layout.value(record, "title"), MAX_TITLE)
    if len(title) > MAX_TITLE:
        raise FaultError(_LONG_TITLE)
    categories = _categories(layout.value(record, "categories"), separator)
    return Entry(item, title or None, categories, _available(layout.value(record, "available")))


def catalogue_layout(event: Layout) -> Layout:
    """How to read an `item` event that has this layout. Its `id` is for retries."""
    chosen, retry = event.columns.chosen, event.roles.get("id")
    columns = Columns(
        CATALOGUE_ROLES,
        {"item": event.roles["item"]} if "item" in chosen.keys() & event.roles else {},
    )
    return columns.match([name for name in event.names if name != retry])


def category_separator(cells: Iterable[Any]) -> str | None:
    """The surest separator that any of these lists of categories uses."""
    content = "".join(cell for cell in cells if isinstance(cell, str))
    return next((sign for sign in _SEPARATORS if sign in content), None)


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
