"""Where a worker starts from: its own folder, the shared checkpoint, or nothing."""

import logging
from collections.abc import Mapping
from typing import Any

from antrail.consumers.agreement import has_running_workers
from antrail.consumers.position import Position
from antrail.consumers.settings import PipelineSettings
from antrail.eventlog.log import Log, Role, Topic
from antrail.state.engine import Engine
from antrail.state.storage.checkpoint import Header
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter

logger = logging.getLogger(__name__)


def restore(
    log: Log, own: SavedState, settings: PipelineSettings, overrides: Mapping[str, Any]
) -> tuple[StateWriter, Position]:
    def can_redo(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
        return Position.load(earlier).can_reach(Position.load(later), log)

    source = _choose_source(log, own, settings.checkpoint.shared)
    restored = source.load(overrides, can_redo)
    position = Position.load(restored.position if restored else {}).attached(log)
    if restored is None:
        return StateWriter(Engine(settings), own), position
    return StateWriter.resume(restored, own), position


def _choose_source(log: Log, own: SavedState, location: str) -> SavedState:
    """The worker's own folder, unless that lacks history which the journal cannot bring. Then it
    takes the shared checkpoint, and waits for one while other workers are running."""
    if not location:
        return own
    shared, own_header, is_waiting = SavedState(location), own.header(), False
    while True:
        shared_header = shared.header()
        needed = _unlogged_events(log, shared_header)
        if _is_enough(own_header, log, needed):
            return own
        if _is_enough(shared_header, log, needed):
            return shared
        if not has_running_workers(log):
            is_better = _is_enough(shared_header, log, 0) and not _is_enough(own_header, log, 0)
            return shared if is_better or own_header is None else own
        if not is_waiting:
            logger.info("Waiting for a running worker to write the first shared checkpoint.")
            is_waiting = True


def _unlogged_events(log: Log, shared: Header | None) -> int:
    """The most that any worker is known to hold beside this journal's."""
    journal = log.inspect(Topic.JOURNAL).id
    reports = log.progress(Role.WORKERS).values()
    counts = [report.unlogged_events for report in reports if report.journal == journal]
    position = Position.load(shared.position if shared else {})
    return max([position.unlogged_events * (position.journal == journal), *counts])


def _is_enough(header: Header | None, log: Log, unlogged_events: int) -> bool:
    if header is None:
        return False
    position = Position.load(header.position)
    return position.unlogged_events >= unlogged_events and not position.is_left_behind(log)
