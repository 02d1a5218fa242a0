"""Keeps an engine saved: archives what it applies, and writes checkpoints to match."""

import logging
import secrets
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import msgspec

from antrail.eventlog.common.errors import AntrailError
from antrail.state.arrays.snapshot_buffer import SnapshotBuffer
from antrail.state.engine import Engine
from antrail.state.live.store import Snapshot
from antrail.state.storage.archive import Archive, delete_all_but
from antrail.state.storage.checkpoint import FORMAT_VERSION, Header
from antrail.state.storage.folders import Folder, MemoryFolder, copy_missing
from antrail.state.storage.provenance import Provenance
from antrail.state.storage.relearning import ignored_types
from antrail.state.storage.replacing import require_no_archive, require_no_loss
from antrail.state.storage.saved_state import MANIFEST, Restored, SavedState, archived_names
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

    It writes nowhere that holds events which this state lacks, unless it is told to `overwrite`.
    """

    def __init__(
        self,
        engine: Engine,
        home: SavedState | None,
        header: Header | None = None,
        source: SavedState | None = None,
        *,
        overwrite: bool = False,
    ) -> None:
        self.engine = engine
        self._home = home
        header = header or Header(FORMAT_VERSION, {}, engine.settings)
        self._last = msgspec.structs.replace(header, settings=engine.settings)
        self._unlogged_from = engine.events if header.events else 0
        self._earlier_replays = self._last.provenance.replays
        self._is_seeded = False
        self.archive: Archive | None = None
        with _failure_to_write(home.path if home else "memory"):
            contents = self._inherited_contents(source or home)
            if home and not overwrite:
                self.require_no_loss(home)
            if engine.settings.archive.enabled:
                self.archive = self._open_archive(contents, source or home)
                engine.observer = self.archive.record
                if contents is None and engine.events:
                    self.seed(engine, self._last)

    @classmethod
    def resume(cls, restored: Restored, home: SavedState | None) -> Self:
        return cls(restored.engine, home, restored.header, restored.source)

    @property
    def provenance(self) -> Provenance:
        return self._last.provenance

    def follow(self, journal: str) -> None:
        """Note that the state gets the events of this journal."""
        provenance = self.provenance.with_journal(journal)
        self._last = msgspec.structs.replace(self._last, provenance=provenance)

    def seed(self, engine: Engine, header: Header) -> None:
        """Begin the archive with the histories of this state, which was saved under `header`."""
        assert self.archive is not None
        if self._home:
            require_no_archive(self._home, "it is of another state")
        _log.warning("This state had no archive of its events. %s", SEEDED_NOTE)
        with _failure_to_write(self.archive.folder.path):
            self.archive.seed(engine.as_events(), (_new_revision(), *header.revisions)[-1])
        self._is_seeded = True

    def archived(self) -> tuple[Folder, Contents]:
        """The archive as it is now."""
        assert self.archive is not None
        with _failure_to_write(self.archive.folder.path):
            return self.archive.folder, self.archive.seal().result()

    @contextmanager
    def not_archiving(self) -> Iterator[None]:
        """For an engine that learns from the archive itself."""
        observer, self.engine.observer = self.engine.observer, None
        try:
            yield
        finally:
            self.engine.observer = observer

    def is_ahead_of(self, saved: SavedState) -> bool:
        """Whether this is the state that is saved there, or has grown from it."""
        header = saved.header()
        return header is None or self._last.grew_from(header)

    def require_no_loss(self, target: SavedState) -> None:
        """Raises if writing this state there would lose events."""
        require_no_loss(target, self._last, is_seeded=self._is_seeded)

    def copy(self, position: dict[str, Any], buffer: SnapshotBuffer | None = None) -> Copy:
        engine = self.engine
        with engine.frozen():
            self.follow(position.get("journal", ""))
            snapshot, last, revisions = engine.snapshot(buffer), self._last, self._last.revisions
            if (engine.events, position) != (last.events, last.position) or not revisions:
                revisions = (*revisions, _new_revision())[-_REVISIONS_KEPT:]
            ignored = ignored_types(engine.settings.events).union(last.ignored_types)
            self._last = Header(
                FORMAT_VERSION,
                position,
                engine.settings,
                engine.events,
                engine.erasures,
                revisions,
                last.provenance,
                tuple(sorted(ignored)),
            )
            return Copy(self._last, snapshot, self.archive.seal() if self.archive else None)

    def moved(self, copy: Copy, position: dict[str, Any]) -> Copy:
        """The last copy, not yet written, at another position."""
        self.follow(position.get("journal", ""))
        self._last = msgspec.structs.replace(self._last, position=position)
        return copy._replace(header=self._last)

    def try_out(self, copy: Copy, target: SavedState) -> None:
        """Raises if there is no room or no right to write this. What is saved there stays."""
        with _failure_to_write(target.path):
            self._put_archive(copy, target)
            target.checkpoints.try_out(copy.snapshot)

    def write(
        self, copy: Copy, target: SavedState, *, last: bool = False, overwrite: bool = False
    ) -> None:
        """If no checkpoint is to follow this `last` one, it also replaces a fallback that holds an
        erased user or another state."""
        with _failure_to_write(target.path):
            # The home was checked when it was opened, and nobody else writes there.
            if target is not self._home and not overwrite:
                self.require_no_loss(target)
            contents = self._put_archive(copy, target)
            header = msgspec.structs.replace(copy.header, archive=contents)
            before = target.checkpoints.read_header()
            target.write(header, copy.snapshot)
            is_another = before and not header.grew_from(before)
            if last and (is_another or target.checkpoints.hold_erased_users(header.erasures)):
                target.write(header, copy.snapshot)
            if target is not self._home:
                delete_all_but(target.archive_folder, archived_names(header))
            if self.archive and contents and self._home in (target, None):
                self.archive.release_all_but(contents)

    def save(self, target: SavedState, *, overwrite: bool = False) -> None:
        """Write a state whose new events have not come through a log."""
        with self.engine.frozen():
            position = self._last.position
            if added := self.engine.events - self._unlogged_from:
                unlogged = position.get("unlogged_events", 0) + added
                position = position | {"unlogged_events": unlogged}
                # Each save takes the place of this run's last, or a long run would fill the list.
                provenance = Provenance(self._earlier_replays, self.provenance.journals)
                self._last = msgspec.structs.replace(
                    self._last, provenance=provenance.with_replay()
                )
            copy = self.copy(position)
            self._unlogged_from = self.engine.events
        self.write(copy, target, last=True, overwrite=overwrite)

    def _inherited_contents(self, source: SavedState | None) -> Contents | None:
        """Those of the archive that the state goes on with, if it has one."""
        if not self.engine.settings.archive.enabled:
            if self._home:
                require_no_archive(self._home, "archive.enabled is false")
            return None
        if self._last.archive and source and source.has_archive_of(self._last):
            self._is_seeded = self._last.archive.seeded
            return self._last.archive
        if source:
            require_no_archive(source, "it is incomplete or of another state")
        return None

    def _open_archive(self, contents: Contents | None, source: SavedState | None) -> Archive:
        home, engine = self._home, self.engine
        origin = source.archive_folder.path if source else "memory"
        folder: Folder = home.archive_folder if home else MemoryFolder(origin)
        if home:
            _begin_manifest(home, self._last)
        if contents and source and source is not home:
            copy_missing(contents.names, source.archive_folder, folder)
        archive = Archive(folder, contents or EMPTY, lambda: engine.expiry)
        if home:
            archive.protect(archived_names(home.manifest()) | archived_names(home.header()))
        return archive

    def _put_archive(self, copy: Copy, target: SavedState) -> Contents | None:
        contents = copy.contents.result() if copy.contents else None
        if self.archive and contents and target is not self._home:
            _begin_manifest(target, copy.header)
            copy_missing(contents.names, self.archive.folder, target.archive_folder)
        return contents


def _begin_manifest(saved: SavedState, header: Header) -> None:
    """From now on, files that no manifest names are known to be left over from a crash."""
    if MANIFEST not in saved.archive_folder.names():
        saved.write_manifest(Header(FORMAT_VERSION, {}, header.settings))


def _new_revision() -> str:
    return secrets.token_hex(8)


@contextmanager
def _failure_to_write(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AntrailError(
            f"A checkpoint could not be written to {path}: {error}."
            " The earlier ones are intact. Free some space or fix the permissions."
        ) from None
