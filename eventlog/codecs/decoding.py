"""JSON events to batches. A bad event is refused with a reason, and its neighbours are kept."""

import codecs
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from antrail.eventlog.codecs.batches import BatchMaker, Clock
from antrail.eventlog.codecs.json_arrays import split_array
from antrail.eventlog.codecs.python_values import object_fields
from antrail.eventlog.fields.columns import Columns
from antrail.eventlog.fields.content import ContentReader
from antrail.eventlog.fields.event_fields import EventFields, Usual
from antrail.eventlog.fields.meanings import Meanings, type_name
from antrail.eventlog.fields.nesting import flatten, is_container
from antrail.eventlog.fields.roles import CATALOGUE_ROLES, EVENT_ROLES
from antrail.eventlog.fields.rows import Row
from antrail.eventlog.fields.shapes import Shapes, may_have_role
from antrail.eventlog.formats.batch import CONTENT_FIELDS, Array, Kind
from antrail.eventlog.formats.event_types import EventSettings, EventTypes
from antrail.eventlog.formats.events import MAX_ITEMS, now
from antrail.eventlog.values.faults import Fault, FaultError, Severity, fault_of, plain_fault

MAX_RECORD_BYTES = 1 << 20
MAX_EVENTS = 1 << 16
# Two bytes of `items` make a row that repeats the user and the id, so that is limited too.
MAX_EXPANDED_BYTES = 32 << 20

_ROW_BYTES = 100
_COLUMNS = Columns(EVENT_ROLES)
_USUAL = msgspec.json.Decoder(Usual)
_OBJECT = msgspec.json.Decoder(dict[str, Any])
_RAW_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_USUAL_RECORD: msgspec.json.Decoder[Any] = msgspec.json.Decoder(Usual | list[Usual])
_RECORD: msgspec.json.Decoder[Any] = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]])
# Stands for content that cannot be decoded. No rule accepts it, and only `item` events read it.
_UNDECODED = "\ud800"
_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)

_Events = list[EventFields | Fault]


_EMPTY = plain_fault("it is empty")
_TOO_LARGE = plain_fault(f"the record is over {MAX_RECORD_BYTES} bytes")
_TOO_MANY = plain_fault(f"it holds more than {MAX_EVENTS} events")
_TOO_MANY_ITEMS = plain_fault(f"it has more than {MAX_ITEMS} items")
_NO_ROOM = plain_fault("too many `items` in one record or request: send fewer at once")


class Refusal(NamedTuple):
    """Event number `event` of record number `record`, and its text as it was sent."""

    record: int
    event: int
    reason: str
    text: bytes


class Decoded(NamedTuple):
    """`records` and `events` hold, for each row, the numbers of its record and event."""

    batch: pa.RecordBatch
    records: Array
    events: Array
    refusals: list[Refusal]


class _Source:
    """Where events came from: event `n` is number `events[n]` of record number `records[n]`."""

    def __init__(self, values: Sequence[bytes | None], records: Array, events: Array) -> None:
        self.records = records
        self.events = events
        self._values = values
        self._texts: dict[int, Sequence[bytes]] = {}
        self._expanded = Counter[int]()

    def refusal(self, index: int, fault: Fault) -> Refusal:
        record, event = int(self.records[index]), int(self.events[index])
        value = self._values[record] or b""
        if fault not in (_TOO_LARGE, _TOO_MANY):
            if record not in self._texts:
                self._texts[record] = self._split(value)
            value = self._texts[record][event]
        return Refusal(record, event, fault.reason, value)

    def admit(self, index: int, rows: list[Row]) -> None:
        """Hold an event that has a list to the limits."""
        shown = others = size = 0
        for kind, _, _, user, item, _, retry, _ in rows:
            count = len(item) if isinstance(item, list) else 1
            shown, others = (
                (shown + count, others) if kind is Kind.IMPRESSION else (shown, others + count)
            )
            size += count * (_ROW_BYTES + len(user or "") + len(retry or ""))
        if max(shown, others) > MAX_ITEMS:
            raise FaultError(_TOO_MANY_ITEMS)
        record = self.records.item(index)
        if self._expanded[record] + size > MAX_EXPANDED_BYTES:
            raise FaultError(_NO_ROOM)
        self._expanded[record] += size

    def _split(self, value: bytes) -> Sequence[bytes]:
        return _elements(value)


class _Lines(_Source):
    def _split(self, value: bytes) -> Sequence[bytes]:
        return _lines(value)


class _Objects(_Source):
    def _split(self, value: bytes) -> Sequence[bytes]:
        return [b""] * len(self.events)


