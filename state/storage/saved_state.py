"""A location that holds a state: its checkpoints, and beside them the folder `archive`.

That folder's manifest is a copy of the newest checkpoint's header. So when that checkpoint is lost,
it is still known what it held. The state is then recovered whole, or not opened at all.
"""

import contextlib
import logging
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.settings_base import walk
from antrail.state.core.settings import retuned
from antrail.state.engine import Engine
from antrail.state.live.store import Snapshot
from antrail.state.storage import relearning, segments
from antrail.state.storage.checkpoint import Checkpoint, Checkpoints, Header, decode_header
from antrail.state.storage.folders import StoredFolder

MANIFEST = "_manifest.json"

# Whether a log can take a state from the first position to the second.
CanRedo = Callable[[dict[str, Any], dict[str, Any]], bool]

_log = logging.getLogger(__name__)


class Restored(NamedTuple):
    engine: Engine
    header: Header
    source: SavedState

    @property
    def position(self) -> dict[str, Any]:
        return self.header.position


class SavedState:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        folder = StoredFolder.at(os.fspath(location))
        self.path = folder.path
        self.checkpoints = Checkpoints(folder)
        self.archive_folder = folder.inner("archive")

    def load(
        self, overrides: Mapping[str, Any] | None = None, can_redo: CanRedo | None = None
    ) -> Restored | None:
        """The state under its own settings and `overrides`; None if nothing was ever saved.
        Overrides for other parts of antrail are ignored."""
        found = self.read(can_redo)
        return found and self._restored(found, overrides)

    def require(self, overrides: Mapping[str, Any] | None = None) -> Restored:
        return self._restored(self.require_checkpoint(), overrides)

    def require_checkpoint(self) -> Checkpoint:
        found = self.read()
        if found is None:
            raise AntrailError(
                f"There is no saved state in {self.path}. Check the folder's name, or fill it"
                " with `antrail replay`."
            )
        return found

    def read(self, can_redo: CanRedo | None = None) -> Checkpoint | None:
        """The newest state. With `can_redo` it may be an older one that the log can bring back."""
        # A writer puts the manifest last, so one that is read first is not ahead of its checkpoint.
        latest = self.manifest()
        found = self.checkpoints.read()
        if latest is None:
            self._require_no_unlisted_files(found.header if found else None)
        if latest is None or not latest.revisions:
            if self.checkpoints.damaged:
                raise self._lost("nothing tells what it held")
            return found
        if found and found.header.number >= latest.number:
            return found
        if found and found.header.grew_from(latest):
            return Checkpoint(latest, found.snapshot)
        return self._recover(found, latest, can_redo)

    def header(self) -> Header | None:
        """That of the newest state, which is quick to read."""
        latest, found = self.manifest(), self.checkpoints.read_header()
        if latest is None:
            self._require_no_unlisted_files(found)
        newest = max(filter(None, (latest, found)), key=lambda header: header.number, default=None)
        return newest if newest and newest.revisions else None

    def retrying[ResultT](self, read: Callable[[], ResultT]) -> ResultT:
        """Call `read` again if it fails while a service replaces the files that it reads."""
        while True:
            before = self.manifest()
            try:
                return read()
            except AntrailError:
                if self.manifest() == before:
                    raise

    def stored_settings(self) -> dict[str, Any]:
        """The newest state's settings by dotted name, or none."""
        header = self.header()
        return {setting.name: setting.value for setting in walk(header.settings)} if header else {}

    def manifest(self) -> Header | None:
        """None only if there is no such file."""
        try:
            with self.archive_folder.open(MANIFEST) as file:
                return decode_header(file.read())
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            raise AntrailError(
                f"{self.archive_folder.path}/{MANIFEST} cannot be read: {error}. So it is not known"
                " whether the newest checkpoint is there. Nothing was changed. Restore that file"
                " from a backup or, if it is damaged, delete it to go on from the checkpoints."
            ) from None

    def segment_names(self) -> set[str]:
        """All of the archive's files, with those that a crash has left."""
        return set(filter(segments.FILE_NAME.fullmatch, self.archive_folder.names()))

    def has_archive_of(self, header: Header) -> bool:
        return bool(header.archive and {*header.archive.names} <= self.segment_names())

    def has_archive(self) -> bool:
        """Whether there is one, whole or not. A checkpoint that was copied here alone has none."""
        latest, found = self.manifest(), self.checkpoints.read_header()
        return bool(archived_names(latest) or archived_names(found) & self.segment_names())

    def may_hold_erased_users(self) -> bool:
        """As it does when a save was killed after its checkpoint."""
        header = self.header()
        if not (header and header.erasures):
            return False
        has_spare_files = bool(self.segment_names() - archived_names(header))
        return has_spare_files or self.checkpoints.hold_erased_users(header.erasures)

    def write(self, header: Header, snapshot: Snapshot) -> None:
        """The archive's files must be in place."""
        number = 0
        with contextlib.suppress(AntrailError):
            number = latest.number if (latest := self.manifest()) else 0
        numbered = msgspec.structs.replace(header, number=number)
        self.write_manifest(self.checkpoints.write(numbered, snapshot))

    def write_manifest(self, header: Header) -> None:
        with self.archive_folder.create(MANIFEST) as stream:
            stream.write(msgspec.json.encode(header))

    def _restored(self, found: Checkpoint, overrides: Mapping[str, Any] | None) -> Restored:
        engine = Engine(retuned(found.header.settings, overrides or {}), found.snapshot)
        return Restored(engine, found.header, self)

    def _recover(
        self, fallback: Checkpoint | None, latest: Header, can_redo: CanRedo | None
    ) -> Checkpoint:
        if fallback and not latest.grew_from(fallback.header):
            if not self.checkpoints.damaged:
                raise AntrailError(
                    f"The checkpoint in {self.path} is of another state than its archive. Move"
                    f" {self.archive_folder.path} away to use the checkpoint, or the checkpoint to"
                    " use the archive."
                )
            fallback = None
        start = _first_event_after(fallback.header, latest) if fallback else None
        if fallback and can_redo and can_redo(fallback.header.position, latest.position):
            if latest.archive is None:
                return fallback
            if start is not None:
                # The archive's files are newer than the fallback. Its tail is written again.
                archived = msgspec.structs.replace(latest.archive, stop=start)
                header = msgspec.structs.replace(fallback.header, archive=archived)
                return Checkpoint(header, fallback.snapshot)
        if latest.archive is None or not self.has_archive_of(latest):
            raise self._lost(f"no archive has its {latest.events:,} events")
        if latest.archive.seeded and start is None:
            raise self._lost("the archive lacks some of its history")
        _log.warning("Recovering the newest state in %s from its archive.", self.path)
        if fallback and start is not None:
            engine = Engine(latest.settings, fallback.snapshot)
            relearning.catch_up(engine, self.archive_folder, latest.archive, start)
        else:
            engine = Engine(latest.settings)
            for events in relearning.in_time_order(self.archive_folder, latest.archive):
                engine.apply(relearning.retyped(events, latest.settings.events))
        engine.events = latest.events
        return Checkpoint(latest, engine.snapshot())

    def _require_no_unlisted_files(self, newest: Header | None) -> None:
        """With no manifest, files that no checkpoint names may be all that is left of one."""
        # A writer that has begun meanwhile has put a manifest before its files.
        if self.segment_names() - archived_names(newest) and self.manifest() is None:
            raise AntrailError(
                f"The archive in {self.archive_folder.path} has no {MANIFEST}, and holds events"
                " that no checkpoint has. Nothing was changed. Restore the state folder from a"
                " backup, or move that archive away to go on without those events."
            )

    def _lost(self, cause: str) -> AntrailError:
        return AntrailError(
            f"The newest checkpoint in {self.path} is damaged or missing, and {cause}. Nothing was"
            " changed. Restore the folder from a backup, or run `antrail rebuild` with"
            " --accept-incomplete to go on with what is left."
        )


def archived_names(header: Header | None) -> set[str]:
    return set(header.archive.names) if header and header.archive else set()


def _first_event_after(earlier: Header, latest: Header) -> int | None:
    """The number, in the latest archive, of the first event that the earlier state lacks. None if
    that is not known: an archive that is seeded numbers its events anew."""
    if latest.archive is None:
        return None
    if earlier.archive and earlier.archive.seeded_from == latest.archive.seeded_from:
        return earlier.archive.stop
    return latest.archive.seed_stop if earlier.revisions[-1] == latest.archive.seeded_from else None
