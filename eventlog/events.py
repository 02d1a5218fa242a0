"""One event as producers write it, and the rows that it becomes."""

import math
import time
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from antrail.eventlog.batch import MAX_ID_BYTES, Kind
from antrail.eventlog.event_types import EventSettings, EventType, EventTypes
from antrail.eventlog.times import parse_time

MAX_ITEMS = 1000
MAX_TITLE = 1000
MAX_CATEGORIES = 100
MAX_CATEGORY = 200

FUTURE = "time is in the future: check the sender's clock and time zone, or raise events.max_ahead"
NO_VALUE = "a rating needs a finite number as its value"

Id = str | int
Category = Annotated[str, Meta(max_length=MAX_CATEGORY)]
# The values of one row, in the order of EVENT_SCHEMA.
Row = tuple[Any, ...]

_LIKE = EventType(Kind.LIKE, 1.0)
_SURELY_SHORT = MAX_ID_BYTES // 4


class Event(msgspec.Struct, gc=False, omit_defaults=True):
    """Other fields are ignored."""

    user: Id | None = None
    item: Id | None = None
    items: Annotated[list[Id], Meta(max_length=MAX_ITEMS)] | None = None
    type: str | None = None
    time: Any = None
    id: Id | None = None
    value: float | str | None = None
    title: Annotated[str, Meta(max_length=MAX_TITLE)] | None = None
    categories: Annotated[list[Category], Meta(max_length=MAX_CATEGORIES)] | None = None
    available: bool | None = None


def now() -> int:
    """The wall clock, in the microseconds that event times use."""
    return time.time_ns() // 1000


class EventRules:
    """Checks events against the settings and the clock at the time of its making."""

    def __init__(self, types: EventTypes, settings: EventSettings) -> None:
        self._types = types
        self.latest = now() + round(settings.max_ahead * 1e6)

    def rows(self, event: Event, default_time: int | None) -> list[Row]:
        """One row for each item, none for an ignored type. Raises ValueError with the reason."""
        kind, weight = self.resolve(event.type)
        if kind is None:
            return []
        when = default_time if event.time is None else _time(event.time)
        if when is not None and when > self.latest:
            raise ValueError(FUTURE)
        retry = None if event.id is None or event.id == "" else _text("id", event.id)
        if kind is Kind.ITEM:
            user, details = None, (event.title, event.categories, event.available, None, None)
        else:
            user, details = _text("user", event.user), (None,) * 5
        value = _rating(event.value) if kind is Kind.RATING else None
        if event.items is None or kind in (Kind.FORGET, Kind.ITEM):
            item = None if kind is Kind.FORGET else _text("item", event.item)
            return [(when, kind, user, item, value, weight, retry, None, *details)]
        if event.item is not None:
            raise ValueError("it has both item and items")
        return [
            (when, kind, user, _text("item", item), value, weight, _nth(retry, n), None, *details)
            for n, item in enumerate(event.items)
        ]

    def resolve(self, name: str | None) -> EventType:
        if name is None:
            return _LIKE
        known = self._types.resolve(name)
        if known is None:
            raise ValueError(
                f"unknown type {name[:60]!r}: give it a meaning in the setting events.types"
            )
        return known


def _text(field: str, value: Id | None) -> str:
    if value is None or value == "":
        raise ValueError(f"{field} is missing")
    text = str(value)
    if (len(text) > _SURELY_SHORT or not text.isascii()) and len(text.encode()) > MAX_ID_BYTES:
        raise ValueError(f"{field} is longer than {MAX_ID_BYTES} bytes")
    return text


def _time(value: object) -> int:
    if isinstance(value, (int, str, float, datetime)):
        return parse_time(value)
    raise ValueError("time is neither text nor a number")


def _rating(value: float | str | None) -> float:
    with suppress(ValueError):
        if value is not None and math.isfinite(number := float(value)):
            return number
    raise ValueError(NO_VALUE)


def _nth(retry: str | None, n: int) -> str | None:
    return f"{retry}\x1f{n}" if retry and n else retry