class EventDecoder:
    """Thread-safe. Times are in microseconds, and a default time of None stays null."""

    def __init__(self, settings: EventSettings) -> None:
        self.types = EventTypes(settings)
        self.max_ahead = round(settings.max_ahead * 1e6)
        self._meanings = Meanings(self.types, _COLUMNS)
        self._shapes = Shapes(self._meanings)

    def decode_records(
        self, values: Sequence[bytes | None], default_times: Sequence[int | None]
    ) -> Decoded:
        """Decode a log's records, each an event or an array of events."""
        count = len(values)
        if _all_fit(values) and (events := self._single_events(values)) is not None:
            source = _Source(values, np.arange(count), np.zeros(count, np.int64))
            return self._decode(events, default_times, source)
        events, counts = [], []
        for value in values:
            too_large = len(value or b"") > MAX_RECORD_BYTES
            some: _Events = [_TOO_LARGE] if too_large else self._record_events(value or b"")
            events += some
            counts.append(len(some))
        records = np.repeat(np.arange(count), counts)
        numbers = np.arange(len(events)) - np.searchsorted(records, records)
        times = [default_times[record] for record in records.tolist()]
        return self._decode(events, times, _Source(values, records, numbers))

    def decode_body(self, body: bytes, default_time: int | None) -> Decoded:
        """Decode an event, an array or JSON Lines. Blank lines are not counted as events."""
        body = body.removeprefix(codecs.BOM_UTF8).strip()
        is_record = (
            body.startswith(b"[")
            or (b"\n" not in body and b"\r" not in body)
            or _is_one_value(body)
        )
        events = self._record_events(body) if is_record else self._text_events(_lines(body))
        source = (_Source if is_record else _Lines)([body], *_one_record(len(events)))
        return self._decode(events, [default_time] * len(events), source)

    def decode_objects(self, objects: Iterable[Mapping[Any, Any]]) -> Decoded:
        """Decode event dicts. Those with no time get a null one."""
        events = object_fields(list(objects), self._shapes, _COLUMNS)
        return self._decode(
            events, [None] * len(events), _Objects([b""], *_one_record(len(events)))
        )

    def kinds_named(self, text: bytes) -> set[Kind | None] | None:
        """What each field that may be this event's type means, with None for an unknown type or
        for having none. Returns None if the text is not a JSON object."""
        try:
            record = flatten(_OBJECT.decode(text), _COLUMNS)
            names = [type_name(record[n]) for n in record if "type" in EVENT_ROLES.tiers(n)]
        except _UNREADABLE:
            return None
        return set(map(self.types.kind_of, names or [None]))

    def _decode(self, events: _Events, times: Sequence[int | None], source: _Source) -> Decoded:
        clock = Clock(times, now() + self.max_ahead)
        maker = BatchMaker(self._meanings, ContentReader(), clock, admit=source.admit)
        batch, origins, faults = maker.convert(events)
        refusals = [
            source.refusal(index, fault)
            for index, fault in faults.items()
            if fault.severity is not Severity.HARMLESS
        ]
        return Decoded(batch, source.records[origins], source.events[origins], refusals)

    def _record_events(self, value: bytes) -> _Events:
        """Parse it whole. Only if that fails, take it apart to find what is wrong."""
        for decoder in (_USUAL_RECORD, _RECORD):
            try:
                parsed = decoder.decode(value)
            except _UNREADABLE:
                continue
            events = parsed if isinstance(parsed, list) else [parsed]
            if len(events) > MAX_EVENTS:
                return [_TOO_MANY]
            return events if decoder is _USUAL_RECORD else list(self._shapes.fields(events))
        return self._text_events(_elements(value))

    def _text_events(self, texts: Sequence[bytes]) -> _Events:
        if len(texts) > MAX_EVENTS:
            return [_TOO_MANY]
        return self._single_events(texts) or list(map(self._text_event, texts))

    def _single_events(self, texts: Sequence[Any]) -> _Events | None:
        """None unless each text is one JSON object."""
        try:
            return list(map(_USUAL.decode, texts))
        except _UNREADABLE:
            with suppress(*_UNREADABLE):
                return list(self._shapes.fields(list(map(_OBJECT.decode, texts))))
        return None

    def _text_event(self, text: bytes) -> EventFields | Fault:
        try:
            return self._shapes.fields([_object(text)])[0]
        except _UNREADABLE as error:
            return fault_of(error) if text.strip() else _EMPTY


def _object(text: bytes) -> dict[str, Any]:
    """A field that is ignored may hold what cannot be decoded, such as text in a code page."""
    try:
        return _OBJECT.decode(text)
    except _UNREADABLE:
        fields = _RAW_FIELDS.decode(text)
    record = {}
    for name, raw in fields.items():
        try:
            record[name] = msgspec.json.decode(raw)
        except _UNREADABLE:
            if not CATALOGUE_ROLES.tiers(name).keys().isdisjoint(CONTENT_FIELDS):
                record[name] = _UNDECODED
            elif may_have_role(name) or is_container(name, _COLUMNS):
                raise
    return record


def _all_fit(values: Sequence[Any]) -> bool:
    try:
        return max(map(len, values), default=0) <= MAX_RECORD_BYTES
    except TypeError:
        return False  # A record has no value.


def _one_record(count: int) -> tuple[Array, Array]:
    return np.zeros(count, np.int64), np.arange(count)


def _elements(value: bytes) -> list[bytes]:
    value = value.removeprefix(codecs.BOM_UTF8)
    texts = split_array(value)
    return [value] if texts is None else texts


def _lines(body: bytes) -> list[bytes]:
    return [line for line in body.splitlines() if line.strip()]


def _is_one_value(body: bytes) -> bool:
    try:
        msgspec.json.decode(body, type=msgspec.Raw)
    except _UNREADABLE:
        return False
    return True
