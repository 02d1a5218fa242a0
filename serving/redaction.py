"""Keeps erased users out of the rejects that the dashboard shows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from antrail.eventlog.batch import Kind, event_batch
from antrail.eventlog.rejects import Reject
from antrail.state.engine import Engine, Outcome

# A refused text need not be JSON, and may be cut short.
_USER = re.compile(r'"user"\s*:\s*("(?:[^"\\]|\\.)*"|-?[0-9]+)')


def redacted(engine: Engine, rejects: Sequence[Reject]) -> list[Reject]:
    """Blank the text of each that names a forgotten user. The state remembers an erasure only
    within its retention, so those from before that are blanked too."""
    named = [(n, user) for n, reject in enumerate(rejects) for user in _users(reject.event)]
    retention, count = engine.settings.retention.microseconds, len(named)
    with engine.lock:
        oldest = max(0, engine.clock - retention) if retention else 0
        users = [user for _, user in named]
        probes = event_batch(kind=[Kind.LIKE] * count, user=users, time=[oldest] * count)
        outcomes = engine.screen(probes) if named else ()
    pairs = zip(named, outcomes, strict=True)
    erased = {n for (n, _), outcome in pairs if outcome == Outcome.BEFORE_FORGET}
    return [
        msgspec.structs.replace(reject, event="", complete=False)
        if n in erased or reject.at.timestamp() * 1e6 < oldest
        else reject
        for n, reject in enumerate(rejects)
    ]


def _users(text: str) -> Iterator[str]:
    for spelling in _USER.findall(text):
        with suppress(msgspec.DecodeError):
            yield str(msgspec.json.decode(spelling))
