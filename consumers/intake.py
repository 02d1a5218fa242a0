"""Records of the events topic, JSON or packed, to journal rows and rejects."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from antrail.consumers.cursor import source, token
from antrail.consumers.journal import JOURNAL_SCHEMA, NO_ROWS
from antrail.eventlog.batch import EVENT_SCHEMA
from antrail.eventlog.decoding import EventDecoder
from antrail.eventlog.feed import KEEP_ORDER
from antrail.eventlog.log import Record
from antrail.eventlog.packing import PREFIX, unpack
from antrail.eventlog.rejects import Reject, Source, reject_row, reject_text
from antrail.eventlog.row_checks import faulty_rows
from antrail.state.compiled import Array

_TIME = EVENT_SCHEMA.get_field_index("time")
_FINGERPRINT = EVENT_SCHEMA.get_field_index("fingerprint")


class Arrivals(NamedTuple):
    """Consecutive events of one partition. The rows are to be sorted by `times`."""

    rows: pa.RecordBatch
    times: Array
    rejects: list[tuple[int, Reject]]


class Intake:
    """Reads one partition of the topic with the id `topic`."""

    def __init__(self, decoder: EventDecoder, topic: str, partition: int) -> None:
        self._decoder = decoder
        self._topic = topic
        self._partition = partition
        self._ordered_time = 0

    def read(self, records: Sequence[Record], now: int) -> Iterator[Arrivals]:
        for packed, group in groupby(records, _is_packed):
            if packed:
                yield self._read_packed(list(group), now)
            else:
                yield self._read_json(list(group), now)

    def _read_json(self, records: list[Record], now: int) -> Arrivals:
        stamps = [record.timestamp * 1000 if record.timestamp >= 0 else now for record in records]
        decoded = self._decoder.decode_records([record.value for record in records], stamps)
        offsets = np.array([record.offset for record in records])
        rejects = []
        for number, index, reason, text in decoded.refusals:
            event = token(records[number].offset, index)
            rejects.append((event, reject_text(reason, text, self._source(event), stamps[number])))
        batch, times = _not_after(decoded.batch, now, now)
        rows = self._placed(batch, token(offsets[decoded.records], decoded.events))
        return Arrivals(rows, times, rejects)

    def _read_packed(self, records: list[Record], now: int) -> Arrivals:
        parts, times, rejects = [], [], []
        for record in records:
            try:
                batch, note = unpack(record.value or b"", EVENT_SCHEMA)
            except ValueError as error:
                event = token(record.offset)
                reject = reject_text(str(error), record.value or b"", self._source(event), None)
                rejects.append((event, reject))
                continue
            tokens = token(record.offset, np.arange(len(batch)))
            if faults := faulty_rows(batch, self._decoder.rules().latest):
                for row, values in zip(faults, batch.take([*faults]).to_pylist(), strict=True):
                    event = int(tokens[row])
                    rejects.append((event, reject_row(faults[row], values, self._source(event))))
                sound = np.setdiff1d(np.arange(len(batch)), [*faults])
                batch, tokens = batch.take(sound), tokens[sound]
            if note == KEEP_ORDER:
                order = self._never_falling(batch)
            else:
                batch, order = _not_after(batch, now, record.timestamp * 1000)
            parts.append(self._placed(batch, tokens))
            times.append(order)
        if not parts:
            return Arrivals(NO_ROWS, np.zeros(0, np.int64), rejects)
        return Arrivals(pa.concat_batches(parts), np.concatenate(times), rejects)

    def _never_falling(self, batch: pa.RecordBatch) -> Array:
        times = np.maximum.accumulate(batch["time"].fill_null(0).to_numpy())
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
    return batch.set_column(_FINGERPRINT, "fingerprint", pa.array(marks, pa.uint64()))


def _is_packed(record: Record) -> bool:
    return record.value is not None and record.value.startswith(PREFIX)


def _not_after(batch: pa.RecordBatch, now: int, default: int) -> tuple[pa.RecordBatch, Array]:
    """No event happened after it was read. Believing a fast clock would make all others late."""
    column = batch["time"]
    times = (column.fill_null(default) if column.null_count else column).to_numpy()
    return batch.set_column(_TIME, "time", pa.array(np.minimum(times, now))), times
