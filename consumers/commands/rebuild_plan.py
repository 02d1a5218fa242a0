"""Chooses where a rebuild gets its events from, and refuses one that would lose some.

They come from the archive, and those that it does not have yet from the events topic. If there is
no whole archive but the topic still has everything, they all come from the topic.
"""

import logging
from collections.abc import Container
from typing import NamedTuple

import msgspec

from antrail.consumers.commands import topic_gaps
from antrail.consumers.commands.recovery import within_events
from antrail.consumers.journal.position import Position
from antrail.consumers.settings import PipelineSettings
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.protocol import Log
from antrail.eventlog.logs.rejects import Source
from antrail.state.storage.checkpoint import Checkpoint, Header
from antrail.state.storage.replacing import require_no_archive
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.segments import EMPTY, Contents

logger = logging.getLogger(__name__)


class Plan(NamedTuple):
    # That of the state whose events the new one has too, if there is one.
    header: Header | None
    # The archive to learn from, or None if all events come from the topic.
    archive: Contents | None
    # The newest checkpoint that can be read.
    old: Checkpoint | None
    # Whether that archive is yet to be seeded from that checkpoint.
    needs_seed: bool = False
    # Whether the user has agreed to go on without some events of the saved state.
    drops_events: bool = False


class Planner:
    def __init__(
        self,
        log: Log | None,
        settings: PipelineSettings,
        refused: Container[Source],
        *,
        accept_incomplete: bool,
    ) -> None:
        self._log = log
        self._settings = settings
        self._refused = refused
        self._is_forced = accept_incomplete

    def plan(self, saved: SavedState) -> Plan:
        header, old = saved.header(), saved.checkpoints.read()
        is_newest = bool(header and old and old.header.grew_from(header))
        if header and old and is_newest:
            # The header of format 1 has no count until its checkpoint is read.
            header = msgspec.structs.replace(header, events=old.header.events)
        is_archiving = self._settings.archive.enabled
        archive = header.archive if header and saved.has_archive_of(header) else None
        if not is_archiving:
            require_no_archive(saved, "archive.enabled is false")
            archive = None
        elif archive is None:
            require_no_archive(saved, "it is incomplete or of another state")
        elif not archive.seeded:
            return Plan(header, archive, old)
        losses = []
        if saved.checkpoints.damaged or (header and not is_newest):
            losses.append("the newest checkpoint is lost, and may hold events that are not kept")
        gaps = self._topic_gaps(header)
        if not (gaps or losses):
            return Plan(header, None, old)
        if archive:
            self._accept(losses if old is None else [])
            return Plan(header, archive, old)
        if old and is_archiving:
            self._accept(losses)
            logger.warning("The events topic cannot give this state again: %s.", "; ".join(gaps))
            return Plan(old.header, EMPTY, old, needs_seed=True, drops_events=bool(losses))
        if self._log is None:
            raise AntrailError(
                f"{saved.path} has neither an archive nor a log to rebuild from. Replay the events"
                " into a new folder."
            )
        self._accept(gaps + losses)
        return Plan(None, None, old, drops_events=True)

    def position_after(self, header: Header, log: Log) -> Position:
        """Where the topic is to be read from, after the archive of the state with this header."""
        position, expired = Position.load(header.position), list[str]()
        cursor = within_events(log, position.cursor, expired)
        losses = [f"the log no longer has {loss}" for loss in expired]
        self._accept(losses + self._unexplained_lists(log, header))
        is_partial = position.skipped or bool(position.unlogged_events or losses)
        return Position(cursor=cursor, skipped=is_partial)

    def _topic_gaps(self, header: Header | None) -> list[str]:
        if self._log is None:
            return ["there is no log"]
        position = Position.load(header.position if header else {})
        gaps = topic_gaps.gaps(self._log, position, self._settings.events, self._refused)
        return [*gaps, *self._unexplained_lists(self._log, header)]

    def _unexplained_lists(self, log: Log, header: Header | None) -> list[str]:
        position = Position.load(header.position if header else {})
        events = header.events if header else 0
        return list(topic_gaps.unexplained_lists(log, position, events, self._settings.events))

    def _accept(self, losses: list[str]) -> None:
        if losses and not self._is_forced:
            raise AntrailError(
                f"A rebuild would lose history: {'; '.join(losses)}."
                " Add --accept-incomplete to rebuild from what is left."
            )
