"""An object in a list of items, such as a line of an order."""

from functools import lru_cache
from typing import Any, NamedTuple

from antrail.eventlog.fields.columns import Columns, Layout
from antrail.eventlog.fields.meanings import type_name
from antrail.eventlog.fields.nesting import flatten
from antrail.eventlog.fields.roles import ENTRY_ROLES, EVENT_ROLES
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.event_types import EventTypes
from antrail.eventlog.values.faults import NO_ITEM, Fault, FaultError

_COLUMNS = Columns(ENTRY_ROLES)
_REMEMBERED_CHARACTERS = 2000
_OWN_EVENT = Fault(
    "a listed item has a time or a type of its own: send it as an event of its own",
    "a listed item with a time or a type of its own",
)


class ListedItem(NamedTuple):
    item: Any
    value: Any = None
    clicked: Any = None
    quantity: Any = None

    @property
    def has_details(self) -> bool:
        return self[1:] != (None, None, None)


class _Names(NamedTuple):
    layout: Layout
    times: list[str]
    types: list[str]


def listed_item(entry: Any, event_types: EventTypes) -> ListedItem:
    if not isinstance(entry, dict):
        return ListedItem(entry)
    if not {dict, list}.isdisjoint(map(type, entry.values())):
        entry = flatten(entry, _COLUMNS)
    names = tuple(entry)
    is_short = sum(map(len, names)) <= _REMEMBERED_CHARACTERS
    layout, times, types = (_remembered_names if is_short else _read_names)(names)
    if "item" not in layout.roles:
        raise FaultError(NO_ITEM)
    if any(entry[name] for name in times) or any(
        event_types.kind_of(type_name(entry[name])) not in (None, Kind.ITEM) for name in types
    ):
        raise FaultError(_OWN_EVENT)
    return ListedItem(*(layout.value(entry, role) for role in ListedItem._fields))


def _read_names(names: tuple[str, ...]) -> _Names:
    times = [name for name in names if EVENT_ROLES.tiers(name).get("time") == 0]
    types = [name for name in names if "type" in EVENT_ROLES.tiers(name)]
    return _Names(_COLUMNS.match(names), times, types)


_remembered_names = lru_cache(256)(_read_names)
