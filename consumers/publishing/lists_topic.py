"""What the lists topic holds under this worker's keys.

Lists are written without transactions: the cleaner leaves their markers behind as empty batches,
on which kafka-python's `read_committed` readers stall. So nothing fences a paused worker, and the
owner reads its partitions back to overwrite whatever such a worker wrote.
"""

import time
import uuid
import zlib
from collections.abc import Iterable, Sequence
from sys import intern

import msgspec

from antrail.consumers.heartbeat import Heartbeat
from antrail.eventlog.formats.lists import RankedList
from antrail.eventlog.logs.protocol import (
    NOTHING,
    Gap,
    Headers,
    Log,
    Message,
    Ownership,
    Record,
    Topic,
    has_reached,
)

Items = tuple[str, ...]

# Differs from every list, so that the key is written again.
_UNSURE: Items = ("",)
_DRY_AFTER_POLLS = 1000
_READ_BACK_EVERY = 0.2
_MANY = 5000
# The key of a user that cannot exist, whose tombstone changes nothing for a reader.
NOBODY = b"user:"


class _Entry(msgspec.Struct, gc=False):
    item: str


class _StoredList(msgspec.Struct, gc=False):
    items: list[_Entry]


_STORED = msgspec.json.Decoder(_StoredList)


class ListsTopic:
    def __init__(self, log: Log, lineage: str) -> None:
        self._log = log
        self._reader = log.reader(Topic.LISTS)
        self._lineage = lineage.encode()
        self._writer = f"{lineage} {uuid.uuid4().hex[:8]}".encode()
        self._count = len(log.inspect(Topic.LISTS).ends)
        self._lists: dict[int, dict[str, Items]] = {}
        # The highest version seen in each partition.
        self._floors: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        self._empty_polls = 0
        self._read_due = 0.0
        self._heartbeat = Heartbeat(log, Topic.LISTS)
        self.ownership = NOTHING
        self.loaded = False

    @property
    def floor(self) -> int:
        """Nothing may be published from a state with fewer events than this."""
        return max(self._floors.values(), default=0)

    @property
    def offsets(self) -> dict[int, int]:
        return self._reader.positions

    def take_over(self, ownership: Ownership) -> None:
        """What is known of a partition that it keeps stays, and only the rest has to be read."""
        owned = ownership.partitions
        ends, starts = self._log.inspect(Topic.LISTS).ends, self._log.starts(Topic.LISTS)
        self._ends = {partition: ends[partition] for partition in owned}
        self._lists = {partition: self._lists.get(partition, {}) for partition in owned}
        self._floors = {partition: self._floors.get(partition, 0) for partition in owned}
        self._reader.seek({each: self.offsets.get(each, starts[each]) for each in owned})
        self.ownership, self.loaded = ownership, False
        self._empty_polls = 0

    def read_back(self) -> list[str]:
        """Returns the keys that have to be written again."""
        if self.loaded and not (self._log.shared and time.monotonic() >= self._read_due):
            return []
        self._read_due = time.monotonic() + _READ_BACK_EVERY
        try:
            polled = self._reader.poll(0 if self.loaded else 0.02)
        except Gap:
            # Lists can be made again, so start over with whatever the topic holds.
            self._reader.seek({})
            self._lists, self.ownership, self.loaded = {}, NOTHING, False
            return []
        stale = [key for share, records in polled.items() for key in self._note(share, records)]
        self._empty_polls = 0 if polled else self._empty_polls + 1
        if sum(map(len, polled.values())) > _MANY:
            self._read_due = 0
        # Older brokers may compact a partition's last records away, and then no read ends.
        dry = self._empty_polls > _DRY_AFTER_POLLS
        self.loaded = self.loaded or dry or has_reached(self.offsets, self._ends)
        return stale

    def _note(self, partition: int, records: Sequence[Record]) -> Iterable[str]:
        lists = self._lists[partition]
        for record in records:
            headers = dict(record.headers)
            writer, version = headers.get("writer", b""), -1
            if writer.startswith(self._lineage):
                version = int(headers["events"])
            in_order = version >= self._floors[partition]
            if in_order:
                self._floors[partition] = version
                if self.loaded and writer == self._writer:
                    continue
            key = (record.key or b"").decode(errors="replace")
            if self.loaded or not in_order:
                if self._is_list_key(key, partition):
                    lists[key] = _UNSURE
                    yield key
            elif record.value is None:
                lists.pop(key, None)
            else:
                lists[key] = tuple([intern(e.item) for e in _STORED.decode(record.value).items])

    def _is_list_key(self, key: str, partition: int) -> bool:
        known = key == "trending" or key.startswith(("user:", "item:"))
        return known and key.encode() != NOBODY and self._partition(key) == partition

    def owns(self, key: str) -> bool:
        return self._partition(key) in self._lists

    def has(self, key: str) -> bool:
        return key in self._lists.get(self._partition(key), ())

    def all_keys(self) -> list[str]:
        return [key for lists in self._lists.values() for key in lists]

    def holding(self, items: set[str]) -> list[str]:
        shares = self._lists.values()
        return [
            key for lists in shares for key, held in lists.items() if not items.isdisjoint(held)
        ]

    def differs(self, key: str, items: Items | None) -> bool:
        """None stands for no list."""
        return self._lists[self._partition(key)].get(key) != items

    def write(self, changes: Sequence[tuple[str, RankedList | None]], version: int) -> None:
        headers = self._headers(version)
        messages = []
        for key, ranked in changes:
            partition = self._partition(key)
            value = None if ranked is None else msgspec.json.encode(ranked)
            messages.append(Message(Topic.LISTS, value, key.encode(), partition, headers))
            self._lists[partition][key] = _UNSURE
        self._log.append(messages)
        for (key, ranked), message in zip(changes, messages, strict=True):
            if ranked is None:
                self._lists[message.partition].pop(key, None)
            else:
                self._lists[message.partition][key] = tuple([e.item for e in ranked.items])

    def close_old_segments(self, version: int) -> None:
        """Kafka compacts a segment only after a later record has closed it. Without these records,
        an erased user's list would stay in a quiet partition for ever."""
        if self._heartbeat.is_due():
            headers = self._headers(version)
            self._log.append([Message(Topic.LISTS, None, NOBODY, n, headers) for n in self._lists])

    def _headers(self, version: int) -> Headers:
        return [("events", b"%d" % version), ("writer", self._writer)]

    def close(self) -> None:
        self._reader.close()

    def _partition(self, key: str) -> int:
        return zlib.crc32(key.encode()) % self._count if self._count > 1 else 0
