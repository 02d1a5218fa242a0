"""Finds whom a refused event is about, though its text may be cut short or not be JSON."""

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from antrail.eventlog.fields.roles import EVENT_ROLES
from antrail.eventlog.formats.ids import canonical_id

_STRING = r"""(?:"(?:[^"\\]|\\.){0,4000}+"?|'(?:[^'\\]|\\.){0,4000}+'?)"""
_KEY = re.compile(r"""(?=("[^"]{1,200}+"|'[^']{1,200}+'|(?<![\w"'])\w{1,200}+)\s*+:\s*+)""")
_VALUE = re.compile(rf"\s*+:\s*+({_STRING}|[\[{{]|[^\s,\\\]}}]{{1,600}}+)")
# What a list or an object holds, and the field of each.
_INNER = re.compile(rf"(?:({_STRING})\s*+:\s*+)?({_STRING}|[^\s,:\[\]{{}}]++|[\[\]{{}}])")
_PAIR = re.compile(rf"""["'](?:name|key)["']\s*+:\s*+({_STRING})\s*+,\s*+["']value["']""")
_INNER_CHARACTERS = 2000


def users_named(text: str) -> list[str]:
    """The canonical ids under every usual name of a user or an anonymous visitor, each once."""
    # JSON within a string, as some trackers send their properties, has its quotes escaped.
    readings = dict.fromkeys([text, text.replace('\\"', '"')])
    found = (canonical_id(user) for reading in readings for user in _users(reading))
    return list(dict.fromkeys(filter(None, found)))


def _users(text: str) -> Iterator[str]:
    places = [(key[1], key.end(1)) for key in _KEY.finditer(text)]
    places += [(pair[1], pair.end()) for pair in _PAIR.finditer(text)]
    for key, end in places:
        name = _unquoted(key)
        if not _names_user(name) or not (value := _VALUE.match(text, end)):
            continue
        spellings = _within(text, value.end(), name) if value[1] in "[{" else [value[1]]
        yield from (user for spelling in spellings for user in _ids(spelling))


def _within(text: str, start: int, name: str) -> Iterator[str]:
    """The ids in the list or object that is the value of the field `name`."""
    depth = 0
    for inner in _INNER.finditer(text, start, start + _INNER_CHARACTERS):
        field, value = _unquoted(inner[1] or ""), inner[2]
        if value in "[]{}":
            depth += 1 if value in "[{" else -1
            if depth < 0:
                return
        elif not depth and (_names_user(f"{name}.{field}") or _names_a_type(field)):
            yield value


def _names_user(name: str) -> bool:
    return not EVENT_ROLES.tiers(name).keys().isdisjoint({"user", "anonymous"})


def _names_a_type(field: str) -> bool:
    """As MongoDB's `$oid`, Avro's `string` and GA4's `string_value` do."""
    return field[:1] == "$" or field.removesuffix("_value") in ("string", "int", "long", "double")


def _ids(spelling: str) -> list[str]:
    if spelling[0] in "\"'":
        return [_unquoted(spelling)]
    with suppress(msgspec.DecodeError, UnicodeError):
        number = msgspec.json.decode(spelling)
        if isinstance(number, float) and number.is_integer():
            return [str(int(number))]
        return [] if number is None or isinstance(number, bool) else [str(number)]
    return [spelling]


def _unquoted(spelling: str) -> str:
    if not spelling.startswith(('"', "'")):
        return spelling
    content = spelling[1:].removesuffix(spelling[0]) if len(spelling) > 1 else ""
    with suppress(msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(f'"{content}"', type=str)
    return content
