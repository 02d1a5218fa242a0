"""When checkpoints are written, and where to."""

import logging
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

from antrail.consumers.journal.position import Position
from antrail.consumers.settings import CheckpointSettings
from antrail.eventlog.common.errors import AntrailError
from antrail.state.arrays.snapshot_buffer import SnapshotBuffer
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import Copy, StateWriter

# Checkpoints are spaced so that writing them takes at most this share of the time.
_SHARE = 0.1

logger = logging.getLogger(__name__)


class _Store:
    """A location, and the positions of the fallback and the checkpoint that were put there."""

    def __init__(self, saved: SavedState) -> None:
        self.saved = saved
        self.written: deque[Position | None] = deque([None, None], maxlen=2)

    def copies(self, position: Position) -> int:
        return sum(bool(p and p.cursor.commit == position.cursor.commit) for p in self.written)

    def is_ahead_of(self, position: Position, events: int) -> bool:
        header = self.saved.header()
        is_same_lineage = header and Position.load(header.position).lineage == position.lineage
        return bool(header and is_same_lineage and header.events > events)


class Checkpointer:
    """Copies the state on the caller's thread. Its own makes room for the copy and writes it.

    Every worker writes to its folder, and the one that is `sharing` to the shared location too.
    """

    def __init__(self, writer: StateWriter, own: SavedState, settings: CheckpointSettings) -> None:
        self._writer = writer
        self._own = _Store(own)
        self._shared = [_Store(SavedState(settings.shared))] if settings.shared else []
        self._interval = settings.interval
        self._thread = ThreadPoolExecutor(1, "checkpoint")
        self._room: Future[SnapshotBuffer] | None = None
        self._writing: Future[None] | None = None
        self._tried_at = self._written_at = time.monotonic()
        self._pause = 0.0
        self._erasures_written = writer.engine.erasures
        self.problem = ""

    @property
    def age(self) -> float:
        return time.monotonic() - self._written_at

    @property
    def holds_copy(self) -> bool:
        """Whether the memory for a checkpoint is taken, or being taken."""
        return bool(self._room or (self._writing and not self._writing.done()))

    @property
    def journal_needed_from(self) -> int:
        fallbacks = [store.written[0] for store in (self._own, *self._shared)]
        return min(position.offset if position else 0 for position in fallbacks)

    def offer(self, position: Position, *, idle: bool, sharing: bool) -> None:
        """Start a checkpoint if one is due. An erasure makes one due, since commands answer from
        it. An unchanged state is written a second time, so that the fallback loses the user too."""
        engine, stores = self._writer.engine, self._stores(sharing)
        if self._room and self._room.done():
            job = (stores, self._copy(position), position, self._tried_at)
            self._writing = self._thread.submit(self._try_to_write, *job)
        if self.holds_copy:
            return
        if self._writing:
            self._writing.result()
        copies = min(store.copies(position) for store in stores)
        is_first = not all(any(store.written) for store in stores)
        hurry = copies == 0 and (idle or is_first or engine.erasures != self._erasures_written)
        wait = max(self._pause, 0 if hurry else self._interval)
        if copies < 2 and time.monotonic() - self._tried_at >= wait:
            self._tried_at = time.monotonic()
            self._room = self._thread.submit(engine.reserve_snapshot_buffer)

    def wait(self) -> None:
        """Finish the checkpoint that is being written, and take no more offers."""
        self._thread.shutdown()

    def write_last(self, position: Position, *, sharing: bool) -> None:
        erasures = self._writer.engine.erasures
        stores = [
            store
            for store in self._stores(sharing)
            if not store.copies(position) or store.saved.checkpoints.hold_erased_users(erasures)
        ]
        if stores:
            self._write(stores, self._copy(position), position, last=True)

    def _copy(self, position: Position) -> Copy:
        room, self._room = self._room, None
        return self._writer.copy(position.stored(), room.result() if room else None)

    def _stores(self, sharing: bool) -> list[_Store]:
        return [self._own, *self._shared] if sharing else [self._own]

    def _try_to_write(
        self, stores: list[_Store], copy: Copy, position: Position, started: float
    ) -> None:
        """The journal has all since the last checkpoint, so a full disk need not stop anything."""
        try:
            self._write(stores, copy, position, last=False)
            self.problem, self._pause = "", (time.monotonic() - started) / _SHARE
        except AntrailError as error:
            logger.error("%s", error)
            self.problem, self._pause = str(error), min(2 * self._pause + 1, 60)
        self._tried_at = time.monotonic()

    def _write(self, stores: list[_Store], copy: Copy, position: Position, *, last: bool) -> None:
        for store in stores:
            # A worker that has just become the leader may still be behind the one before it.
            if store is self._own or not store.is_ahead_of(position, copy.header.events):
                self._writer.write(copy, store.saved, last=last)
                store.written.append(position)
        self._written_at, self._erasures_written = time.monotonic(), copy.header.erasures
