"""JSON events to batches. A bad event is refused with a reason, and its neighbours are kept."""

import codecs
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import numpy.typing as npt
import pyarrow as pa

from antrail.eventlog.batch import EVENT_SCHEMA
from antrail.eventlog.event_types import EventSettings, EventTypes
from antrail.eventlog.events import Event, EventRules, Row
from antrail.eventlog.json_arrays import split_array
from antrail.eventlog.plain_events import decode_plain

MAX_RECORD_BYTES = 1 << 20
MAX_EVENTS = 1 << 16
# Two bytes of `items` make a row that repeats the user and the id, so that is limited too.
MAX_EXPANDED_BYTES = 32 << 20

_EMPTY = "it is empty"
_ROW_BYTES = 100
# From this many records on, working by columns is the faster way.
_MANY = 200
_EVENT = msgspec.json.Decoder(Event)
_RECORD: msgspec.json.Decoder[Event | list[Event]] = msgspec.json.Decoder(Event | list[Event])
_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)


class Refusal(NamedTuple):
    """Event number `event` of record number `record`, and its text as it was sent."""

    record: int
    event: int
    reason: str
    text: bytes


class Decoded(NamedTuple):
    """`records` and `events` hold, for each row, the numbers of its record and event."""

    batch: pa.RecordBatch
    records: npt.NDArray[np.int64]
    events: npt.NDArray[np.int64]
    refusals: list[Refusal]


class EventDecoder:
    """Thread-safe. Times are in microseconds, and a default time of None stays null."""

    def __init__(self, settings: EventSettings) -> None:
        self._settings = settings
        self.types = EventTypes(settings)
        self.max_ahead = round(settings.max_ahead * 1e6)

    def rules(self) -> EventRules:
        return EventRules(self.types, self._settings)

    def decode_records(
        self, values: Sequence[bytes | None], default_times: Sequence[int | None]
    ) -> Decoded:
        """Decode a log's records, each an event or an array of events."""
        rules, count = self.rules(), len(values)
        if (
            count >= _MANY
            and all(values)
            and max(map(len, filter(None, values))) <= MAX_RECORD_BYTES
        ):
            batch = decode_plain(values, default_times, rules)
            if batch is not None:
                return Decoded(batch, np.arange(count), np.zeros(count, np.int64), [])
        builder = _Builder(rules)
        for record, (value, default_time) in enumerate(zip(values, default_times, strict=True)):
            if not value:
                builder.refuse(record, 0, _EMPTY, b"")
            elif len(value) > MAX_RECORD_BYTES:
                builder.refuse(record, 0, f"the record is over {MAX_RECORD_BYTES} bytes", value)
            else:
                builder.add_record(record, value, default_time)
        return builder.finish()

    def decode_body(self, body: bytes, default_time: int | None) -> Decoded:
        """Decode an event, an array or JSON Lines. Blank lines are not counted as events."""
        builder = _Builder(self.rules())
        body = body.removeprefix(codecs.BOM_UTF8).strip()
        if body.startswith(b"[") or _is_one_value(body):
            builder.add_record(0, body, default_time)
        else:
            lines = [line for line in body.splitlines() if line.strip()]
            builder.add_texts(0, body, lines or [body], default_time)
        return builder.finish()

    def decode_objects(self, objects: Iterable[object]) -> Decoded:
        """Decode event dicts. Those with no time get a null one."""
        builder = _Builder(self.rules())
        for index, mapping in enumerate(objects):
            try:
                builder.add(0, index, msgspec.convert(mapping, Event), None)
            except _UNREADABLE as error:
                builder.refuse(0, index, _reason(error), b"")
        return builder.finish()


class _Builder:
    def __init__(self, rules: EventRules) -> None:
        self._rules = rules
        self._rows: list[Row] = []
        self._records: list[int] = []
        self._events: list[int] = []
        self._refusals: list[Refusal] = []
        self._room: float = math.inf

    def add(self, record: int, index: int, event: Event, default_time: int | None) -> None:
        if event.items:
            size = len(event.items) * (_ROW_BYTES + len(f"{event.user}{event.id}"))
            if size > self._room:
                raise ValueError("too many `items` in one record or request: send fewer at once")
            self._room -= size
        for row in self._rules.rows(event, default_time):
            self._rows.append(row)
            self._records.append(record)
            self._events.append(index)

    def refuse(self, record: int, index: int, reason: str, text: bytes) -> None:
        self._refusals.append(Refusal(record, index, reason, text))

    def add_record(self, record: int, value: bytes, default_time: int | None) -> None:
        """Parse it whole. Only if that fails, take it apart to find what is wrong."""
        kept, self._room = len(self._rows), MAX_EXPANDED_BYTES
        try:
            parsed = _RECORD.decode(value)
            if not isinstance(parsed, list):
                return self.add(record, 0, parsed, default_time)
            if len(parsed) <= MAX_EVENTS:
                for index, event in enumerate(parsed):
                    self.add(record, index, event, default_time)
                return
        except _UNREADABLE:
            del self._rows[kept:], self._records[kept:], self._events[kept:]
        value = value.removeprefix(codecs.BOM_UTF8)
        texts = split_array(value)
        self.add_texts(record, value, [value] if texts is None else texts, default_time)

    def add_texts(
        self, record: int, whole: bytes, texts: list[bytes], default_time: int | None
    ) -> None:
        if len(texts) > MAX_EVENTS:
            return self.refuse(record, 0, f"it holds more than {MAX_EVENTS} events", whole)
        self._room = MAX_EXPANDED_BYTES
        for index, text in enumerate(texts):
            try:
                self.add(record, index, _EVENT.decode(text), default_time)
            except _UNREADABLE as error:
                self.refuse(record, index, _reason(error) if text.strip() else _EMPTY, text)

    def finish(self) -> Decoded:
        columns = zip(*self._rows, strict=True) if self._rows else [()] * len(EVENT_SCHEMA)
        arrays = [
            pa.nulls(len(values), kind)
            if values.count(None) == len(values)
            else pa.array(values, kind)
            for values, kind in zip(columns, EVENT_SCHEMA.types, strict=True)
        ]
        return Decoded(
            pa.RecordBatch.from_arrays(arrays, schema=EVENT_SCHEMA),
            np.array(self._records, np.int64),
            np.array(self._events, np.int64),
            self._refusals,
        )


def _is_one_value(body: bytes) -> bool:
    try:
        msgspec.json.decode(body, type=msgspec.Raw)
    except _UNREADABLE:
        return False
    return True


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, UnicodeError):
        return "its text is not UTF-8"
    return str(error)
