"""The topics, and the configuration that each must have."""

import logging
import time
from typing import Any

from kafka import errors
from kafka.admin import ConfigResource, ConfigResourceType

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.kafka.clients import MAX_MESSAGE_BYTES, TIMEOUT
from antrail.eventlog.logs.kafka.settings import KafkaSettings
from antrail.eventlog.logs.protocol import DAY_MS, LogSettings, Topic

# Shares of the ranking. Two, three, four or six workers get equal ones.
LIST_PARTITIONS = 12
_COPIES = 3

logger = logging.getLogger(__name__)


class Topics:
    def __init__(self, kafka: KafkaSettings, log: LogSettings) -> None:
        self.names = {topic: f"{kafka.prefix}.{topic}" for topic in Topic}
        self._partitions = {Topic.EVENTS: kafka.partitions, Topic.LISTS: LIST_PARTITIONS}
        # Kafka deletes and compacts only closed segments.
        common = {"max.message.bytes": MAX_MESSAGE_BYTES, "segment.ms": DAY_MS}
        expiring = {"cleanup.policy": "delete", "retention.bytes": -1, **common}
        expiring["retention.ms"] = round(log.events_days * DAY_MS)
        self._configs = {
            Topic.EVENTS: expiring,
            Topic.REJECTED: expiring,
            # Kafka cannot know what a checkpoint needs, so the leading worker trims the journal.
            Topic.JOURNAL: expiring | {"retention.ms": -1},
            # Small segments keep down what a worker must read when it takes over.
            Topic.LISTS: common
            | {"cleanup.policy": "compact", "segment.bytes": 8 << 20}
            | {"max.compaction.lag.ms": DAY_MS, "delete.retention.ms": DAY_MS},
        }

    def prepare(self, admin: Any) -> None:
        """Create the missing topics, and complete the configuration of the others."""
        found = {topic["name"]: topic for topic in admin.describe_topics([*self.names.values()])}
        for topic, name in self.names.items():
            if found[name]["error_code"] == errors.UnknownTopicOrPartitionError.errno:
                self._create(admin, topic)
            else:
                raise_for(found[name])
                self._complete_config(admin, topic)
        admin.wait_for_topics(self.names.values())
        journal = self.names[Topic.JOURNAL]
        if len(found[journal]["partitions"]) > 1:
            raise AntrailError(
                f"The topic {journal} must have one partition. Delete it, and antrail makes it."
            )

    def recreate(self, admin: Any, topic: Topic) -> None:
        name = self.names[topic]
        admin.delete_topics([name])
        deadline = time.monotonic() + TIMEOUT
        while not admin.describe_topics([name])[0]["error_code"]:
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(0.05)
        self.prepare(admin)

    def segment_ms(self, admin: Any, topic: Topic) -> int:
        """By the topic's own configuration, which someone may have changed."""
        name = self.names[topic]
        resources = [ConfigResource(ConfigResourceType.TOPIC, name)]
        configs = admin.describe_configs(resources, config_filter="all")["topic"].get(name, {})
        limits = (
            configs.get(key, {}).get("value") for key in ("segment.ms", "max.compaction.lag.ms")
        )
        return min([DAY_MS, *map(int, filter(None, limits))])

    def _create(self, admin: Any, topic: Topic) -> None:
        configs = {key: str(value) for key, value in self._configs[topic].items()}
        wanted = {"num_partitions": self._partitions.get(topic, 1), "configs": configs}
        request = {self.names[topic]: wanted}
        [trial] = admin.create_topics(request, validate_only=True, raise_errors=False)["topics"]
        # A cluster's default is one copy unless someone changed it, however many brokers it has.
        brokers = admin.describe_cluster()["brokers"]
        copies = min(_COPIES, sum(not broker.get("is_fenced") for broker in brokers))
        wanted["replication_factor"] = max(trial.get("replication_factor", 1), copies)
        [created] = admin.create_topics(request, raise_errors=False)["topics"]
        if created["error_code"] != errors.TopicAlreadyExistsError.errno:
            raise_for(created)

    def _complete_config(self, admin: Any, topic: Topic) -> None:
        """A topic that someone else made keeps its own values, but not the broker's defaults."""
        name = self.names[topic]
        resources = [ConfigResource(ConfigResourceType.TOPIC, name)]
        explicit = admin.describe_configs(resources)["topic"][name]
        missing = {k: str(v) for k, v in self._configs[topic].items() if k not in explicit}
        if missing.get("retention.ms", "-1") != "-1":
            # Shortening it would delete events.
            current = admin.describe_configs(resources, config_filter="all")["topic"][name]
            kept = int(current["retention.ms"]["value"])
            if not 0 <= kept < int(missing["retention.ms"]):
                missing["retention.ms"] = str(kept)
        if missing:
            resource = ConfigResource(ConfigResourceType.TOPIC, name, missing)
            result = admin.alter_configs([resource], raise_on_unknown=False)["topic"][name]
            logger.warning("Setting %s on the topic %s: %s", missing, name, result)


def raise_for(topic: dict[str, Any]) -> None:
    """Raise the error in an admin reply about one topic, if there is one."""
    if topic["error_code"]:
        raise errors.for_code(topic["error_code"])(topic.get("error_message") or topic["name"])
