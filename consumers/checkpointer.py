"""When checkpoints are written, and where a worker starts from."""

import logging
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from antrail.consumers.position import Position
from antrail.consumers.settings import CheckpointSettings, PipelineSettings
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.log import Log
from antrail.state.checkpoint import Checkpoints
from antrail.state.engine import Engine
from antrail.state.room import Room
from antrail.state.store import Snapshot

# Checkpoints are spaced so that writing them takes at most this share of the time.
_SHARE = 0.1

logger = logging.getLogger(__name__)


class _Store:
    """A location, and the positions of the fallback and the checkpoint that were put there."""

    def __init__(self, location: str | Path) -> None:
        self.checkpoints = Checkpoints(location)
        self.written: deque[Position | None] = deque([None, None], maxlen=2)

    def copies(self, position: Position) -> int:
        return sum(bool(p and p.cursor.commit == position.cursor.commit) for p in self.written)


class Checkpointer:
    """Copies the state on the caller's thread. Its own makes room for the copy and writes it.
    Every worker writes to its folder, and the leading one to the shared location too."""

    def __init__(self, folder: Path, settings: CheckpointSettings) -> None:
        self._own = _Store(folder)
        self._shared = [_Store(settings.shared)] if settings.shared else []
        self._interval = settings.interval
        self._thread = ThreadPoolExecutor(1, "checkpoint")
        self._room: Future[Room] | None = None
        self._writing: Future[None] | None = None
        self._tried_at = self._written_at = time.monotonic()
        self._pause = 0.0
        self.problem = ""

    def restore(
        self, log: Log, settings: PipelineSettings, overrides: Mapping[str, Any]
    ) -> tuple[Engine, Position]:
        """The folder's own checkpoint, unless there is none or the journal has left it behind."""
        restored = self._own.checkpoints.load(overrides)
        position = Position.load(restored.position if restored else {})
        if self._shared and (not restored or position.is_left_behind(log)):
            restored = self._shared[0].checkpoints.load(overrides) or restored
            position = Position.load(restored.position if restored else {})
        return restored.engine if restored else Engine(settings), position.attached(log)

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

    def offer(self, engine: Engine, position: Position, *, idle: bool, leading: bool) -> None:
        """Start a checkpoint if one is due. An unchanged state is written a second time, so that
        the fallback does not keep a forgotten user."""
        stores = self._stores(leading)
        if self._room and self._room.done():
            job = (stores, self._snapshot(engine), position, self._tried_at)
            self._writing = self._thread.submit(self._try_to_write, *job)
        if self.holds_copy:
            return
        if self._writing:
            self._writing.result()
        copies = min(store.copies(position) for store in stores)
        hurry = copies == 0 and (idle or not any(self._own.written))
        wait = max(self._pause, 0 if hurry else self._interval)
        if copies < 2 and time.monotonic() - self._tried_at >= wait:
            self._tried_at = time.monotonic()
            self._room = self._thread.submit(engine.room_for_snapshot)

    def wait(self) -> None:
        """Finish the checkpoint that is being written, and take no more offers."""
        self._thread.shutdown()

    def write_last(self, engine: Engine, position: Position, *, leading: bool) -> None:
        if stores := [store for store in self._stores(leading) if not store.copies(position)]:
            self._write(stores, self._snapshot(engine), position)

    def _snapshot(self, engine: Engine) -> Snapshot:
        room, self._room = self._room, None
        return engine.snapshot(room.result() if room else None)

    def _stores(self, leading: bool) -> list[_Store]:
        return [self._own, *self._shared] if leading else [self._own]

    def _try_to_write(
        self, stores: list[_Store], snapshot: Snapshot, position: Position, started: float
    ) -> None:
        """The journal has all since the last checkpoint, so a full disk need not stop anything."""
        try:
            self._write(stores, snapshot, position)
            self.problem, self._pause = "", (time.monotonic() - started) / _SHARE
        except AntrailError as error:
            logger.error("%s", error)
            self.problem, self._pause = str(error), min(2 * self._pause + 1, 60)
        self._tried_at = time.monotonic()

    def _write(self, stores: list[_Store], snapshot: Snapshot, position: Position) -> None:
        for store in stores:
            store.checkpoints.write(snapshot, position.stored())
            store.written.append(position)
        self._written_at = time.monotonic()
