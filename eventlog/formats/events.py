"""One event in the format's own names, and its limits. `fields` has the rules for reading it."""

import time
from typing import Annotated, Any

import msgspec
from msgspec import Meta

MAX_ITEMS = 1000
MAX_TITLE = 1000
MAX_CATEGORIES = 100
MAX_CATEGORY = 200
MAX_TEXT = 20_000
MAX_VECTOR = 4096

FUTURE = "time is in the future: check the sender's clock and time zone, or raise events.max_ahead"
NO_VALUE = "a rating needs a finite number as its value"

Id = str | int
Category = Annotated[str, Meta(max_length=MAX_CATEGORY)]
Text = Annotated[str, Meta(max_length=MAX_TEXT, description="An item's description.")]
Published = Annotated[
    str | float | None,
    Meta(description="When an item was or will be published: a time, a date or a year."),
]
Vector = Annotated[
    list[float], Meta(max_length=MAX_VECTOR, description="Your own embedding of an item.")
]


class Event(msgspec.Struct, gc=False, omit_defaults=True):
    """The usual other names of these fields, such as `userId` and `timestamp`, work too, as do
    `rating`, `clicked` and `quantity`. A field whose name means nothing is ignored."""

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
    text: Text | None = None
    published: Published = None
    vector: Vector | None = None


def now() -> int:
    """The wall clock, in the microseconds that event times use."""
    return time.time_ns() // 1000
