"""One worker with all its threads: what `antrail serve` runs."""

import hashlib
import socket
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

import msgspec
import pyarrow as pa

from antrail.consumers.group_commit import GroupCommit
from antrail.consumers.journal import errors
from antrail.consumers.monitoring.metrics import Metrics
from antrail.consumers.monitoring.status import Status, Watch
from antrail.consumers.publishing.lists_topic import ListsTopic
from antrail.consumers.publishing.snapshotter import Snapshotter
from antrail.consumers.sequencer.sequencer import Sequencer
from antrail.consumers.settings import PipelineSettings
from antrail.consumers.threads import Threads
from antrail.consumers.worker.checkpointer import Checkpointer
from antrail.consumers.worker.restore import restore
from antrail.consumers.worker.scheduler import Scheduler
from antrail.consumers.worker.settings_check import SettingsCheck
from antrail.consumers.worker.worker import Worker
from antrail.eventlog.codecs.decoding import EventDecoder, Refusal
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import OWN_PARTITION, Gap, Log, Progress, Topic
from antrail.eventlog.logs.rejects import Reject, reject_text
from antrail.state.storage.saved_state import SavedState

_TRIM_EVERY = 60


class Service:
    """Restores when it is made, and runs within a `with` block. The caller claims `folder`.
    Leaving the block writes a checkpoint, and raises what stopped the service, if anything did."""

    def __init__(
        self, log: Log, folder: Path, settings: PipelineSettings, overrides: Mapping[str, Any]
    ) -> None:
        self.log = log
        self.metrics = Metrics()
        saved = SavedState(folder)
        with errors.naming(log):
            writer, position = restore(log, saved, settings, overrides)
        self.engine = writer.engine
        self._settings = msgspec.structs.replace(settings, events=self.engine.settings.events)
        self.decoder = EventDecoder(self._settings.events)
        self._checkpointer = Checkpointer(writer, saved, settings.checkpoint)
        self._journal_end_at_start = log.inspect(Topic.JOURNAL).ends[0]
        self._settings_check = SettingsCheck(
            log, position, self.engine.settings, writer.provenance.replays
        )
        self._settings_check.check_before_joining()
        self._threads = Threads()
        self.stopping = self._threads.stopping
        self._membership = log.join(_member_name(folder))
        self._published = ListsTopic(log, position.lineage)
        ownership = self._membership.ownership
        self._snapshotter = Snapshotter(self.engine, self._published, self.metrics, ownership)
        self._worker = Worker(log, self.engine, position, self.metrics, self._snapshotter.note)
        self._sequencer: Sequencer | None = None
        self._watch = Watch(log, settings.order.delay)
        self._group_commit = GroupCommit(log)
        self._scheduler = Scheduler(self._worker, self._snapshotter, self._checkpointer, settings)
        self._trimmed_at = time.monotonic()

    def __enter__(self) -> Self:
        self._threads.start("membership", self._keep_membership)
        self._threads.start("sequencer", self._sequence)
        self._threads.start("worker", self._work)
        self._threads.start("watch", self._keep_watch)
        return self

    def __exit__(self, *error: object) -> None:
        self._threads.stop("worker")
        leading = self._leading and not self.has_failed
        with ThreadPoolExecutor(1, "leave") as thread:
            leaving = thread.submit(self._leave)
            if isinstance(self._threads.failure, AntrailError | None):
                self._scheduler.finish(leading=leading)
            leaving.result()
        if self._threads.failure:
            with errors.naming(self.log):
                raise self._threads.failure

    def submit(self, batch: pa.RecordBatch, refusals: Sequence[Refusal] = ()) -> int:
        """Make events durable, keep the refused ones, and return a ticket for `wait_applied`.
        Raises Overloaded or LogUnavailable."""
        if self._watch.lag_seconds > self._settings.ingest.max_lag and not self._scheduler.halted:
            raise errors.Overloaded(
                f"The service is {self._watch.lag_seconds:.0f} s behind its events."
            )
        rejects = [reject_text(each.reason, each.text, None, now()).message() for each in refusals]
        ticket = self._group_commit.write(batch, rejects)
        self.metrics.count_rejected(len(rejects))
        return ticket

    def wait_applied(self, ticket: int, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not self._worker.position.cursor.has_done(OWN_PARTITION, ticket):
            if time.monotonic() > deadline or self.stopping.wait(0.01):
                return False
        return True

    @property
    def has_failed(self) -> bool:
        return self._threads.failure is not None

    @property
    def is_restored(self) -> bool:
        """Whether the state has all that was applied before this start. Until then it may hold a
        user whose erasure was acknowledged."""
        is_there = self._worker.position.offset >= self._journal_end_at_start
        return is_there or bool(self._scheduler.halted)

    def recent_rejects(self) -> list[Reject]:
        return self._watch.recent_rejects

    def status(self) -> Status:
        watch, sequencer, snapshotter = self._watch, self._sequencer, self._snapshotter
        behind = not watch.has_caught_up or watch.lag_seconds > self._settings.ingest.max_lag
        unready = (
            str(self._threads.failure or "") or self._scheduler.halted or self._threads.problem
        )
        unready = unready or ("The state is catching up with the log." if behind else "")
        return Status(
            alive=self._threads.alive,
            ready=not unready,
            reason=unready or self._checkpointer.problem,
            leading=self._leading,
            journal_lag=watch.journal_lag,
            events_lag=watch.events_lag,
            lag_seconds=watch.lag_seconds,
            buffered_events=sequencer.buffered if sequencer else 0,
            stalest_list_seconds=snapshotter.sweep.stalest_seconds,
            waiting_lists=len(snapshotter.due),
            ranked_lists=snapshotter.ranked,
            checkpoint_age_seconds=self._checkpointer.age,
        )

    @property
    def _leading(self) -> bool:
        """The group picks one owner for this partition, so sequencers never fence in a loop."""
        return 0 in self._membership.ownership().partitions

    def _leave(self) -> None:
        self._threads.stop()
        with ExitStack() as parts:
            for part in (self._watch, self._worker, self._published, self._membership):
                parts.enter_context(closing(part))
            self._end_sequencer()

    def _keep_membership(self) -> None:
        position, agreement = self._worker.position, self._settings_check
        offsets, commit = self._published.offsets, self._snapshotter.sweep.commit
        about_state = agreement.settings, agreement.started, position.unlogged_events
        report = (position.journal, commit, int(time.time()), *about_state, agreement.replays)
        self._membership.renew({share: Progress(at, *report) for share, at in offsets.items()})

    def _sequence(self) -> None:
        if not self._leading:
            self._end_sequencer()
            time.sleep(0.02)
            return
        try:
            if self._sequencer is None:
                self._sequencer = Sequencer(self.log, self._settings, lambda: self._worker.position)
            self.metrics.count_rejected(self._sequencer.step())
        except BaseException as error:
            self._end_sequencer()
            if isinstance(error, Gap):
                raise errors.expired(self.log, error) from None
            raise

    def _end_sequencer(self) -> None:
        if self._sequencer:
            self._sequencer.close()
        self._sequencer = None

    def _work(self) -> None:
        self._scheduler.take(leading=self._leading)
        if (
            self._snapshotter.is_behind_published
            and self._scheduler.idle
            and self._worker.is_at_end()
        ):
            raise errors.stop(
                self.log,
                f"The published lists reflect {self._published.floor} events, but this state has"
                f" {self.engine.events} at the journal's end. Start it from the same checkpoint"
                " and settings as the worker that published them.",
            )

    def _keep_watch(self) -> None:
        self._watch.sample(self._worker.position)
        self._settings_check.check()
        if self._leading and time.monotonic() - self._trimmed_at > _TRIM_EVERY:
            self._trimmed_at = time.monotonic()
            self.log.trim(self._checkpointer.journal_needed_from)
        self.stopping.wait(1 if self._watch.has_caught_up else 0.1)


def _member_name(folder: Path) -> str:
    place = f"{socket.gethostname()} {folder.resolve()} {folder.stat().st_ino}"
    return hashlib.blake2b(place.encode(), digest_size=8).hexdigest()
