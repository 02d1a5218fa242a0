"""Where a state stands in its log. Every checkpoint holds one."""

from collections.abc import Mapping
from typing import Any, Self

import msgspec

from antrail.consumers.journal import errors
from antrail.consumers.journal.cursor import Cursor
from antrail.consumers.journal.records import read_entry
from antrail.eventlog.logs.protocol import Gap, Log, Topic, read_to_end
from antrail.eventlog.logs.rejects import Reject


class Position(msgspec.Struct, frozen=True):
    # The ids of the log and of its journal. Empty for a state that was never served.
    cluster: str = ""
    journal: str = ""
    # The start of its topics' names, on Kafka.
    prefix: str = ""
    # Versions of lists can be compared only within one lineage.
    lineage: str = ""
    # The next record of the journal, and the cursor that the one before it carried.
    offset: int = 0
    cursor: Cursor = Cursor("")
    # The engine's refusals that may not be in the rejected topic yet, each with its commit.
    unreported: tuple[tuple[int, Reject], ...] = ()
    # How many of the state's events did not come through this journal, as in an offline replay.
    unlogged_events: int = 0
    # Whether it holds others that the events topic has never had, or no longer has.
    skipped: bool = False

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        return msgspec.convert(stored, cls, str_keys=True)

    def stored(self) -> Any:
        return msgspec.json.decode(msgspec.json.encode(self))

    def but(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)

    def bound_to(self, log: Log, journal: str, lineage: str) -> Self:
        return self.but(cluster=log.cluster, prefix=log.prefix, journal=journal, lineage=lineage)

    def is_left_behind(self, log: Log) -> bool:
        """Whether this log's journal was trimmed past it, or rebuilt."""
        rebuilt = self.journal != log.inspect(Topic.JOURNAL).id
        trimmed = self.offset < log.starts(Topic.JOURNAL)[0]
        return self.cluster == log.cluster and (rebuilt or trimmed)

    def is_past(self, other: Position) -> bool:
        return self.journal == other.journal and self.offset > other.offset

    def can_reach(self, later: Position, log: Log) -> bool:
        """Whether this log's journal has all that lies between the two."""
        is_same = (self.lineage, self.unlogged_events) == (later.lineage, later.unlogged_events)
        ends = log.inspect(Topic.JOURNAL).ends
        is_kept = not self.is_left_behind(log) and later.offset <= ends[0]
        return is_same and self.cluster == log.cluster and is_kept

    def attached(self, log: Log) -> Self:
        """Check that the journal goes on from here. A state with no log takes this one."""
        journal = log.inspect(Topic.JOURNAL)
        position = self
        if not self.cluster:
            cursor = Cursor(log.inspect(Topic.EVENTS).id)
            position = self.bound_to(log, journal.id, lineage=journal.id).but(cursor=cursor)
        if position.cluster != log.cluster:
            raise errors.stop(
                log,
                f"The state folder belongs to another log: {position.cluster}, not {log.cluster}."
                " Check --kafka and --state.",
            )
        if position.journal != journal.id:
            raise errors.stop(
                log,
                "The journal is not the one that this state came from: it was made again,"
                " or kafka.prefix has changed. If another worker has rebuilt it, give this one"
                " checkpoint.shared, or a copy of that worker's state folder.",
            )
        if not log.starts(Topic.JOURNAL)[0] <= position.offset <= journal.ends[0]:
            raise errors.expired(log, Gap(Topic.JOURNAL, 0, position.offset))
        return position

    def latest_cursor(self, log: Log) -> Cursor:
        """The last cursor in the journal, which may be ahead of this state."""
        cursor = self.cursor
        for _, record in read_to_end(log, Topic.JOURNAL, {0: self.offset}):
            if note := read_entry(record).note:
                cursor = note.cursor
        return cursor
