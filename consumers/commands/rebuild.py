"""`antrail rebuild`: a new state, and a new journal, from all the events that are still kept.

Both are made aside. The old ones are replaced only once all the work that can fail is done.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from pathlib import Path

import numpy as np
import pyarrow as pa

from antrail.consumers.commands import ignored_events
from antrail.consumers.commands.rebuild_plan import Plan, Planner
from antrail.consumers.commands.recovery import require_no_workers, within_events
from antrail.consumers.commands.resend import resend, stored_rejects
from antrail.consumers.commands.staged_journal import StagedJournal
from antrail.consumers.journal import errors
from antrail.consumers.journal.cursor import Cursor
from antrail.consumers.journal.position import Position
from antrail.consumers.monitoring.metrics import Metrics
from antrail.consumers.sequencer.sequencer import Sequencer
from antrail.consumers.settings import PipelineSettings
from antrail.consumers.worker.memory_guard import MemoryGuard
from antrail.consumers.worker.restore import fuller_state, shared_state
from antrail.consumers.worker.worker import Worker
from antrail.eventlog.codecs.decoding import EventDecoder
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.protocol import Log, Topic, has_reached
from antrail.state.arrays.jit import Array
from antrail.state.engine import Engine, Outcome
from antrail.state.live.store import Snapshot
from antrail.state.storage import relearning
from antrail.state.storage.checkpoint import FORMAT_VERSION, Header
from antrail.state.storage.provenance import Provenance
from antrail.state.storage.replacing import require_no_loss
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.segments import EMPTY
from antrail.state.storage.writer import SEEDED_NOTE, Copy, StateWriter

_ROWS_PER_COMMIT = 1 << 16
_MEMORY_REMEDY = (
    "The state and the journal are as they were. Rebuild with more memory (memory.limit_mb), or"
    " with a shorter retention.days."
)

logger = logging.getLogger(__name__)


def rebuild(
    log: Log | None, folder: Path, settings: PipelineSettings, *, accept_incomplete: bool
) -> int:
    """The caller has claimed the folder. `log` is None for a state that was never served.
    Returns the number of events applied."""
    if log:
        require_no_workers(log)
    with closing(StagedJournal(log, folder)) if log else nullcontext() as staged:
        return _Rebuild(staged, SavedState(folder), settings, accept_incomplete).run()


class _Rebuild:
    def __init__(
        self,
        staged: StagedJournal | None,
        own: SavedState,
        settings: PipelineSettings,
        is_forced: bool,
    ) -> None:
        self._staged = staged
        self._log = log = staged.real if staged else None
        self._settings = settings
        self._engine = Engine(settings)
        self._memory = MemoryGuard(settings.memory)
        # The reasons of the refused events, by their source.
        rejects = stored_rejects(log) if log else ()
        self._refused = {reject.source: reject.reason for _, reject in rejects if reject.source}
        shared = shared_state(settings)
        self._targets = [own, shared] if shared else [own]
        source = fuller_state(own, shared)
        self._planner = Planner(log, settings, self._refused, accept_incomplete=is_forced)
        plan = self._planner.plan(source)
        self._writer = self._open_writer(plan, own, source)
        self._erasures: list[pa.Table] = []
        self._duplicates: dict[str, Array] = {}
        if old := plan.old:
            if plan.needs_seed:
                self._writer.seed(Engine(old.header.settings, old.snapshot), old.header)
            elif plan.drops_events:
                # The topic may lack them.
                erasures = Engine(old.header.settings, old.snapshot).erasure_events()
                self._erasures = [pa.table(erasures)]
            self._duplicates = _known_duplicates(plan, old.snapshot)
        # The old state takes as much memory as the new one will.
        self._plan = plan._replace(old=None)

    def run(self) -> int:
        header, archive = self._plan.header, self._plan.archive
        self._replace(self._from_archive(header) if header and archive else self._from_topic())
        return self._engine.events

    def _open_writer(self, plan: Plan, own: SavedState, source: SavedState) -> StateWriter:
        def successor(old: Header | None) -> Header:
            provenance = old.provenance if old else Provenance()
            provenance = provenance.with_journal(journal)
            return Header(FORMAT_VERSION, {}, settings, provenance=provenance, archive=contents)

        settings, contents = self._engine.settings, plan.archive or EMPTY
        journal = self._log.inspect(Topic.JOURNAL).id if self._log else ""
        # Consent to lose events covers only the state that the plan has looked at.
        for other in (target for target in self._targets if target is not source):
            is_seeded = plan.needs_seed or contents.seeded
            require_no_loss(other, successor(source.header()), is_seeded=is_seeded)
        header = successor(plan.header)
        return StateWriter(self._engine, own, header, source, overwrite=plan.drops_events)

    def _from_archive(self, header: Header) -> Position:
        writer, staged, events = self._writer, self._staged, self._settings.events
        position = self._planner.position_after(header, staged.real) if staged else Position()
        ignored_events.archive_again(self._log, header, events, self._refused, writer)
        folder, contents = writer.archived()
        logger.info("Rebuilding from the archive. %s", SEEDED_NOTE * contents.seeded)
        archived = relearning.in_time_order(folder, contents)
        applied = self._learn(relearning.retyped(some, events) for some in archived)
        with writer.not_archiving():
            if staged:
                position = staged.begin_with(applied, position)
            else:
                position = position.but(unlogged_events=sum(map(len, applied)))
        self._adopt_duplicates()
        if staged:
            resend(staged.real, EventDecoder(events), self._engine, only_new=True)
            position = self._read_topic(staged.log, position)
        return position

    def _from_topic(self) -> Position:
        assert self._staged is not None
        logger.info("Rebuilding from the events topic.")
        start = Position(cursor=within_events(self._staged.real, Cursor(""), []))
        position = self._staged.begin_with(self._learn(self._erasures), start)
        position = self._read_topic(self._staged.log, position)
        # Any earlier, and the topic's own events would be taken for duplicates.
        self._adopt_duplicates()
        return position

    def _adopt_duplicates(self) -> None:
        if self._duplicates:
            self._engine.adopt_duplicates(self._duplicates)

    def _learn(self, history: Iterable[pa.Table]) -> Iterator[pa.RecordBatch]:
        """Yields the rows that were applied."""
        left_out = 0
        for events in history:
            for batch in events.to_batches(_ROWS_PER_COMMIT):
                self._check_memory()
                is_applied = self._engine.apply(batch) <= Outcome.LATE
                left_out += int(np.count_nonzero(~is_applied))
                yield batch.filter(is_applied)
        if left_out:
            logger.warning("These settings leave out %d events. The archive keeps them.", left_out)

    def _read_topic(self, log: Log, position: Position) -> Position:
        ends = log.inspect(Topic.EVENTS).ends
        worker = Worker(log, self._engine, position, Metrics(), lambda *_: None)
        sequencer = Sequencer(log, self._settings, lambda: worker.position, self._refused)
        with closing(worker), closing(sequencer):
            while (
                not has_reached(worker.position.cursor.offsets, ends) or worker.position.unreported
            ):
                self._check_memory()
                sequencer.step()
                while worker.step(0, 1):
                    pass
        return worker.position

    def _replace(self, position: Position) -> None:
        self._check_memory()
        staged, copy = self._staged, self._writer.copy(position.stored())
        if staged is None:
            return self._write(copy)
        for target in self._targets:
            self._writer.try_out(copy, target)
        # A supervisor may have started one meanwhile.
        require_no_workers(staged.real)
        try:
            position = staged.replace_journal(position)
            self._write(self._writer.moved(copy, position.stored()))
            staged.finish(position)
        except AntrailError as error:
            raise AntrailError(f"{error} {errors.unfinished_rebuild(staged.real)}") from None

    def _write(self, copy: Copy) -> None:
        for target in self._targets:
            self._writer.write(copy, target, last=True, overwrite=self._plan.drops_events)

    def _check_memory(self) -> None:
        if complaint := self._memory.complaint(self._engine.nbytes, _MEMORY_REMEDY):
            raise AntrailError(complaint)


def _known_duplicates(plan: Plan, old: Snapshot) -> dict[str, Array]:
    """An archive lacks the retry ids of erased users, and a seeded one all fingerprints too."""
    is_seeded = plan.needs_seed or bool(plan.archive and plan.archive.seeded)
    known = {name: old.arrays[name] for name in ("admission.retries", "admission.totals")}
    fingerprints = old.arrays["admission.fingerprints"]
    return known | {
        "admission.fingerprints": fingerprints if is_seeded else fingerprints[:0].copy()
    }
