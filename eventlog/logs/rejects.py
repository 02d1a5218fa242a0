"""A refused event as the rejected topic keeps it."""

from datetime import datetime
from typing import Any

import msgspec

from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.events import Event, now
from antrail.eventlog.formats.lists import as_datetime
from antrail.eventlog.formats.times import END_OF_TIME, FIRST_PUBLISHED
from antrail.eventlog.logs.protocol import Message, Topic

PREFIX_BYTES = 2048
_REASON_LENGTH = 300
_TYPE_NAMES = {kind.value: kind.name.lower() for kind in Kind}


class Source(msgspec.Struct, frozen=True):
    """Event number `index` of a record. `topic` is the id of the topic that holds it."""

    topic: str
    partition: int
    offset: int
    index: int


class Reject(msgspec.Struct, frozen=True, omit_defaults=True):
    """`event` is the event's text if `complete`, and otherwise a readable prefix of it."""

    at: datetime
    reason: str
    event: str
    complete: bool
    # None for an event that was refused before it was stored, as over HTTP.
    source: Source | None = None
    # The time that the event takes if it has none, in microseconds.
    default_time: int | None = None
    fingerprint: int | None = None
    # Format 1 checked a token's rights against the field `type` alone, not against its other names.
    format: int = 1

    def without_text(self) -> Reject:
        return msgspec.structs.replace(self, event="", complete=False)

    def message(self) -> Message:
        return Message(Topic.REJECTED, msgspec.json.encode(self))


def reject_text(
    reason: str, text: bytes, source: Source | None, default_time: int | None
) -> Reject:
    prefix = text[:PREFIX_BYTES].decode(errors="replace")
    complete = prefix.encode() == text
    at = as_datetime(now())
    return Reject(at, reason[:_REASON_LENGTH], prefix, complete, source, default_time, format=2)


def reject_row(reason: str, row: dict[str, Any], source: Source) -> Reject:
    """Keep a row of a batch as the JSON event that would give it."""
    fields = {name: row[name] for name in Event.__struct_fields__ if name in row}
    if row["time"] is not None and 0 <= row["time"] < END_OF_TIME:
        fields["time"] = as_datetime(row["time"])
    if row["published"] is not None and FIRST_PUBLISHED <= row["published"] < END_OF_TIME:
        fields["published"] = as_datetime(row["published"])
    fields["type"] = _TYPE_NAMES.get(row["kind"], str(row["kind"]))
    event = Event(**fields)
    reject = reject_text(reason, msgspec.json.encode(event), source, None)
    return msgspec.structs.replace(reject, fingerprint=row["fingerprint"])


def read_reject(value: bytes | None) -> Reject | None:
    """None for a record that someone else put in the topic."""
    try:
        return msgspec.json.decode(value or b"", type=Reject)
    except ValueError, msgspec.DecodeError, RecursionError:
        return None
