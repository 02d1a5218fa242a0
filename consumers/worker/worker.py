"""The worker: applies the journal to the engine, a whole commit at a time."""

import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

import numpy as np
import pyarrow as pa

from antrail.consumers.journal import errors
from antrail.consumers.journal.cursor import source
from antrail.consumers.journal.position import Position
from antrail.consumers.journal.records import JournalEntry, Note, read_entry
from antrail.eventlog.formats.batch import EVENT_SCHEMA
from antrail.eventlog.logs.protocol import Gap, Log, Topic
from antrail.eventlog.logs.rejects import Reject, reject_row
from antrail.state.arrays.jit import Array
from antrail.state.engine import Engine, Outcome

# Enough to keep the engine's two threads busy. Queries wait for its lock, so not more.
_ROWS_AT_ONCE = 1 << 15


class Observer(Protocol):
    """Watches the worker apply each batch, and changes nothing."""

    def before_batch(self, engine: Engine, batch: pa.RecordBatch) -> None: ...

    def after_batch(self, engine: Engine, batch: pa.RecordBatch, outcomes: Array) -> None: ...


class Worker:
    """`applied` is called with each batch that changed the state, and when it arrived."""

    def __init__(
        self,
        log: Log,
        engine: Engine,
        position: Position,
        observer: Observer,
        applied: Callable[[pa.RecordBatch, int], None],
    ) -> None:
        self._log = log
        self.engine = engine
        self._observer = observer
        self._applied = applied
        self._reader = log.reader(Topic.JOURNAL)
        self._reader.seek({0: position.offset})
        self._fetched: deque[JournalEntry] = deque()
        self._current: deque[pa.RecordBatch] = deque()
        self._last: JournalEntry | None = None
        self._refusals: list[Reject] = []
        self.position = position

    @property
    def mid_commit(self) -> bool:
        """If so, the state is ahead of `position` and must not be saved."""
        return self._last is not None

    @property
    def has_backlog(self) -> bool:
        return self.mid_commit or bool(self._fetched)

    def step(self, timeout: float, budget: float) -> bool:
        """Wait up to `timeout` for events, and apply them for about `budget` seconds.
        Returns whether there were any."""
        if not self.mid_commit and not self._begin_commit():
            self._fetch(timeout)
            if not self._begin_commit():
                return False
        deadline = time.monotonic() + budget
        while self._last is not None:
            self._advance(self._last)
            if time.monotonic() > deadline:
                break
            if not self.mid_commit:
                self._begin_commit()
        return True

    def finish_commit(self) -> None:
        while self._last is not None:
            self._advance(self._last)

    def is_at_end(self) -> bool:
        return self.position.offset >= self._log.inspect(Topic.JOURNAL).ends[0]

    def close(self) -> None:
        self._reader.close()

    def _fetch(self, timeout: float) -> None:
        try:
            self._fetched += map(read_entry, self._reader.poll(timeout).get(0, []))
        except Gap as gap:
            self.position.attached(self._log)
            raise errors.expired(self._log, gap) from None
        if not self._fetched:
            self.position = self.position.but(offset=self._reader.positions[0])

    def _begin_commit(self) -> bool:
        """Only once all of it is here, so that it can be finished without the log."""
        if any(entry.note for entry in self._fetched):
            entries = [self._fetched.popleft()]
            while not entries[-1].note:
                entries.append(self._fetched.popleft())
            rows, self._last = pa.concat_batches([entry.rows for entry in entries]), entries[-1]
            starts = range(0, len(rows), _ROWS_AT_ONCE)
            self._current += [rows.slice(start, _ROWS_AT_ONCE) for start in starts]
        return self.mid_commit

    def _advance(self, last: JournalEntry) -> None:
        assert last.note is not None
        if self._current:
            self._apply(self._current.popleft(), last.note)
        if not self._current:
            cursor = last.note.cursor
            new = [(cursor.commit, reject) for reject in self._refusals]
            waiting = (*self.position.unreported, *new)
            unreported = tuple(pair for pair in waiting if pair[0] > cursor.reported)
            offset = last.offset + 1
            self.position = self.position.but(offset=offset, cursor=cursor, unreported=unreported)
            self._last, self._refusals = None, []

    def _apply(self, rows: pa.RecordBatch, note: Note) -> None:
        batch = rows.select(EVENT_SCHEMA.names)
        self._observer.before_batch(self.engine, batch)
        outcomes = self.engine.apply(batch)
        self._observer.after_batch(self.engine, batch, outcomes)
        if (outcomes >= Outcome.DUPLICATE).any():
            self._refusals += _refusals(rows, outcomes, note.cursor.topic)
            batch = batch.filter(pa.array(outcomes < Outcome.DUPLICATE))
        if len(batch):
            self._applied(batch, note.arrived)


def _refusals(rows: pa.RecordBatch, outcomes: Array, topic: str) -> list[Reject]:
    refused = np.flatnonzero(outcomes > Outcome.DUPLICATE)
    rejects = []
    for row, outcome in zip(rows.take(refused).to_pylist(), outcomes[refused], strict=True):
        origin = source(topic, row["partition"], row["token"])
        reject = reject_row(Outcome(outcome).reason, row, origin)
        rejects.append(reject.without_text() if outcome == Outcome.BEFORE_FORGET else reject)
    return rejects
