"""How the worker's thread divides its time among applying, checkpoints and lists."""

import logging
import time

from antrail.consumers.publishing.snapshotter import Snapshotter
from antrail.consumers.settings import PipelineSettings
from antrail.consumers.worker.checkpointer import Checkpointer
from antrail.consumers.worker.memory_guard import MemoryGuard
from antrail.consumers.worker.worker import Worker

# Seconds in one turn.
_APPLY = 0.1
_PUBLISH = 0.05
_WHILE_BUSY = 0.02
_POLL = 0.05
_IDLE_AFTER = 0.5
_LONGEST_SWEEP_PAUSE = 5
# So many events in one turn mean a backlog, in which lists get a turn only this often.
_BACKLOG_EVENTS = 8000
_BACKLOG_PUBLISH_EVERY = 0.8

logger = logging.getLogger(__name__)


class Scheduler:
    def __init__(
        self,
        worker: Worker,
        snapshotter: Snapshotter,
        checkpointer: Checkpointer,
        settings: PipelineSettings,
    ) -> None:
        self._worker = worker
        self._snapshotter = snapshotter
        self._checkpointer = checkpointer
        self._memory = MemoryGuard(settings.memory)
        self._sweep_share = settings.publish.sweep_share
        self._hurried = False
        self._busy_at = self._refreshed_at = self._sweep_due = time.monotonic()
        # Why no more events are applied, if that is so.
        self.halted = ""

    @property
    def idle(self) -> bool:
        return time.monotonic() - self._busy_at > _IDLE_AFTER

    def take(self, *, leading: bool) -> None:
        worker = self._worker
        before = worker.engine.events
        applied = self._apply(0 if self._hurried else _POLL)
        backlog = worker.has_backlog and not self.halted
        backlog = backlog or worker.engine.events - before >= _BACKLOG_EVENTS
        if applied or backlog:
            self._busy_at = time.monotonic()
        if not worker.mid_commit and self._can_checkpoint():
            self._checkpointer.offer(worker.position, idle=self.idle, sharing=self._shares(leading))
        if backlog and time.monotonic() < self._refreshed_at + _BACKLOG_PUBLISH_EVERY:
            self._hurried = False
            return
        self._hurried = self._snapshotter.refresh(_WHILE_BUSY if backlog else _PUBLISH)
        self._refreshed_at = time.monotonic()
        if not backlog:
            self._sweep()

    def finish(self, *, leading: bool) -> None:
        """Write the last checkpoint."""
        worker = self._worker
        worker.finish_commit()
        self._checkpointer.wait()
        if self._can_checkpoint():
            self._checkpointer.write_last(worker.position, sharing=self._shares(leading))

    def _shares(self, leading: bool) -> bool:
        """New workers start from the shared checkpoint, so a state that may lack history must not
        go there."""
        return leading and self._snapshotter.has_caught_up_with_published

    def _apply(self, timeout: float) -> bool:
        if not (self.halted or self._worker.mid_commit):
            self.halted = self._memory.complaint(self._copy_bytes())
            if self.halted:
                logger.error("%s", self.halted)
        if self.halted:
            time.sleep(timeout)
            return False
        return self._worker.step(timeout, _APPLY)

    def _can_checkpoint(self) -> bool:
        """Better to keep the last one than to be killed while copying the state."""
        return not self.halted or self._memory.has_room(self._copy_bytes())

    def _copy_bytes(self) -> int:
        return 0 if self._checkpointer.holds_copy else self._worker.engine.nbytes

    def _sweep(self) -> None:
        commit, started = self._worker.position.cursor.commit, time.monotonic()
        if self.idle:
            self._hurried = self._hurried or self._snapshotter.sweep_on(commit, _PUBLISH)
        elif started >= self._sweep_due:
            self._snapshotter.sweep_on(commit, _WHILE_BUSY)
            self._sweep_due = started + min(
                (time.monotonic() - started) / self._sweep_share, _LONGEST_SWEEP_PAUSE
            )
