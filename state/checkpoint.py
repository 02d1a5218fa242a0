"""Checkpoints: numbered `.npz` files in a folder or an object store.

Each is a zip archive of numpy arrays, whose CRC-32 sums are checked as it is read, and two JSON
members: `header` with the format version and the caller's position, and `texts`.
"""

import contextlib
import logging
import os
import re
import secrets
import zipfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
from pyarrow import fs

from antrail.eventlog.errors import AntrailError
from antrail.eventlog.sections import walk
from antrail.state.compiled import THREADS, Array, start_numba
from antrail.state.engine import Engine
from antrail.state.settings import ModelSettings, retuned
from antrail.state.store import Snapshot, Store, Texts

FORMAT_VERSION = 1
_NAME = re.compile(r"checkpoint-(\d{12})-[0-9a-f]+\.npz")
_PARTIAL = ".partial"
_DAMAGE = (zipfile.BadZipFile, ValueError, KeyError, EOFError, OSError, RuntimeError)

_log = logging.getLogger(__name__)
ResultT = TypeVar("ResultT")


class Restored(NamedTuple):
    engine: Engine
    position: dict[str, Any]


class _Version(msgspec.Struct):
    version: int


class _Header(_Version):
    position: dict[str, Any]
    settings: ModelSettings


class Checkpoints:
    """Keeps the newest checkpoint and the one before it, as a fallback."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.location = os.fspath(location)
        try:
            uri = self.location if "://" in self.location else str(Path(self.location).absolute())
            self._files, self._folder = fs.FileSystem.from_uri(uri)
        except (ValueError, OSError) as error:
            # The error quotes the URI, which may hold a password.
            cause = re.sub(r"://\S*@", "://", str(error).replace(self.location, "that location"))
            raise AntrailError(f"The checkpoint location cannot be used: {cause}") from None
        self._damaged: set[str] = set()

    def write(self, snapshot: Snapshot, position: Mapping[str, Any]) -> None:
        """`position` is the caller's own note of how far the state has come."""
        header = _Header(FORMAT_VERSION, dict(position), snapshot.settings)
        members = {"header": _as_array(header), "texts": _as_array(snapshot.texts)}
        earlier = self._paths()
        number = int(_NAME.findall(earlier[0])[-1]) + 1 if earlier else 1
        path = f"{self._folder}/checkpoint-{number:012d}-{secrets.token_hex(4)}.npz"
        try:
            self._files.create_dir(self._folder)
            self._delete_abandoned()
            with self._files.open_output_stream(path + _PARTIAL) as stream:
                _write_members(stream, members | snapshot.arrays)
            self._sync(path + _PARTIAL)
            self._files.move(path + _PARTIAL, path)
            self._sync(self._folder)
        except OSError as error:
            self._delete(path + _PARTIAL)
            raise AntrailError(
                f"A checkpoint could not be written to {self._folder}: {error}."
                " The earlier ones are intact. Free some space or fix the permissions."
            ) from None
        fallback = [old for old in earlier if old not in self._damaged][:1]
        for old in set(earlier) - set(fallback):
            self._delete(old)

    def load(self, overrides: Mapping[str, Any] | None = None) -> Restored | None:
        """The newest intact checkpoint under its own settings and `overrides`; None if there is
        no checkpoint at all. Overrides for other parts of antrail are ignored."""
        found = self.read()
        return found and _restored(*found, overrides)

    def require(self, overrides: Mapping[str, Any] | None = None) -> Restored:
        return _restored(*self.require_snapshot(), overrides)

    def require_snapshot(self) -> tuple[Snapshot, dict[str, Any]]:
        found = self.read()
        if found is None:
            raise AntrailError(
                f"There is no saved state in {self._folder}. Check the folder's name, or fill it"
                " with `antrail replay`."
            )
        return found

    def read(self) -> tuple[Snapshot, dict[str, Any]] | None:
        return self._newest(_read_snapshot)

    def stored_settings(self) -> dict[str, Any]:
        """The newest readable checkpoint's settings by dotted name, or none."""
        with contextlib.suppress(AntrailError):
            if header := self._newest(_read_header):
                return {setting.name: setting.value for setting in walk(header.settings)}
        return {}

    def _newest(self, read: Callable[[zipfile.ZipFile], ResultT]) -> ResultT | None:
        paths = self._paths()
        for path in paths:
            try:
                with self._files.open_input_file(path) as file, zipfile.ZipFile(file) as archive:
                    return read(archive)
            except _DAMAGE as error:
                if path not in self._paths():
                    # A running service has replaced it since it was listed.
                    return self._newest(read)
                _log.warning("The checkpoint %s cannot be read: %s", path, error)
                self._damaged.add(path)
        if paths:
            raise AntrailError(
                f"No checkpoint in {self._folder} can be read. Restore the folder from a backup,"
                " run `antrail rebuild --accept-incomplete` with the service's options, or replay"
                " the events into a new folder."
            )
        return None

    def _listing(self) -> list[fs.FileInfo]:
        try:
            return list(self._files.get_file_info(fs.FileSelector(self._folder, True)))
        except OSError as error:
            raise AntrailError(f"The checkpoints cannot be listed: {error}") from None

    def _paths(self) -> list[str]:
        """Newest first."""
        paths = (file.path for file in self._listing() if _NAME.fullmatch(file.base_name))
        return sorted(paths, reverse=True)

    def _delete_abandoned(self) -> None:
        """Files that a killed writer left. If their writer lives, only its checkpoint fails."""
        for file in self._listing():
            if file.base_name.endswith(_PARTIAL) and _NAME.match(file.base_name):
                self._delete(file.path)

    def _delete(self, path: str) -> None:
        with contextlib.suppress(OSError):
            self._files.delete_file(path)

    def _sync(self, path: str) -> None:
        if isinstance(self._files, fs.LocalFileSystem) and os.name == "posix":
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _restored(
    snapshot: Snapshot, position: dict[str, Any], overrides: Mapping[str, Any] | None
) -> Restored:
    return Restored(Engine(retuned(snapshot.settings, overrides or {}), snapshot), position)


def _as_array(struct: msgspec.Struct) -> Array:
    return np.frombuffer(msgspec.json.encode(struct), np.uint8)


def _write_members(stream: Any, members: Mapping[str, Array]) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _read_member(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(f"{name}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # The checksum is compared at the member's end, which a damaged shape would stop short of.
        if member.read():
            raise ValueError(f"{name} is longer than its shape")
    return array


def _read_header(archive: zipfile.ZipFile) -> _Header:
    content = _read_member(archive, "header").data
    version = msgspec.json.decode(content, type=_Version).version
    if version > FORMAT_VERSION:
        raise AntrailError(
            f"The checkpoint has format {version}, and this antrail reads up to {FORMAT_VERSION}."
            " Upgrade antrail."
        )
    return msgspec.json.decode(content, type=_Header)


def _read_snapshot(archive: zipfile.ZipFile) -> tuple[Snapshot, dict[str, Any]]:
    header = _read_header(archive)
    with ThreadPoolExecutor(THREADS) as pool:
        stored = (name.removesuffix(".npy") for name in archive.namelist())
        members = {name: pool.submit(_read_member, archive, name) for name in stored}
        expected = Store(header.settings).snapshot().arrays
        start_numba()
        texts = msgspec.json.decode(members["texts"].result().data, type=Texts)
    arrays = {name: members[name].result() for name in expected}
    return Snapshot(header.settings, texts, arrays), header.position
