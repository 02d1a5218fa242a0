"""Splitting a JSON array whose elements may not all be valid JSON."""

import re

import msgspec

_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[{]++|[\]}]++|,', re.DOTALL)


def split_array(text: bytes) -> list[bytes] | None:
    """Return the text of each element, or None if this is no array or its brackets do not match."""
    try:
        return [bytes(element) for element in _ELEMENTS.decode(text)]
    except msgspec.DecodeError, RecursionError:
        text = text.strip()
    if text.startswith(b"[") and text.endswith(b"]"):
        return _split_at_outer_commas(text[1:-1])
    return None


def _split_at_outer_commas(text: bytes) -> list[bytes] | None:
    """A parser gives up at the first NaN or deep nesting. This keeps the elements around it."""
    elements, start, depth = [], 0, 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[0] in b"[{":
            depth += len(token)
        elif token[0] in b"]}":
            depth -= len(token)
            if depth < 0:
                return None
        elif token == b"," and depth == 0:
            elements.append(text[start : match.start()])
            start = match.end()
    return None if depth else [*elements, text[start:]]
