"""Where a worker or a command starts from: the state folder, the shared checkpoint, or nothing."""

import logging
from collections.abc import Mapping
from typing import Any

from antrail.consumers.journal import errors
from antrail.consumers.journal.position import Position
from antrail.consumers.settings import PipelineSettings
from antrail.consumers.worker.settings_check import has_running_workers
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.protocol import Log, Role, Topic
from antrail.state.engine import Engine
from antrail.state.storage.checkpoint import Header
from antrail.state.storage.provenance import Provenance
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter

logger = logging.getLogger(__name__)


def restore(
    log: Log, own: SavedState, settings: PipelineSettings, overrides: Mapping[str, Any]
) -> tuple[StateWriter, Position]:
    def can_redo(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
        return Position.load(earlier).can_reach(Position.load(later), log)

    def resume() -> tuple[StateWriter, Position]:
        restored = source.load(overrides, can_redo)
        position = Position.load(restored.position if restored else {}).attached(log)
        if restored is None:
            return StateWriter(Engine(settings), own), position
        return StateWriter.resume(restored, own), position

    errors.require_no_unfinished_rebuild(log)
    shared = shared_state(settings)
    source = _await_source(log, own, shared) if shared else own
    writer, position = source.retrying(resume)
    writer.follow(position.journal)
    if shared and source is own:
        writer.require_no_loss(shared)
    return writer, position


def shared_state(settings: PipelineSettings) -> SavedState | None:
    return SavedState(settings.checkpoint.shared) if settings.checkpoint.shared else None


def fuller_state(own: SavedState, shared: SavedState | None, log: Log | None = None) -> SavedState:
    """The one that has the other's history too. Given the `log` that it is to follow, a state is
    not at a loss for being behind, as long as the journal reaches back to it."""
    if shared is None:
        return own
    ours, theirs = own.header(), shared.header()
    if ours is None or theirs is None:
        return own if ours or not (theirs or shared.checkpoints.damaged) else shared
    here, there = Position.load(ours.position), Position.load(theirs.position)
    has_ours = theirs.provenance.includes(ours.provenance)
    has_theirs = ours.provenance.includes(theirs.provenance)
    if has_ours and has_theirs:
        own_is_stale = here.is_left_behind(log) if log else there.is_past(here)
        shared_is_stale = there.is_left_behind(log) if log else here.is_past(there)
        if own_is_stale != shared_is_stale:
            return shared if own_is_stale else own
        return shared if _archive_rank(shared, theirs) > _archive_rank(own, ours) else own
    if has_ours:
        return shared
    # A state that was never served gets all of the journal that it joins.
    joining = log.inspect(Topic.JOURNAL).id if log and not here.journal else ""
    if ours.provenance.with_journal(joining).includes(theirs.provenance):
        return own
    raise AntrailError(
        f"{own.path} and the shared checkpoint in {shared.path} hold different histories, and each"
        " has events that the other lacks. Nothing was changed. To go on from the shared one, use"
        " an empty state folder. To add files to it, replay them with --kafka. If this is another"
        " service, give it a checkpoint.shared and a kafka.prefix of its own."
    )


def _archive_rank(saved: SavedState, header: Header) -> int:
    """An archive of events is better than a seeded one, and that is better than none."""
    if not (header.archive and saved.has_archive()):
        return 0
    return 1 if header.archive.seeded else 2


def _await_source(log: Log, own: SavedState, shared: SavedState) -> SavedState:
    """While running workers may have more history, it waits for them to share it."""
    is_waiting = False
    while True:
        source = fuller_state(own, shared, log)
        if not (_may_lack_history(source.header(), log) and has_running_workers(log)):
            return source
        if not is_waiting:
            logger.info("Waiting for a running worker to write the first shared checkpoint.")
            is_waiting = True


def _may_lack_history(header: Header | None, log: Log) -> bool:
    if header is None or Position.load(header.position).is_left_behind(log):
        return True
    journal, ours = log.inspect(Topic.JOURNAL).id, Provenance(header.provenance.replays)
    reports = log.progress(Role.WORKERS).values()
    others = [Provenance(r.replays) for r in reports if r.journal == journal and r.unlogged_events]
    return any(theirs.includes(ours) and not ours.includes(theirs) for theirs in others)
