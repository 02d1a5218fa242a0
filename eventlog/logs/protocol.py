"""What the pipeline needs of a log. Kafka and SQLite both provide it."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NamedTuple, Protocol

import msgspec
from msgspec import Meta

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.settings_base import Section

DAY_MS = 86_400_000
# antrail sends its own records to one partition, which keeps them in order.
OWN_PARTITION = 0

Headers = Sequence[tuple[str, bytes]]


class LogSettings(Section, frozen=True):
    events_days: Annotated[
        float, Meta(gt=0, le=36_500, description="Days that events and rejects stay in the log.")
    ] = 30
    journal_days: Annotated[
        float,
        Meta(ge=0, le=36_500, description="Days that Kafka's journal keeps checkpointed events."),
    ] = 3


class Topic(StrEnum):
    EVENTS = "events"
    JOURNAL = "journal"
    LISTS = "lists"
    REJECTED = "rejected"


class Role(StrEnum):
    SEQUENCER = "sequencer"
    WORKERS = "workers"


class LogUnavailable(AntrailError):
    """Trying again may help. A write that raised this may or may not have happened."""


class Gap(AntrailError):
    """The log does not have the offset at which a reader stands."""

    def __init__(self, topic: Topic, partition: int, offset: int) -> None:
        super().__init__(f"Offset {offset} of {topic} partition {partition} is not in the log.")
        self.topic = topic


class Message(NamedTuple):
    topic: Topic
    value: bytes | None
    key: bytes | None = None
    partition: int = OWN_PARTITION
    headers: Headers = ()


class Record(msgspec.Struct, gc=False):
    """A stored message. `timestamp` is in milliseconds. Events may come without key or headers."""

    offset: int
    timestamp: int
    value: bytes | None
    key: bytes | None = None
    headers: Headers = ()
    # Why the value cannot be read, if that is so.
    fault: str = ""


class TopicState(NamedTuple):
    """`id` changes when the topic is recreated. An end offset may not be that of a record."""

    id: str
    ends: dict[int, int]


class Progress(msgspec.Struct, frozen=True, omit_defaults=True):
    """How far a role has come on one partition, for others to see."""

    offset: int
    journal: str
    # The number of the sequencer's commit that is made, or that the lists reflect.
    commit: int
    # For the sequencer the newest event time, and for a worker the wall clock as a sign of life.
    clock: int
    # A worker's settings that shape its state, when it started, how many of its events did not
    # come through the journal, and the names of the offline replays in its history.
    settings: dict[str, str] = {}
    started: int = 0
    unlogged_events: int = 0
    replays: tuple[str, ...] = ()
    # In the sequencer's: a rebuild has begun to replace the journal, and has not finished.
    rebuilding: bool = False


class Ownership(NamedTuple):
    """Partitions of the lists topic. In between two terms, others may have owned them."""

    term: int
    partitions: frozenset[int]


NOTHING = Ownership(0, frozenset())


class Reader(Protocol):
    """Reads committed records, from one thread. It can be used again after LogUnavailable."""

    positions: dict[int, int]

    def seek(self, offsets: Mapping[int, int]) -> None:
        """Read just these partitions, from these offsets."""

    def poll(self, timeout: float, paused: Collection[int] = ()) -> dict[int, list[Record]]:
        """Return a bounded number of records, by partition. Raises Gap rather than skip any."""

    def close(self) -> None: ...


class Committer(Protocol):
    """The right to write the journal. It is spent after any error."""

    def commit(self, messages: Sequence[Message], progress: Mapping[int, Progress]) -> None:
        """Write all of it or none."""

    def close(self) -> None: ...


class Membership(Protocol):
    """A worker's place in the group that shares the lists."""

    def ownership(self) -> Ownership:
        """For any thread. NOTHING unless the log has confirmed it within the last seconds."""

    def renew(self, progress: Mapping[int, Progress]) -> None:
        """Take part in the group for a fraction of a second, and report progress."""

    def close(self) -> None: ...


class Log(Protocol):
    """Thread-safe. Opening one creates its topics."""

    # Identifies the cluster or the file.
    cluster: str
    # Tells apart the logs of one cluster.
    prefix: str
    # The arguments by which a command names this log and its state folder.
    arguments: str
    # Whether other workers may write lists too.
    shared: bool

    def inspect(self, topic: Topic) -> TopicState: ...

    def starts(self, topic: Topic) -> dict[int, int]: ...

    def reader(self, topic: Topic) -> Reader: ...

    def append(self, messages: Sequence[Message]) -> int:
        """Return the offset of the last message, once all are durable."""

    def committer(self) -> Committer:
        """Fence every earlier committer. The journal then holds all that they will ever write."""

    def join(self, name: str) -> Membership:
        """A worker that returns under the same name gets its partitions back at once."""

    def progress(self, role: Role) -> dict[int, Progress]: ...

    def trim(self, journal_offset: int) -> None:
        """Drop what has outlived its retention, but nothing of the journal from this offset on."""

    def segment_seconds(self, topic: Topic) -> float:
        """For how long the log adds to one file. What a file holds is deleted only after a later
        record has closed it. Infinite for a log that needs no such record."""

    def recreate_journal(self) -> None: ...

    def close(self) -> None: ...


def has_reached(positions: Mapping[int, int], ends: Mapping[int, int]) -> bool:
    return all(positions.get(partition, 0) >= end for partition, end in ends.items())


def read_to_end(
    log: Log, topic: Topic, starts: Mapping[int, int] | None = None
) -> Iterator[tuple[int, Record]]:
    """Each record that the topic holds now, or each from `starts` on, with its partition."""
    ends = log.inspect(topic).ends
    with closing(log.reader(topic)) as reader:
        reader.seek(starts or log.starts(topic))
        while not has_reached(reader.positions, ends):
            for partition, records in reader.poll(0.02).items():
                yield from ((partition, r) for r in records if r.offset < ends[partition])


def state_argument(folder: Path) -> str:
    """For a printed command, which may be run from another directory."""
    return f" --state {shlex.quote(str(folder.absolute()))}"
