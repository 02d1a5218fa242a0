"""Event dicts. Values of numpy, pandas and the standard library become those that JSON has."""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import compress
from typing import Any
from uuid import UUID

import msgspec
import numpy as np

from antrail.eventlog.fields.columns import Columns
from antrail.eventlog.fields.event_fields import EventFields, Usual
from antrail.eventlog.fields.nesting import is_container
from antrail.eventlog.fields.roles import CATALOGUE_ROLES, MAX_DEPTH
from antrail.eventlog.fields.shapes import Shapes
from antrail.eventlog.values.faults import Fault, question

_USUAL_EVENTS = list[Usual]
_PLAIN_TYPES = frozenset({str, int, bool, type(None)})


def object_fields(
    objects: list[Any], shapes: Shapes, columns: Columns
) -> list[EventFields | Fault]:
    """The fields of event dicts, each judged by itself."""
    if not columns.chosen and set(map(type, objects)) == {dict}:
        with suppress(msgspec.ValidationError, UnicodeError):
            return list(msgspec.convert(objects, _USUAL_EVENTS))
    given = [type(each) is dict or isinstance(each, Mapping) for each in objects]
    fields = iter(shapes.fields([plain_record(each, columns) for each in compress(objects, given)]))
    return [
        next(fields) if is_dict else _no_dict(o) for o, is_dict in zip(objects, given, strict=True)
    ]


def _no_dict(value: Any) -> Fault:
    doubt = f"An event is of type {type(value).__name__}."
    return question(
        doubt, for_file="Give dicts, or a table with named columns.", for_sender="Give dicts"
    )


def plain_record(record: Mapping[Any, Any], columns: Columns) -> dict[str, Any]:
    """Fields whose names are not text are left out."""
    if (
        type(record) is dict
        and _PLAIN_TYPES.issuperset(map(type, record.values()))
        and set(map(type, record)) == {str}
    ):
        return record
    return {
        name: value if type(value) in _PLAIN_TYPES else _field(name, value, columns)
        for name, value in record.items()
        if isinstance(name, str)
    }


def _field(name: str, value: Any, columns: Columns) -> Any:
    if type(value) is list and _PLAIN_TYPES.issuperset(map(type, value)):
        return value
    if _is_list(value) and "vector" in CATALOGUE_ROLES.tiers(name):
        # An embedding is long, and a look at each of its numbers would take most of the time.
        value = value.tolist() if hasattr(value, "tolist") else list(value)
        if set(map(type, value)) == {float}:
            return value
    if _is_list(value) or isinstance(value, Mapping):
        is_read = columns.has_meaning(name) or CATALOGUE_ROLES.tiers(name)
        return _plain(value, 2 * MAX_DEPTH) if is_read or is_container(name, columns) else []
    scalar = _scalar(value)
    # A gap in a column of times is not the same as "now".
    return math.nan if scalar is None and "time" in columns.roles.tiers(name) else scalar


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1


def _plain(value: Any, depth: int) -> Any:
    if type(value) in _PLAIN_TYPES:
        return value
    if _is_list(value):
        if _PLAIN_TYPES.issuperset(map(type, value)):
            return list(value)
        return [_plain(entry, depth - 1) for entry in value] if depth else []
    if isinstance(value, Mapping):
        return {str(key): _plain(each, depth - 1) for key, each in value.items()} if depth else {}
    return _scalar(value)


def _scalar(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return None
        # Only its own type tells that a narrow float has lost digits.
        return float(value) if isinstance(value, float) or abs(np.spacing(value)) <= 1 else value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic) and not isinstance(value, np.timedelta64):
        value = value.item()
    value = getattr(value, "start_time", value)  # A pandas Period.
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return str(value) if isinstance(value, Decimal | UUID) else value
