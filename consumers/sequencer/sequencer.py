"""The sequencer: moves events into the journal, in time order and exactly once."""

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.compute as pc

from antrail.consumers.heartbeat import Heartbeat
from antrail.consumers.journal import errors
from antrail.consumers.journal.cursor import Cursor, onwards, source, token
from antrail.consumers.journal.position import Position
from antrail.consumers.journal.records import Note, journal_messages
from antrail.consumers.sequencer.decode_records import RecordDecoder, with_fingerprints
from antrail.consumers.sequencer.reorder import Released, ReorderBuffer
from antrail.consumers.settings import PipelineSettings
from antrail.eventlog.codecs.decoding import EventDecoder
from antrail.eventlog.formats.batch import is_interaction
from antrail.eventlog.formats.events import FUTURE, now
from antrail.eventlog.logs.protocol import Committer, Gap, Log, Progress, Topic, has_reached
from antrail.eventlog.logs.rejects import Reject, Source

# Outside a backlog, most of a round's cost is fixed. So rounds are spaced, within these seconds,
# to take this share of a core.
_SHORTEST_ROUND, _LONGEST_ROUND = 0.06, 0.15
_SHARE = 0.04
# Events in a poll that mean a backlog, and those that a round then gathers.
_BACKLOG, _BACKLOG_ROUND = 2000, 40_000
_IDLE_PROBE = 1.0
_MOST_PROBES = 100

logger = logging.getLogger(__name__)


