"""An event's values by role, as they were sent."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import msgspec

from antrail.eventlog.fields.columns import Columns, Layout
from antrail.eventlog.fields.roles import EVENT_ROLES
from antrail.eventlog.formats.events import Id

Record = Mapping[str, Any]

_USUAL_ROLES = ("user", "item", "items", "type", "time", "id", "value")
# In the order of `Fields`.
ROLES = (*_USUAL_ROLES, "anonymous", "clicked", "quantity")


class Usual(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """An event that has only these fields, which JSON decodes to directly."""

    user: Id | None = None
    item: Id | None = None
    items: list[Id] | None = None
    type: str | None = None
    time: int | float | str | None = None
    id: Id | None = None
    value: float | None = None

    anonymous: ClassVar[None] = None
    clicked: ClassVar[None] = None
    quantity: ClassVar[None] = None
    title: ClassVar[None] = None
    categories: ClassVar[None] = None
    available: ClassVar[None] = None
    text: ClassVar[None] = None
    published: ClassVar[None] = None
    vector: ClassVar[None] = None
    forgiven: ClassVar[Collection[str]] = ()
    layout: ClassVar[Layout] = Columns(EVENT_ROLES).match(_USUAL_ROLES)


class Fields(msgspec.Struct, gc=False):
    """Any event's values by role. None is a role that it lacks, and "" one that it left blank."""

    layout: Layout
    user: Any
    item: Any
    items: Any
    type: Any
    time: Any
    id: Any
    value: Any
    anonymous: Any
    clicked: Any
    quantity: Any
    # Only a catalogue entry uses these. `content` says what it means for a role to be forgiven.
    forgiven: Collection[str] = ()
    title: Any = None
    categories: Any = None
    available: Any = None
    text: Any = None
    published: Any = None
    vector: Any = None


EventFields = Usual | Fields


def null_is_blank(layout: Layout, role: str) -> bool:
    """A null rating or flag says that it is missing. Null in the format's own `value` does not,
    since programs write every field of the format, whatever the event."""
    if role == "items":
        return role in layout.roles and "item" not in layout.roles
    return role in ("value", "clicked") and layout.roles.get(role, "value") != "value"
