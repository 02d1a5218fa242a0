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
    """Copies the state on the caller's thread, and writes the copy on its own.
    Every worker writes to its folder, and the leading one to the shared location too."""

    def __init__(self, folder: Path, settings: CheckpointSettings) -> None:
        self._own = _Store(folder)
        self._shared = [_Store(settings.shared)] if settings.shared else []
        self._interval = settings.interval
        self._thread = ThreadPoolExecutor(1, "checkpoint")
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
    def is_writing(self) -> bool:
        return self._writing is not None and not self._writing.done()

    @property
    def journal_needed_from(self) -> int:
        fallbacks = [store.written[0] for store in (self._own, *self._shared)]
        return min(position.offset if position else 0 for position in fallbacks)

    def offer(self, engine: Engine, position: Position, *, idle: bool, leading: bool) -> None:
        """Start a checkpoint if one is due. An unchanged state is written a second time, so that
        the fallback does not keep a forgotten user."""
        if self.is_writing:
            return
        if self._writing:
            self._writing.result()
        stores = self._stores(leading)
        copies = min(store.copies(position) for store in stores)
        hurry = copies == 0 and (idle or not any(self._own.written))
        started = time.monotonic()
        if copies < 2 and started - self._tried_at >= max(
            self._pause, 0 if hurry else self._interval
        ):
            job = (stores, engine.snapshot(), position, started)
            self._writing = self._thread.submit(self._try_to_write, *job)

    def wait(self) -> None:
        """Finish the checkpoint that is being written, and take no more offers."""
        self._thread.shutdown()

    def write_last(self, engine: Engine, position: Position, *, leading: bool) -> None:
        if stores := [store for store in self._stores(leading) if not store.copies(position)]:
            self._write(stores, engine.snapshot(), position)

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
