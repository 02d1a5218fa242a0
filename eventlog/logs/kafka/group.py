"""The consumer group through which workers share the partitions of the lists topic."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import MemberToRemove

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.kafka.clients import Clients, within_timeout
from antrail.eventlog.logs.protocol import NOTHING, Ownership, Progress

# The shortest session that brokers allow by default.
_SESSION = 6
# The broker counts the session from the last heartbeat, so the lease ends before it does.
_LEASE = 4
_HEARTBEAT = 0.5
_JOIN_TIMEOUT = 10
_UNKNOWN = Progress(0, "", 0, 0)


def as_offsets(topic: str, progress: Mapping[int, Progress]) -> dict[Any, Any]:
    """Progress as committed offsets, where Kafka's own tools show it as lag."""
    return {
        TopicPartition(topic, partition): OffsetAndMetadata(
            mark.offset, msgspec.json.encode(mark).decode(), -1
        )
        for partition, mark in progress.items()
    }


class KafkaMembership(ConsumerRebalanceListener):  # type: ignore[misc]
    """See `Membership`. Only a current member can commit, so a commit renews the lease."""

    def __init__(self, clients: Clients, group: str, topic: str, name: str) -> None:
        self._clients = clients
        self._group = group
        self._topic = topic
        self._name = name
        self._client = clients.consumer(
            group_id=group,
            group_instance_id=name,
            session_timeout_ms=_SESSION * 1000,
            heartbeat_interval_ms=_HEARTBEAT * 1000,
            max_poll_interval_ms=30_000,
            auto_offset_reset="latest",
        )
        self._term = 0
        self._assigned, self._unassigned_at = NOTHING, time.monotonic()
        self._lease = (NOTHING, 0.0)

    def ownership(self) -> Ownership:
        confirmed, expiry = self._lease
        current = confirmed is self._assigned and time.monotonic() < expiry
        return confirmed if current else NOTHING

    def renew(self, progress: Mapping[int, Progress]) -> None:
        with self._client.use() as consumer:
            try:
                if not consumer.subscription():
                    self._subscribe(consumer)
                consumer.poll(timeout_ms=250)
                consumer.pause(*consumer.assignment())
                self._confirm(consumer, progress)
            except errors.FencedInstanceIdError:
                raise AntrailError(
                    "Another worker has joined with this host name and state folder."
                    " Give each worker a folder of its own with --state."
                ) from None
        if self._assigned is NOTHING and time.monotonic() > self._unassigned_at + _JOIN_TIMEOUT:
            self._client.close()

    def _subscribe(self, consumer: Any) -> None:
        """When new metadata makes the client join again and a poll times out meanwhile, it never
        finishes that join. So it gets the metadata first, and is replaced if it hangs anyway."""
        self.on_partitions_revoked([])
        consumer.subscribe([self._topic], listener=self)
        within_timeout(consumer.topics)

    def _confirm(self, consumer: Any, progress: Mapping[int, Progress]) -> None:
        assigned, started = self._assigned, time.monotonic()
        marks = {partition: progress.get(partition, _UNKNOWN) for partition in assigned.partitions}
        with suppress(errors.CommitFailedError, errors.RebalanceInProgressError):
            consumer.commit(as_offsets(self._topic, marks), timeout_ms=_LEASE * 1000)
            self._lease = (assigned, started + _LEASE)

    # The two listeners run on the client's network thread, and must not block.
    def on_partitions_revoked(self, revoked: Any) -> None:
        self._assigned, self._unassigned_at = NOTHING, time.monotonic()

    def on_partitions_assigned(self, assigned: Any) -> None:
        self._term += 1
        self._assigned = Ownership(self._term, frozenset(each.partition for each in assigned))

    def close(self) -> None:
        """A named member has to be removed, or the others wait for its session to end."""
        joined = time.monotonic() < self._lease[1]
        self._client.close()
        admin = self._clients.admin()
        if joined:
            with suppress(AntrailError), admin.use() as client:
                leaver = MemberToRemove(group_instance_id=self._name)
                client.remove_group_members(self._group, [leaver])
        admin.close()
