"""Gives nested fields dotted names, such as `properties.product_id`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from antrail.eventlog.fields.columns import Columns
from antrail.eventlog.fields.roles import CONTAINERS, MAX_DEPTH, leaf_name

# MongoDB and Avro wrap a value in an object whose one field names its type.
_WRAPPERS = frozenset(
    {"$oid", "$date", "$numberLong", "$numberInt", "$numberDouble", "$numberDecimal"}
    | {"string", "int", "long", "float", "double", "boolean", "array"}
)


def is_container(name: str, columns: Columns) -> bool:
    """Whether the fields within a field of this name are read."""
    if leaf_name(name) in CONTAINERS:
        return True
    return any(column.startswith(f"{name}.") for column in columns.chosen.values())


def flatten(record: Mapping[str, Any], columns: Columns, depth: int = 1) -> dict[str, Any]:
    """Open the containers, and the objects such as `user` that hold their role's field."""
    flat = dict(record)
    inner: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict) and columns.has_meaning(name):
            flat[name] = value = _unwrapped(value)
            roles = columns.roles.tiers(name).keys()
            found = _dotted(name, value) if isinstance(value, dict) else {}
            inner |= found
            if any(roles & columns.roles.tiers(each).keys() for each in found):
                del flat[name]
        elif (fields := _fields(name, value, columns)) is not None:
            inner |= _dotted(name, fields)
            del flat[name]
    if inner and depth < MAX_DEPTH:
        inner = flatten(inner, columns, depth + 1)
    return flat | {name: value for name, value in inner.items() if name not in flat}


def _dotted(name: str, fields: Mapping[Any, Any]) -> dict[str, Any]:
    # The name is cut, or a long one would be copied for each of many fields.
    return {f"{name[:100]}.{key}": value for key, value in fields.items()}


def _unwrapped(value: Any) -> Any:
    while isinstance(value, dict) and len(value) == 1 and value.keys() <= _WRAPPERS:
        (value,) = value.values()
    return value


def _fields(name: str, value: Any, columns: Columns) -> Mapping[Any, Any] | None:
    """A container is an object, its JSON text, or a list of names and values as Metarank and GA4
    write them."""
    may_hold = value[:1] in ("{", "[") if isinstance(value, str) else isinstance(value, dict | list)
    if not may_hold or not is_container(name, columns):
        return None
    if isinstance(value, str):
        with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
            value = msgspec.json.decode(value)
    if not isinstance(value, list):
        return value if isinstance(value, dict) else None
    fields = {}
    for pair in value:
        if isinstance(pair, dict) and "value" in pair and pair.keys() & {"name", "key"}:
            fields[str(pair.get("name", pair.get("key")))] = _typed_value(pair["value"])
        elif isinstance(pair, list) and len(pair) == 2:
            fields[str(pair[0])] = pair[1]
        else:
            return None
    return fields


def _typed_value(value: Any) -> Any:
    """GA4 fills one of `string_value`, `int_value` and so on."""
    if isinstance(value, dict) and all(str(key).endswith("_value") for key in value):
        return next((each for each in value.values() if each is not None), None)
    return value
