"""Records of the events topic, JSON or packed, to journal rows and rejects."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from antrail.consumers.journal.cursor import source, token
from antrail.consumers.journal.records import JOURNAL_SCHEMA, NO_ROWS
from antrail.eventlog.codecs.decoding import EventDecoder
from antrail.eventlog.codecs.erasures import LiveErasures
from antrail.eventlog.codecs.packing import PREFIX, unpack
from antrail.eventlog.formats.batch import EVENT_SCHEMA, Kind, filled, with_column
from antrail.eventlog.formats.row_checks import faulty_rows
from antrail.eventlog.formats.times import END_OF_TIME
from antrail.eventlog.logs.protocol import Record
from antrail.eventlog.logs.rejects import Reject, Source, reject_row, reject_text
from antrail.eventlog.logs.replay_client import KEEP_ORDER
from antrail.state.arrays.jit import Array

# Records are stamped in milliseconds, and events are timed in microseconds.
_WITHIN_STAMP = 999


class Arrivals(NamedTuple):
    """Consecutive events of one partition. The rows are to be sorted by `keys`, then `times`."""

    rows: pa.RecordBatch
    keys: Array
    times: Array
    rejects: list[tuple[int, Reject]]


class RecordDecoder:
    """Reads one partition of the topic with the id `topic`. Times are judged by their record's
    timestamp, so that a backlog and a rebuild give what the live run gave."""

    def __init__(self, decoder: EventDecoder, topic: str, partition: int) -> None:
        self._decoder = decoder
        self._topic = topic
        self._partition = partition
        self._ordered_time = self._newest = 0
        self._erasures = LiveErasures()

    def read(self, records: Sequence[Record], now: int) -> Iterator[Arrivals]:
        packed = [(record.value or b"").startswith(PREFIX) for record in records]
        start = 0
        for is_packed, group in groupby(packed):
            some = records[start : (start := start + len(list(group)))]
            yield self._read_packed(some, now) if is_packed else self._read_json(some, now)

    def _read_json(self, records: Sequence[Record], now: int) -> Arrivals:
        stamps, values = _stamps(records, now), [record.value for record in records]
        decoded = self._decoder.decode_records(values, stamps.tolist())
        offsets = np.array([record.offset for record in records], np.int64)
        rejects = []
        for number, index, reason, text in decoded.refusals:
            event, why = token(records[number].offset, index), records[number].fault or reason
            reject = reject_text(why, text, self._source(event), int(stamps[number]))
            rejects.append((event, reject))
        claimed = decoded.batch["time"].to_numpy()
        sent = stamps[decoded.records]
        # A stamp that is further behind than a clock may be fast is not the time of sending.
        is_fast = (claimed - sent > _WITHIN_STAMP) & (claimed - sent <= self._decoder.max_ahead)
        claimed = np.where(is_fast, sent, claimed)
        batch, keys, times = self._live(decoded.batch, claimed, now, sent, offsets[decoded.records])
        rows = self._placed(batch, token(offsets[decoded.records], decoded.events))
        return Arrivals(rows, keys, times, rejects)

    def _read_packed(self, records: Sequence[Record], now: int) -> Arrivals:
        rows, keys, times, rejects = zip(
            *(self._unpack(each, now) for each in records), strict=True
        )
        joined = pa.concat_batches(rows), np.concatenate(keys), np.concatenate(times)
        return Arrivals(*joined, [pair for some in rejects for pair in some])

    def _unpack(self, record: Record, now: int) -> Arrivals:
        rejects, first = [], token(record.offset)
        try:
            batch, note = unpack(record.value or b"", EVENT_SCHEMA)
        except ValueError as error:
            batch, note = NO_ROWS.select(EVENT_SCHEMA.names), b""
            reject = reject_text(str(error), record.value or b"", self._source(first), None)
            rejects.append((first, reject))
        tokens = first + np.arange(len(batch))
        # antrail stamped this record when it took the events in.
        stamp = int(_stamps([record], now)[0])
        sent = min(now, stamp + _WITHIN_STAMP)
        if faults := faulty_rows(batch, sent + self._decoder.max_ahead):
            for row, values in zip(faults, batch.take([*faults]).to_pylist(), strict=True):
                reject = reject_row(faults[row], values, self._source(first + row))
                rejects.append((first + row, reject))
            sound = np.setdiff1d(np.arange(len(batch)), [*faults])
            batch, tokens = batch.take(sound), tokens[sound]
        if note == KEEP_ORDER:
            times = self._never_falling(batch, sent)
            keys = np.minimum(times, now)
        else:
            stamps, offsets = np.full(len(batch), stamp), np.full(len(batch), record.offset)
            batch, keys, times = self._live(
                batch, filled(batch["time"], sent), sent, stamps, offsets
            )
        return Arrivals(self._placed(batch, tokens), keys, times, rejects)

    def _live(
        self, batch: pa.RecordBatch, claimed: Array, arrival: int, stamps: Array, records: Array
    ) -> tuple[pa.RecordBatch, Array, Array]:
        """No event happened after it arrived. Believing a fast clock would make all others late.

        Returns the batch with its new times, those times, and the ones that break their ties.
        """
        believed, stamps = np.minimum(claimed, arrival), np.minimum(stamps, arrival)
        times = self._erasures.place(batch, believed, stamps, records)
        claimed = np.where(times == believed, claimed, times)
        self._newest = np.minimum(claimed, times + 1).max(initial=self._newest)
        return with_column(batch, "time", times), times, claimed

    def _never_falling(self, batch: pa.RecordBatch, sent: int) -> Array:
        """A row with no time follows all that precede it in this partition. If it is an erasure,
        it also follows what was sent to the others."""
        column = batch["time"]
        if column.null_count:
            is_forget = batch["kind"].to_numpy() == Kind.FORGET
            places = np.where(is_forget, max(sent, self._newest), self._newest)
            column = column.fill_null(pa.array(places, pa.int64()))
        times = np.maximum.accumulate(column.to_numpy())
        times = np.maximum(times, self._ordered_time)
        self._ordered_time = times.max(initial=self._ordered_time)
        return times

    def _placed(self, batch: pa.RecordBatch, tokens: Array) -> pa.RecordBatch:
        partitions = np.full(len(batch), self._partition, np.int32)
        columns = [*batch.columns, pa.array(partitions), pa.array(tokens)]
        return pa.RecordBatch.from_arrays(columns, schema=JOURNAL_SCHEMA)

    def _source(self, event: int) -> Source:
        return source(self._topic, self._partition, event)


def with_fingerprints(batch: pa.RecordBatch, sources: Sequence[Source | None]) -> pa.RecordBatch:
    """Mark the rows that have a source. Once refused, an event can come back both by a resend
    and by a rebuild, and this lets the engine apply it once."""
    marks = batch["fingerprint"].to_pylist()
    number = 0
    for row, origin in enumerate(sources):
        number = number + 1 if row and origin == sources[row - 1] else 0
        if origin is not None and marks[row] is None:
            name = f"{origin.topic} {origin.partition} {origin.offset} {origin.index} {number}"
            marks[row] = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest())
    return with_column(batch, "fingerprint", marks)


def _stamps(records: Sequence[Record], now: int) -> Array:
    """When each was sent, in microseconds."""
    stamps = np.array([record.timestamp for record in records], np.int64)
    return np.where(stamps > 0, np.minimum(stamps, END_OF_TIME // 1000) * 1000, now)
