"""`antrail rebuild`: a new state, and a new journal, from all the events that are still kept.

They come from the archive, and those that it does not have yet from the events topic. If there is
no whole archive but the topic still has everything, they all come from the topic.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from antrail.consumers import topic_gaps
from antrail.consumers.cursor import Cursor
from antrail.consumers.journal import JOURNAL_SCHEMA, NO_ROWS, Note
from antrail.consumers.memory import MemoryGuard
from antrail.consumers.metrics import Metrics
from antrail.consumers.position import Position
from antrail.consumers.recovery import require_no_workers, save, within_events
from antrail.consumers.resend import resend, stored_rejects
from antrail.consumers.sequencer import Sequencer, commit
from antrail.consumers.settings import PipelineSettings
from antrail.consumers.worker import Worker
from antrail.eventlog.batch import EVENT_SCHEMA
from antrail.eventlog.decoding import EventDecoder
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.events import now
from antrail.eventlog.log import Log, Topic, has_reached
from antrail.eventlog.rejects import Source
from antrail.state.engine import Engine, Outcome
from antrail.state.storage import relearning, segments
from antrail.state.storage.checkpoint import FORMAT_VERSION, Checkpoint, Header
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.segments import EMPTY
from antrail.state.storage.writer import SEEDED_NOTE, StateWriter

_ROWS_PER_COMMIT = 1 << 16

logger = logging.getLogger(__name__)


def rebuild(
    log: Log | None, folder: Path, settings: PipelineSettings, *, accept_incomplete: bool
) -> int:
    """The caller has claimed the folder. `log` is None for a state that was never served.
    Returns the number of events applied."""
    if log:
        require_no_workers(log)
    return _Rebuild(log, SavedState(folder), settings, accept_incomplete).run()


class _Rebuild:
    def __init__(
        self, log: Log | None, saved: SavedState, settings: PipelineSettings, is_forced: bool
    ) -> None:
        self._log = log
        self._saved = saved
        self._settings = settings
        self._is_forced = is_forced
        self._engine = Engine(settings)
        self._memory = MemoryGuard(settings.memory)
        # The reasons of the refused events, by their source.
        self._refused: dict[Source, str] = {}
        if log:
            self._refused = {r.source: r.reason for _, r in stored_rejects(log) if r.source}

    def run(self) -> int:
        saved, header = self._saved, self._saved.header()
        if not self._settings.archive.enabled:
            StateWriter(self._engine, saved)  # It refuses to leave an archive behind.
        has_archive = header is not None and saved.has_archive_of(header)
        if header and header.archive and has_archive and not header.archive.seeded:
            return self._from_archive(header, None)
        old, losses = saved.checkpoints.read(), []
        if saved.checkpoints.damaged or (header and not (old and old.header.grew_from(header))):
            losses.append("the newest checkpoint is lost, and may hold events that are not kept")
        gaps = ["there is no log"]
        if log := self._log:
            position = Position.load(header.position if header else {})
            gaps = list(topic_gaps.gaps(log, position, self._settings.events, self._refused))
            gaps += self._unexplained_lists(log, header)
            if not (gaps or losses):
                return self._from_topic(log, None)
        if header and has_archive:
            self._accept(losses if old is None else [])
            return self._from_archive(header, old)
        if old and self._settings.archive.enabled:
            self._accept(losses)
            logger.warning("The events topic cannot give this state again: %s.", "; ".join(gaps))
            return self._from_archive(self._seed_archive(old), old)
        if self._log is None:
            raise AntrailError(
                f"{saved.path} has neither an archive nor a log to rebuild from. Replay the events"
                " into a new folder."
            )
        self._accept(gaps + losses)
        return self._from_topic(self._log, old)

    def _accept(self, losses: list[str]) -> None:
        if losses and not self._is_forced:
            raise AntrailError(
                f"A rebuild would lose history: {'; '.join(losses)}."
                " Add --accept-incomplete to rebuild from what is left."
            )

    def _seed_archive(self, old: Checkpoint) -> Header:
        engine = Engine(old.header.settings, old.snapshot)
        engine.retune({"archive.enabled": True})
        StateWriter(engine, self._saved, old.header).save(self._saved)
        header = self._saved.header()
        assert header is not None
        return header

    def _from_archive(self, header: Header, old: Checkpoint | None) -> int:
        """`old` has the fingerprints that a seeded archive lacks."""
        assert header.archive is not None
        log, settings, position = self._log, self._settings, Position.load(header.position)
        logger.info("Rebuilding from the archive. %s", SEEDED_NOTE * header.archive.seeded)
        archived = relearning.in_time_order(self._saved.archive_folder, header.archive)
        applied = self._learn(relearning.retyped(events, settings.events) for events in archived)
        if log:
            losses: list[str] = []
            cursor = within_events(log, position.cursor, losses)
            losses = [f"the log no longer has {loss}" for loss in losses]
            self._accept(losses + self._unexplained_lists(log, header))
            # The old journal is given up only for an archive that can be read.
            for segment in header.archive.segments:
                segments.read(self._saved.archive_folder, segment)
            is_partial = position.skipped or bool(position.unlogged_events or losses)
            position = _new_journal(log, applied, cursor).but(skipped=is_partial)
        else:
            position = Position(unlogged_events=sum(map(len, applied)))
        if old:
            self._engine.adopt_fingerprints(old.snapshot)
        writer = StateWriter(self._engine, self._saved, header.superseded())
        if log:
            resend(log, EventDecoder(settings.events), self._engine, only_new=True)
            position = self._read_topic(log, position)
        save(writer, self._saved, settings, position)
        return self._engine.events

    def _from_topic(self, log: Log, old: Checkpoint | None) -> int:
        """`old` has erasures that the topic may lack."""
        logger.info("Rebuilding from the events topic.")
        contents = EMPTY if self._settings.archive.enabled else None
        header = Header(FORMAT_VERSION, {}, self._engine.settings, archive=contents)
        writer = StateWriter(self._engine, self._saved, header)
        erasures = (
            [pa.table(Engine(old.header.settings, old.snapshot).erasure_events())] if old else []
        )
        position = _new_journal(log, self._learn(erasures), within_events(log, Cursor(""), []))
        save(writer, self._saved, self._settings, self._read_topic(log, position))
        return self._engine.events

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

    def _check_memory(self) -> None:
        if complaint := self._memory.complaint(self._engine.nbytes):
            raise AntrailError(complaint)

    def _unexplained_lists(self, log: Log, header: Header | None) -> list[str]:
        position, events = (
            Position.load(header.position if header else {}),
            header and header.events,
        )
        return list(topic_gaps.unexplained_lists(log, position, events or 0, self._settings.events))


def _new_journal(log: Log, history: Iterable[pa.RecordBatch], cursor: Cursor) -> Position:
    """It begins with the history, so that a worker with an empty folder can follow."""
    log.recreate_journal()
    position = Position().attached(log)
    with closing(log.committer()) as committer:
        for events in chain(history, [NO_ROWS.select(EVENT_SCHEMA.names)]):
            sources = [
                pa.repeat(pa.scalar(0, kind), len(events)) for kind in (pa.int32(), pa.int64())
            ]
            rows = pa.RecordBatch.from_arrays([*events.columns, *sources], schema=JOURNAL_SCHEMA)
            number = cursor.commit + 1
            cursor = msgspec.structs.replace(cursor, commit=number, reported=number)
            commit(committer, position.journal, rows, Note(cursor, now()), [])
    return position.but(offset=log.inspect(Topic.JOURNAL).ends[0], cursor=cursor)
