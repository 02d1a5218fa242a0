"""Events as another client, confluent-kafka, writes them."""

import json
import time

import pytest
from confluent_kafka import Producer
from kafka import KafkaAdminClient

from antrail.eventlog.logs.kafka import batches
from antrail.eventlog.logs.protocol import Topic
from tests.sites import START_MS, eventually, likes

CODECS = ["gzip", "snappy", "lz4", "zstd"]


@pytest.fixture
def topic(on_kafka, prefix):
    return f"{prefix}.events"


def produce(producer, topic, events, **options):
    for event in events:
        producer.produce(topic, json.dumps(event), event["user"], **options)
    assert producer.flush(30) == 0


def test_a_backlog_in_every_codec_is_merged_in_time_order(on_kafka, topic):
    events = likes(60_000, users=300)
    for number, codec in enumerate(CODECS):
        producer = Producer({"bootstrap.servers": on_kafka.kafka, "compression.type": codec})
        half = events[:30_000] if number < 2 else events[30_000:]
        # The third partition stays empty, and must hold nothing up.
        produce(producer, topic, half[number % 2 :: 2], partition=number % 2)
    with on_kafka.serving({"order.buffer_mb": 1}):
        on_kafka.settle()
    assert on_kafka.journal()["time"].to_pylist() == [event["time"] * 1000 for event in events]


def test_a_batch_that_expands_too_far_is_refused_and_the_rest_applied(on_kafka, topic, monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH_BYTES", 100_000)
    for number, codec in enumerate(CODECS):
        producer = Producer({"bootstrap.servers": on_kafka.kafka, "compression.type": codec})
        produce(producer, topic, likes(5, first=5 * number), partition=0)
        produce(producer, topic, [likes(1)[0] | {"padding": " " * 100_000}], partition=0)
    with on_kafka.serving():
        on_kafka.settle()
    on_kafka.assert_consistent(20)
    rejects = on_kafka.rejects()
    assert [reject.source.offset for reject in rejects] == [5, 11, 17, 23]
    assert all("smaller batches" in reject.reason for reject in rejects)


def test_transactions_late_events_and_new_partitions(on_kafka, topic, prefix):
    site = on_kafka
    producer = Producer({"bootstrap.servers": site.kafka, "transactional.id": f"{prefix}.shop"})
    producer.init_transactions(30)
    # Kafka would expire a record with an older timestamp, perhaps before it is read.
    an_hour_ago = int(time.time()) - 3600
    since_start = an_hour_ago - START_MS // 1000
    with site.serving() as service:
        for first, end in ((10, producer.commit_transaction), (20, producer.abort_transaction)):
            producer.begin_transaction()
            produce(producer, topic, likes(10, since_start + first))
            end(30)
        site.settle()
        assert service.engine.events == 10

        with KafkaAdminClient(bootstrap_servers=site.kafka) as admin:
            admin.create_partitions({topic: 4})
        eventually(lambda: len(site.log.inspect(Topic.EVENTS).ends) == 4)
        plain = Producer({"bootstrap.servers": site.kafka})
        produce(
            plain, topic, [{"user": "u", "item": "i"}], partition=3, timestamp=an_hour_ago * 1000
        )
        plain.produce(topic, None, "a null record")
        plain.flush(30)
        site.settle()
        late = {"type": "like", "outcome": "late"}
        assert service.metrics.registry.get_sample_value("antrail_events_total", late) == 1
    site.assert_consistent(11)
    assert site.journal()["time"][-1].as_py() == an_hour_ago * 1_000_000
    assert [reject.reason for reject in site.rejects()] == ["it is empty"]
