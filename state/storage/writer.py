"""Keeps an engine saved: archives what it applies, and writes checkpoints to match."""

import logging
import secrets
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import msgspec

from antrail.eventlog.errors import AntrailError
from antrail.state.arrays.snapshot_buffer import SnapshotBuffer
from antrail.state.engine import Engine
from antrail.state.live.store import Snapshot
from antrail.state.storage import segments
from antrail.state.storage.archive import Archive, delete_all_but
from antrail.state.storage.checkpoint import FORMAT_VERSION, Header
from antrail.state.storage.folders import Folder, MemoryFolder, copy_missing
from antrail.state.storage.saved_state import Restored, SavedState
from antrail.state.storage.segments import EMPTY, Contents

SEEDED_NOTE = (
    "The archive begins with the histories that the state held, not with its events. So that part"
    " lacks repeats, likes that were taken back, the names of types, and all beyond each user's"
    " window."
)

_REVISIONS_KEPT = 100
_log = logging.getLogger(__name__)


class Copy(NamedTuple):
    """A state at one moment. Its archive may still be being written."""

    header: Header
    snapshot: Snapshot
    contents: Future[Contents] | None


class StateWriter:
    """`home` is where the archive is kept, and must be claimed. With None it is kept in memory.

    `header` is that of the saved state that the engine goes on from, and `source` is where that
    was saved. An engine that replaces a state takes `header.superseded()`.
    """

    def __init__(
        self,
        engine: Engine,
        home: SavedState | None,
        header: Header | None = None,
        source: SavedState | None = None,
    ) -> None:
        self.engine = engine
        self._home = home
        self._last = header or Header(FORMAT_VERSION, {}, engine.settings)
        self._unlogged_from = engine.events
        self.archive: Archive | None = None
        with _failure_to_write(home.path if home else "memory"):
            if engine.settings.archive.enabled:
                self.archive = self._open_archive(source or home)
                engine.observer = self.archive.record
            elif home:
                _require_no_segments(home, "archive.enabled is false")

    @classmethod
    def resume(cls, restored: Restored, home: SavedState | None) -> Self:
        return cls(restored.engine, home, restored.header, restored.source)

    def is_ahead_of(self, saved: SavedState) -> bool:
        """Whether saving there would lose nothing."""
        header = saved.header()
        if header is None:
            return not saved.checkpoints.damaged
        return self._last.grew_from(header) and not (header.archive and self.archive is None)

    def copy(self, position: dict[str, Any], buffer: SnapshotBuffer | None = None) -> Copy:
        engine, last = self.engine, self._last
        with engine.frozen():
            snapshot, revisions = engine.snapshot(buffer), last.revisions
            if (engine.events, position) != (last.events, last.position) or not revisions:
                revisions = (*revisions, secrets.token_hex(8))[-_REVISIONS_KEPT:]
            counts = engine.events, engine.erasures
            self._last = Header(FORMAT_VERSION, position, engine.settings, *counts, revisions)
            return Copy(self._last, snapshot, self.archive.seal() if self.archive else None)

    def write(self, copy: Copy, target: SavedState, *, last: bool = False) -> None:
        """If no checkpoint is to follow this `last` one, it also replaces a fallback that holds an
        erased user or another state."""
        with _failure_to_write(target.path):
            contents = copy.contents.result() if copy.contents else None
            header, before = msgspec.structs.replace(copy.header, archive=contents), target.header()
            names = contents.names if contents else []
            if self.archive and target is not self._home:
                copy_missing(names, self.archive.folder, target.archive_folder)
            target.write(header, copy.snapshot)
            is_another = before and not header.grew_from(before)
            if last and (is_another or target.checkpoints.hold_erased_users(header.erasures)):
                target.write(header, copy.snapshot)
            if target is not self._home:
                delete_all_but(target.archive_folder, names)
            if self.archive and contents and self._home in (target, None):
                self.archive.release_all_but(contents)

    def save(self, target: SavedState) -> None:
        """Write a state whose new events have not come through a log."""
        with self.engine.frozen():
            position, added = self._last.position, self.engine.events - self._unlogged_from
            unlogged = position.get("unlogged_events", 0) + added
            copy = self.copy(position | {"unlogged_events": unlogged} if added else position)
            self._unlogged_from = self.engine.events
        self.write(copy, target, last=True)

    def _open_archive(self, source: SavedState | None) -> Archive:
        home, engine, contents = self._home, self.engine, self._last.archive
        folder: Folder = home.archive_folder if home else MemoryFolder()
        if not (contents and source and source.has_archive_of(self._last)):
            contents = None
            if home and source is home:
                _require_no_segments(home, "it is incomplete or of another state")
        if home and not home.manifest():
            # From now on, files that no manifest names are known to be left over from a crash.
            home.write_manifest(Header(FORMAT_VERSION, {}, engine.settings, archive=contents))
        if contents and source and source is not home:
            copy_missing(contents.names, source.archive_folder, folder)
        archive = Archive(folder, contents or EMPTY, lambda: engine.expiry)
        archive.protect(_named_files(home))
        if contents is None and engine.events:
            _log.warning("This state had no archive of its events. %s", SEEDED_NOTE)
            archive.seed(engine.as_events())
        return archive


def _require_no_segments(home: SavedState, cause: str) -> None:
    """An archive that is not kept up would be deleted, or would keep erased users."""
    files = set(filter(segments.FILE_NAME.fullmatch, home.archive_folder.names()))
    if files.intersection(_named_files(home)) if home.manifest() else files:
        raise AntrailError(
            f"The archive in {home.archive_folder.path} cannot be kept up: {cause}. Nothing was"
            " changed. Move that folder away, or delete it, to go on without it."
        )


def _named_files(saved: SavedState | None) -> list[str]:
    manifest = saved.manifest() if saved else None
    return manifest.archive.names if manifest and manifest.archive else []


@contextmanager
def _failure_to_write(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AntrailError(
            f"A checkpoint could not be written to {path}: {error}."
            " The earlier ones are intact. Free some space or fix the permissions."
        ) from None
