"""Our reading of record batches, against the client's own, with no broker."""

import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.kafka import batches as kafka_batches
from antrail.eventlog.logs.protocol import Record

GZIP, SNAPPY, LZ4, ZSTD = 1, 2, 3, 4
BYTES = st.none() | st.sampled_from([0, 1, 63, 64, 200, 9000]).map(lambda size: b"\xc8" * size)
HEADERS = st.lists(st.tuples(st.text(max_size=3), st.binary(max_size=3)), max_size=2).map(tuple)
FIELDS = st.tuples(st.integers(0, 2**63 - 1), BYTES, BYTES, HEADERS)


def batch(records, codec=0):
    builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 1 << 30)
    first = records[0].offset
    for each in records:
        builder.append(each.offset - first, each.timestamp, each.key, each.value, each.headers)
    return first.to_bytes(8) + builder.build()[8:]


def unfold(*partitions, position=0):
    """Each argument holds one partition's batches."""
    polled = {}
    for number, batches in enumerate(partitions):
        at = TopicPartition("topic", number)
        records = MemoryRecords(b"".join(batches))
        polled[at] = kafka_batches._PartitionBatches(position, at, records, check_crcs=False).take()
    return kafka_batches.unfold(polled, dict.fromkeys(range(len(polled)), position), keyed=True)


@given(st.lists(FIELDS, min_size=2, max_size=8), st.integers(0, ZSTD), st.integers(0, 1))
def test_records_come_back_as_the_client_wrote_them(fields, codec, skipped):
    records = [Record(2**33 + 70 * number, *each) for number, each in enumerate(fields)]
    whole, halves = [batch(records, codec)], [batch(records[:1]), batch(records[1:], codec)]
    found, unread = unfold(whole, halves, position=records[skipped].offset)
    assert (found, unread) == ({0: records[skipped:], 1: records[skipped:]}, {})


def test_the_brokers_stamp_replaces_the_producers():
    stamped = bytearray(batch([Record(0, 5, b"a"), Record(1, 9, b"b")]))
    stamped[DefaultRecordBatch.ATTRIBUTES_OFFSET + 1] |= DefaultRecordBatch.TIMESTAMP_TYPE_MASK
    records = unfold([stamped]).records[0]
    assert [record.timestamp for record in records] == [9, 9]


@pytest.mark.parametrize("codec", [GZIP, LZ4, ZSTD])
def test_a_batch_is_not_expanded_past_the_limit(codec, monkeypatch):
    monkeypatch.setattr(kafka_batches, "MAX_BATCH_BYTES", 1 << 20)
    bomb = batch([Record(1, 1, b"a"), Record(2, 1, bytes(30 << 20))], codec)
    tracemalloc.start()
    found, unread = unfold([batch([Record(0, 1, b"ok")]), bomb, batch([Record(3, 1, b"ok")])])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 << 20
    assert [(record.offset, record.value) for record in found[0]] == [(0, b"ok"), (2, None)]
    assert "offsets 1 to 2" in found[0][1].fault
    assert unread == {0: 3}


def test_one_poll_leaves_what_it_has_no_room_for(monkeypatch):
    monkeypatch.setattr(kafka_batches, "MAX_BATCH_BYTES", 10_000)
    batches = [batch([Record(offset, 1, bytes(6000))], ZSTD) for offset in range(4)]
    found, unread = unfold(batches, batches)
    assert ([record.offset for record in found[0]], unread) == ([0, 1], {0: 2, 1: 0})


def test_an_old_message_format_is_named():
    builder = MemoryRecordsBuilder(1, 0, 1000)
    builder.append(1, None, b"{}")
    builder.close()
    with pytest.raises(AntrailError, match=r"before Kafka 0\.11"):
        unfold([builder.buffer()])
