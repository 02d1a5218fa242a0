"""Reads the events topic a record batch at a time, which kafka-python has no public way to do.

The client still fetches, checks sums, drops aborted transactions and keeps positions. It is shown
each batch as one record, whose value is the list of the real ones. That saves two thirds of its
time per record. Keys and headers are passed over, so a malformed one cannot stop the reader.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from kafka.consumer.fetcher import Fetcher
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.util import decode_varint

from antrail.eventlog.log import Record


def read_whole_batches(consumer: Any) -> None:
    consumer._fetcher.PartitionRecords = _PartitionBatches


def unfold(polled: Sequence[Any], position: int) -> list[Record]:
    """The records of what the client returned. Its own have all the fields of ours.
    A batch may begin before `position`."""
    records: list[Record] = []
    for each in polled:
        records += each.value if isinstance(each.value, list) else [each]
    if records and records[0].offset < position:
        return [record for record in records if record.offset >= position]
    return records


class _PartitionBatches(Fetcher.PartitionRecords):  # type: ignore[misc]
    def __init__(self, offset: int, partition: Any, records: Any, **options: Any) -> None:
        super().__init__(offset, partition, _Batches(records), **options)


class _Batches:
    def __init__(self, records: Any) -> None:
        self._records = records

    def next_batch(self) -> Any:
        batch = self._records.next_batch()
        if isinstance(batch, DefaultRecordBatch) and not batch.is_control_batch:
            batch.__class__ = _WholeBatch
        return batch


class _WholeBatch(DefaultRecordBatch):  # type: ignore[misc]
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        self._maybe_uncompress()
        records = self._parse(bytes(self._buffer), self._pos)
        yield DefaultRecord(self.size_in_bytes, self.last_offset, 0, 0, None, records, [])

    def _parse(self, data: bytes, at: int) -> list[Record]:
        """A record is its length, a spare byte, its time and offset within the batch, its key,
        its value and its headers."""
        first_offset, first_time = self.base_offset, self.first_timestamp
        broker_time = self.max_timestamp if self.timestamp_type == self.LOG_APPEND_TIME else 0
        records = []
        for _ in range(self.records_count):
            length, start = decode_varint(data, at)
            time, at = decode_varint(data, start + 1)
            offset, at = decode_varint(data, at)
            size, at = decode_varint(data, at)
            size, at = decode_varint(data, at + size if size > 0 else at)
            value = data[at : at + size] if size >= 0 else None
            records.append(Record(first_offset + offset, broker_time or first_time + time, value))
            at = start + length
        return records
