"""The log on Apache Kafka."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from kafka import IsolationLevel, OffsetSpec, TopicPartition, errors

from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.kafka.batches import read_whole_batches, unfold
from antrail.eventlog.logs.kafka.clients import TIMEOUT, Client, Clients, within_timeout
from antrail.eventlog.logs.kafka.group import KafkaMembership, as_offsets
from antrail.eventlog.logs.kafka.settings import KafkaSettings
from antrail.eventlog.logs.kafka.topics import Topics, raise_for
from antrail.eventlog.logs.protocol import (
    DAY_MS,
    Gap,
    LogSettings,
    Message,
    Progress,
    Record,
    Role,
    Topic,
    TopicState,
    state_argument,
)


class KafkaLog:
    """See `Log`."""

    shared = True

    def __init__(
        self, address: str, kafka: KafkaSettings, settings: LogSettings, folder: Path
    ) -> None:
        self.arguments = f"{state_argument(folder)} --kafka {shlex.quote(address)}"
        if kafka.prefix != KafkaSettings().prefix:
            self.arguments += f" --set kafka.prefix={kafka.prefix}"
        self.prefix = kafka.prefix
        self._settings = settings
        self._groups = {role: f"{kafka.prefix}.{role}" for role in Role}
        self._topics = Topics(kafka, settings)
        self._names = self._topics.names
        self._clients = Clients(address, kafka)
        self._admin = self._clients.admin()
        self._producers = {topic: self._clients.producer() for topic in Topic}
        with self._admin.use() as admin:
            self.cluster = str(admin.describe_cluster()["cluster_id"])
            self._topics.prepare(admin)

    def inspect(self, topic: Topic) -> TopicState:
        return TopicState(*self._offsets(topic, OffsetSpec.LATEST))

    def starts(self, topic: Topic) -> dict[int, int]:
        return self._offsets(topic, OffsetSpec.EARLIEST)[1]

    def _offsets(self, topic: Topic, which: int) -> tuple[str, dict[int, int]]:
        name = self._names[topic]

        def look_up(admin: Any) -> tuple[str, dict[int, int]]:
            [described] = admin.describe_topics([name])
            raise_for(described)
            wanted = {TopicPartition(name, n): which for n in range(len(described["partitions"]))}
            found = admin.list_partition_offsets(wanted, IsolationLevel.READ_COMMITTED)
            return str(described["topic_id"]), {at.partition: found[at].offset for at in wanted}

        return self._admin.ask(look_up)

    def reader(self, topic: Topic) -> _Reader:
        # The merge needs a little of every partition more than much of one.
        size = 256 << 10 if topic is Topic.EVENTS else 1 << 20
        client = self._clients.consumer(
            max_partition_fetch_bytes=size, fetch_max_wait_ms=200, retry_backoff_ms=20
        )
        return _Reader(client, topic, self._names[topic])

    def append(self, messages: Sequence[Message]) -> int:
        with self._producers[messages[-1].topic].use() as producer:
            return _send(producer, self._names, messages)

    def committer(self) -> _Committer:
        group = self._groups[Role.SEQUENCER]
        client = self._clients.producer(transactional_id=group, transaction_timeout_ms=30_000)
        return _Committer(client, self._names, group)

    def join(self, name: str) -> KafkaMembership:
        group = self._groups[Role.WORKERS]
        return KafkaMembership(self._clients, group, self._names[Topic.LISTS], name)

    def progress(self, role: Role) -> dict[int, Progress]:
        group = self._groups[role]
        committed = self._admin.ask(lambda admin: admin.list_group_offsets(group)[group])
        marks = {}
        for at, offset in committed.items():
            # Kafka's own tools may have overwritten it.
            with suppress(msgspec.DecodeError):
                marks[at.partition] = msgspec.json.decode(offset.metadata or "", type=Progress)
        return marks

    def trim(self, journal_offset: int) -> None:
        """The last days stay too, for workers that are behind. The broker expires the rest."""
        expiry = now() // 1000 - round(self._settings.journal_days * DAY_MS)
        recent = self._offsets(Topic.JOURNAL, max(expiry, 0))[1][0]
        start = journal_offset if recent < 0 else min(journal_offset, recent)
        if start > self.starts(Topic.JOURNAL)[0]:
            with self._admin.use() as admin:
                admin.delete_records({TopicPartition(self._names[Topic.JOURNAL], 0): start})

    def segment_seconds(self, topic: Topic) -> float:
        return float(self._admin.ask(lambda admin: self._topics.segment_ms(admin, topic))) / 1000

    def recreate_journal(self) -> None:
        with self._admin.use() as admin:
            self._topics.recreate(admin, Topic.JOURNAL)

    def close(self) -> None:
        for client in (self._admin, *self._producers.values()):
            client.close()


class _Reader:
    def __init__(self, client: Client, topic: Topic, name: str) -> None:
        self._client = client
        self._topic = topic
        self._name = name
        self._placed: Any = None
        self.positions: dict[int, int] = {}

    def seek(self, offsets: Mapping[int, int]) -> None:
        self.positions = dict(offsets)
        self._placed = None

    def poll(self, timeout: float, paused: Collection[int] = ()) -> dict[int, list[Record]]:
        partitions = [TopicPartition(self._name, partition) for partition in self.positions]
        with self._client.use() as consumer:
            if consumer is not self._placed:
                self._place(consumer, partitions)
            for at in partitions:
                (consumer.pause if at.partition in paused else consumer.resume)(at)
            try:
                polled = consumer.poll(timeout_ms=timeout * 1000)
                # Unlike the records' offsets, these move past transaction markers.
                reached = {at.partition: consumer.position(at, 0) for at in partitions}
            except (errors.OffsetOutOfRangeError, errors.LogTruncationError) as error:
                missing = getattr(error, "divergent_offsets", None) or error.args[0]
                partition = next(iter(missing)).partition
                raise Gap(self._topic, partition, self.positions[partition]) from None
        records, unread = unfold(polled, self.positions, keyed=self._topic is not Topic.EVENTS)
        self.positions = reached
        if unread:
            self.seek(reached | unread)
        return records

    def _place(self, consumer: Any, partitions: list[Any]) -> None:
        read_whole_batches(consumer)
        consumer.assign(partitions)
        for at in partitions:
            consumer.seek(at, self.positions[at.partition])
        self._placed = consumer

    def close(self) -> None:
        self._client.close()


class _Committer:
    """It never aborts, as the client would leak the offsets into its next transaction."""

    def __init__(self, client: Client, names: Mapping[Topic, str], group: str) -> None:
        self._client = client
        self._names = names
        self._group = group
        with client.use() as producer:
            within_timeout(producer.init_transactions)
            self._fenced_in = producer

    def commit(self, messages: Sequence[Message], progress: Mapping[int, Progress]) -> None:
        def transact() -> None:
            offsets = as_offsets(self._names[Topic.EVENTS], progress)
            producer.begin_transaction()
            _send(producer, self._names, messages)
            producer.send_offsets_to_transaction(offsets, self._group)
            producer.commit_transaction()

        with self._client.use() as producer:
            if producer is not self._fenced_in:
                raise errors.ProducerFencedError
            within_timeout(transact)

    def close(self) -> None:
        self._client.close()


def _send(producer: Any, names: Mapping[Topic, str], messages: Sequence[Message]) -> int:
    """Wait for the broker, since the client would buffer without limit."""
    sent = [
        producer.send(names[topic], value, key, list(headers), partition)
        for topic, value, key, partition, headers in messages
    ]
    producer.flush(TIMEOUT)
    offsets = [int(future.get(TIMEOUT).offset) for future in sent]
    return offsets[-1]