class Sequencer:
    """Making one fences all earlier ones. After any error, close it and make another.

    `position` gives that of the local worker. `refused` holds the reasons, by source, of the
    refused events that a rebuild meets for the second time.
    """

    def __init__(
        self,
        log: Log,
        settings: PipelineSettings,
        position: Callable[[], Position],
        refused: Mapping[Source, str] | None = None,
    ) -> None:
        self._log = log
        self._position = position
        self._refused = refused or {}
        self._decoder = EventDecoder(settings.events)
        self._round = max(_SHORTEST_ROUND, min(settings.order.delay / 20, 1))
        self._buffer = ReorderBuffer(
            settings.order.buffer_mb * 1e6, round(settings.order.delay * 1e6)
        )
        self._intakes: dict[int, RecordDecoder] = {}
        # The partitions' ends at given times. Once they are read, so is all that came by then.
        self._probes: deque[tuple[int, dict[int, int]]] = deque()
        self._ends: dict[int, int] = {}
        self._probed_at = self._complete_at = self._clock_offset = 0
        self.buffered = 0
        self._heartbeat = Heartbeat(log, Topic.JOURNAL)
        with ExitStack() as resources:
            self._committer = log.committer()
            resources.callback(self._committer.close)
            self._reader = log.reader(Topic.EVENTS)
            resources.callback(self._reader.close)
            self._cursor = position().latest_cursor(log)
            self._todo = self._cursor.todo or self._from_the_start()
            self._probe()
            self.close = resources.pop_all().close

    def step(self) -> int:
        """Read, and commit what is ready. Returns the number of new rejects from decoding."""
        started, worked = time.monotonic(), time.thread_time()
        count = self._read()
        if len(self._buffer) or self._now() - self._probed_at > _IDLE_PROBE * 1e6:
            self._probe()
        while self._probes and has_reached(self._reader.positions, self._probes[0][1]):
            self._complete_at = self._probes.popleft()[0]
        released = self._buffer.release(self._complete_at, self._probed_at, self._behind())
        self._commit(released)
        self.buffered = len(self._buffer)
        unread = sum(self._ends.values()) - sum(self._reader.positions.values())
        if max(count, unread) < _BACKLOG:
            spacing = min((time.thread_time() - worked) / _SHARE, _LONGEST_ROUND)
            time.sleep(max(0, started + max(self._round, spacing) - time.monotonic()))
        return len(released.rejects)

    def _now(self) -> int:
        """The wall clock, but it runs on if that is set back, or held events would stay held."""
        steady = time.monotonic_ns() // 1000
        self._clock_offset = max(self._clock_offset, now() - steady)
        return steady + self._clock_offset

    def _from_the_start(self) -> dict[int, list[int]]:
        starts = self._log.starts(Topic.EVENTS)
        if any(starts.values()):
            logger.warning("The oldest events have expired. Starting with those that are left.")
        return {partition: [token(start)] for partition, start in starts.items()}

    def _probe(self) -> None:
        self._probed_at = self._now()
        topic, self._ends = self._log.inspect(Topic.EVENTS)
        if topic != self._cursor.topic:
            raise errors.recreated(self._log, Topic.EVENTS)
        self._probes.append((self._probed_at, self._ends))
        if len(self._probes) > _MOST_PROBES:
            del self._probes[_MOST_PROBES // 2]
        if added := self._ends.keys() - self._intakes.keys():
            self._intakes |= {new: RecordDecoder(self._decoder, topic, new) for new in added}
            self._todo = {new: [0] for new in added} | self._todo
            self._reader.seek(Cursor(topic, self._todo).offsets | self._reader.positions)

    def _behind(self) -> list[int]:
        positions = self._reader.positions
        return [partition for partition, end in self._ends.items() if positions[partition] < end]

    def _read(self) -> int:
        """In a backlog it reads on, so that one commit serves many polls."""
        total = count = self._poll(_SHORTEST_ROUND if len(self._buffer) else 0.2)
        while count >= _BACKLOG and total < _BACKLOG_ROUND and self._behind():
            count = self._poll(_SHORTEST_ROUND)
            total += count
        return total

    def _poll(self, timeout: float) -> int:
        try:
            polled = self._reader.poll(timeout, self._buffer.to_pause(self._behind()))
        except Gap as gap:
            self._probe()
            raise errors.expired(self._log, gap) from None
        arrived, count = self._now(), 0
        for partition, records in polled.items():
            for arrivals in self._intakes[partition].read(records, arrived):
                self._buffer.add(partition, arrivals, self._todo[partition], arrived)
                count += len(arrivals.rows)
        return count

    def _commit(self, released: Released) -> None:
        position, last = self._position(), self._cursor
        from_engine = [pair for pair in position.unreported if pair[0] > last.reported]
        rejects = [*released.rejects, *(reject for _, reject in from_engine)]
        todo = {
            partition: self._buffer.bounds(partition) + onwards(self._todo[partition], offset)
            for partition, offset in self._reader.positions.items()
        }
        # While events are held, a change of the cursor alone can wait for their commit.
        has_news = len(released.rows) or rejects or (todo != last.todo and not len(self._buffer))
        # An empty commit closes the journal's last segment, so that it can be trimmed.
        if not (self._heartbeat.is_due() or has_news):
            return
        reported = from_engine[-1][0] if from_engine else last.reported
        rows = self._revisited(released.rows)
        clock = max(last.clock, _newest_interaction(rows))
        cursor = Cursor(last.topic, todo, last.commit + 1, reported, clock)
        rejects = [reject for reject in rejects if reject.source not in self._refused]
        note = Note(cursor, released.arrived)
        commit(self._committer, position.journal, rows, note, rejects)
        self._cursor = cursor

    def _revisited(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """Mark the rows that were once refused. A time that lay in the future stays wrong."""
        if not self._refused:
            return rows
        places = zip(rows["partition"].to_pylist(), rows["token"].to_pylist(), strict=True)
        sources = [source(self._cursor.topic, *place) for place in places]
        rows = with_fingerprints(rows, [s if s in self._refused else None for s in sources])
        return rows.filter(pa.array([self._refused.get(s) != FUTURE for s in sources], pa.bool_()))


def commit(
    committer: Committer,
    journal: str,
    rows: pa.RecordBatch,
    note: Note,
    rejects: Sequence[Reject],
    *,
    rebuilding: bool = False,
) -> None:
    cursor = note.cursor
    progress = {
        partition: Progress(offset, journal, cursor.commit, cursor.clock, rebuilding=rebuilding)
        for partition, offset in cursor.offsets.items()
    }
    messages = [*(reject.message() for reject in rejects), *journal_messages(rows, note)]
    committer.commit(messages, progress)


def _newest_interaction(rows: pa.RecordBatch) -> int:
    interactions = is_interaction(rows["kind"].to_numpy())
    return int(pc.max(rows["time"].filter(pa.array(interactions))).as_py() or 0)
