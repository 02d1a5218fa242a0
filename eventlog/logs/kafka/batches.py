"""Reads record batches whole, which kafka-python has no public way to do.

The client still fetches, checks sums, drops aborted transactions and keeps positions. It is shown
each batch as one record, whose value is the batch. That saves most of its time per record, and
lets us limit what a batch expands to.
"""

import gzip
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from compression import zstd
from itertools import islice
from typing import Any, NamedTuple

import lz4.frame
from kafka.codec import snappy_decode
from kafka.consumer.fetcher import Fetcher
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.kafka.records import Body, parse_records
from antrail.eventlog.logs.protocol import Record

# Producers' batches hold about a megabyte. One poll stops expanding more at this size, too.
MAX_BATCH_BYTES = 64 << 20

_RECORD_BYTES = 100
_CHUNK_BYTES = 1 << 16
_STREAMS: dict[int, Callable[[io.BytesIO], Any]] = {
    DefaultRecordBatch.CODEC_NONE: lambda file: file,
    DefaultRecordBatch.CODEC_GZIP: gzip.open,
    # Its format cannot expand more than 22 times.
    DefaultRecordBatch.CODEC_SNAPPY: lambda file: io.BytesIO(snappy_decode(file.read())),
    DefaultRecordBatch.CODEC_LZ4: lz4.frame.open,
    DefaultRecordBatch.CODEC_ZSTD: zstd.open,
}


class Unfolded(NamedTuple):
    records: dict[int, list[Record]]
    # The first offset that there was no room for, in the partitions that have one.
    unread: dict[int, int]


def read_whole_batches(consumer: Any) -> None:
    consumer._fetcher.PartitionRecords = _PartitionBatches


def unfold(
    polled: Mapping[Any, Sequence[Any]], positions: Mapping[int, int], *, keyed: bool
) -> Unfolded:
    """The records in what the client returned, from `positions` on, as a batch may begin earlier.
    Unless `keyed`, they come without keys and headers."""
    bodies, oversized, unread = _expand(polled)
    parsed = iter(parse_records([body for some in bodies.values() for body in some], keyed=keyed))
    records = {}
    for partition, some in bodies.items():
        own = [*islice(parsed, sum(body.records for body in some)), *oversized.get(partition, ())]
        if own and own[0].offset < positions[partition]:
            own = [record for record in own if record.offset >= positions[partition]]
        if own:
            records[partition] = own
    return Unfolded(records, {each: max(at, positions[each]) for each, at in unread.items()})


def _expand(
    polled: Mapping[Any, Sequence[Any]],
) -> tuple[dict[int, list[Body]], dict[int, list[Record]], dict[int, int]]:
    """By partition: the batches that fit, the record that stands for an oversized one after
    them, and the offset of the first that is left."""
    bodies: dict[int, list[Body]] = {at.partition: [] for at in polled}
    oversized, unread, room = {}, {}, MAX_BATCH_BYTES
    for at, wrapped in polled.items():
        for batch in (each.value for each in wrapped):
            if room <= 0:
                unread[at.partition] = batch.base_offset
                break
            if body := batch.body():
                bodies[at.partition].append(body)
                room -= len(body.data) + body.records * _RECORD_BYTES
            else:
                oversized[at.partition], room = [batch.refusal()], 0
    return bodies, oversized, unread


class _PartitionBatches(Fetcher.PartitionRecords):  # type: ignore[misc]
    def __init__(self, offset: int, partition: Any, records: Any, **options: Any) -> None:
        super().__init__(offset, partition, _Batches(records, partition.topic), **options)


class _Batches:
    def __init__(self, records: Any, topic: str) -> None:
        self._records = records
        self._topic = topic

    def next_batch(self) -> Any:
        batch = self._records.next_batch()
        if batch is not None and not isinstance(batch, DefaultRecordBatch):
            raise AntrailError(
                f"The topic {self._topic} has records in a format from before Kafka 0.11."
                " Copy them to a new topic."
            )
        if batch is not None and not batch.is_control_batch:
            batch.__class__ = _WholeBatch
        return batch


class _WholeBatch(DefaultRecordBatch):  # type: ignore[misc]
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        yield DefaultRecord(self.size_in_bytes, self.last_offset, 0, 0, None, self, [])

    def __len__(self) -> int:
        """The client takes the length of each value."""
        return int(self.size_in_bytes)

    def body(self) -> Body | None:
        """None if it is too large."""
        stream = _STREAMS[self.compression_type](io.BytesIO(self._buffer[self._pos :]))
        chunks, room = [], MAX_BATCH_BYTES - self.records_count * _RECORD_BYTES
        while room >= 0 and (chunk := stream.read(_CHUNK_BYTES)):
            chunks.append(chunk)
            room -= len(chunk)
        if room < 0:
            return None
        by_broker = self.timestamp_type == self.LOG_APPEND_TIME
        first_time = self.max_timestamp if by_broker else self.first_timestamp
        return Body(b"".join(chunks), self.records_count, self.base_offset, first_time, by_broker)

    def refusal(self) -> Record:
        fault = (
            f"offsets {self.base_offset} to {self.last_offset} are one batch that expands past"
            f" {MAX_BATCH_BYTES >> 20} MiB: send them in smaller batches"
        )
        return Record(self.last_offset, self.max_timestamp, None, fault=fault)
