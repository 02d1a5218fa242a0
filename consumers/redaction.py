"""Keeps erased users out of the rejects that are shown."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from antrail.eventlog.rejects import Reject
from antrail.state.engine import Engine

# A refused text need not be JSON, and may be cut short.
_USER = re.compile(r'"user"\s*:\s*("(?:[^"\\]|\\.)*"|-?[0-9]+)')


def redacted(engine: Engine, rejects: Sequence[Reject]) -> list[Reject]:
    """Blank the text of each that names a user who was ever forgotten."""
    named = [(n, user) for n, reject in enumerate(rejects) for user in _users(reject.event)]
    are_erased = engine.has_forgotten([user for _, user in named])
    erased = {n for (n, _), is_erased in zip(named, are_erased, strict=True) if is_erased}
    return [reject.without_text() if n in erased else reject for n, reject in enumerate(rejects)]


def _users(text: str) -> Iterator[str]:
    for spelling in _USER.findall(text):
        with suppress(msgspec.DecodeError):
            yield str(msgspec.json.decode(spelling))
