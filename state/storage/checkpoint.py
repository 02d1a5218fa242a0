"""Checkpoints: numbered `.npz` files in a folder or an object store.

Each is a zip archive of numpy arrays, whose CRC-32 sums are checked as it is read, and two JSON
members: a `Header`, and the state's `Texts`.
"""

import logging
import math
import re
import secrets
import zipfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from antrail.eventlog.common.errors import AntrailError
from antrail.state.arrays.jit import THREADS, Array, start_numba
from antrail.state.core.settings import ModelSettings
from antrail.state.live.store import Snapshot, Texts
from antrail.state.storage import migrations, segments
from antrail.state.storage.folders import PARTIAL, Folder
from antrail.state.storage.migrations.respelling import respell_ids
from antrail.state.storage.provenance import Provenance
from antrail.state.storage.segments import Contents
from antrail.state.storage.shapes import check_shapes

FORMAT_VERSION = 2

_NAME = re.compile(r"checkpoint-(\d{12})-[0-9a-f]+\.npz")
_DAMAGE = (zipfile.BadZipFile, ValueError, KeyError, EOFError, OSError, RuntimeError)
_BYTES_AT_ONCE = 1 << 18
_log = logging.getLogger(__name__)


class Header(msgspec.Struct, frozen=True):
    version: int
    # The writer's own note of how far the state has come.
    position: dict[str, Any]
    settings: ModelSettings
    events: int = 0
    erasures: int = 0
    # A random name for this state, after those of the last states that it grew from.
    revisions: tuple[str, ...] = ()
    provenance: Provenance = Provenance()
    # The types that were ignored at some time since the last rebuild. The archive lacks those.
    ignored_types: tuple[str, ...] = ()
    archive: Contents | None = None
    # That of the checkpoint's file.
    number: int = 0

    def superseded(self) -> Header:
        """For a state that is made anew from this one, and so has not grown from it."""
        return msgspec.structs.replace(self, revisions=())

    def grew_from(self, other: Header) -> bool:
        """Also true of the same state."""
        return bool(other.revisions) and other.revisions[-1] in self.revisions


class Checkpoint(NamedTuple):
    header: Header
    snapshot: Snapshot


class _Versions(msgspec.Struct):
    version: int
    archive: _Versions | None = None


class Checkpoints:
    """Keeps the newest checkpoint and the one before it, as a fallback."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        # The files that could not be read.
        self.damaged: set[str] = set()

    def write(self, header: Header, snapshot: Snapshot) -> Header:
        """Returns the header with its new number, which is higher than the one that it had."""
        earlier = self.names()
        number = max([header.number, *map(_number, earlier)]) + 1
        header = msgspec.structs.replace(header, number=number)
        members = {"header": _as_array(header), "texts": _as_array(snapshot.texts)}
        # What a killed writer left. If its writer lives, only that one's checkpoint fails.
        for name in self._folder.names():
            if name.endswith(PARTIAL) and _NAME.match(name):
                self._folder.delete(name)
        with self._folder.create(f"checkpoint-{number:012d}-{secrets.token_hex(4)}.npz") as stream:
            _write_members(stream, members | snapshot.arrays)
        fallback = [old for old in earlier if old not in self.damaged][:1]
        for old in set(earlier) - set(fallback):
            self._folder.delete(old)
        self.damaged.clear()
        return header

    def try_out(self, snapshot: Snapshot) -> None:
        """Raises OSError if this could not be written now. It leaves nothing behind."""
        name = f"checkpoint-{0:012d}-{secrets.token_hex(4)}.npz{PARTIAL}"
        with self._folder.create(name) as stream:
            _write_members(stream, {"texts": _as_array(snapshot.texts)} | snapshot.arrays)
        self._folder.delete(name)

    def read(self) -> Checkpoint | None:
        """The newest that is intact, in today's format."""
        return self._newest(_read_checkpoint)

    def read_header(self) -> Header | None:
        return self._newest(_read_header)

    def hold_erased_users(self, erasures: int) -> bool:
        """Whether one of them is from before the last of so many erasures."""
        for name in self.names():
            with (
                suppress(*_DAMAGE),
                self._folder.open(name) as file,
                zipfile.ZipFile(file) as members,
            ):
                if _read_header(members, name).erasures < erasures:
                    return True
        return False

    def names(self) -> list[str]:
        """Newest first."""
        try:
            return sorted(filter(_NAME.fullmatch, self._folder.names()), reverse=True)
        except OSError as error:
            raise AntrailError(f"The checkpoints cannot be listed: {error}") from None

    def _newest[ResultT](self, read: Callable[[zipfile.ZipFile, str], ResultT]) -> ResultT | None:
        for name in self.names():
            if name in self.damaged:
                continue
            try:
                with self._folder.open(name) as file, zipfile.ZipFile(file) as members:
                    return read(members, name)
            except _DAMAGE as error:
                if name not in self.names():
                    # A running service has replaced it since it was listed.
                    return self._newest(read)
                _log.warning(
                    "The checkpoint %s/%s cannot be read: %s", self._folder.path, name, error
                )
                self.damaged.add(name)
        return None


def decode_header(content: bytes) -> Header:
    """Raises ValueError if it is damaged."""
    found = msgspec.json.decode(content, type=_Versions)
    for what, version, known in (
        ("checkpoint", found.version, FORMAT_VERSION),
        ("archive", found.archive.version if found.archive else 0, segments.FORMAT_VERSION),
    ):
        if version > known:
            raise AntrailError(
                f"The {what} has format {version}, and this antrail reads up to {known}."
                " Upgrade antrail."
            )
    return msgspec.json.decode(content, type=Header)


def _number(name: str) -> int:
    return int(_NAME.findall(name)[0])


def _as_array(struct: msgspec.Struct) -> Array:
    return np.frombuffer(msgspec.json.encode(struct), np.uint8)


def _write_members(stream: Any, members: Mapping[str, Array]) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _read_member(members: zipfile.ZipFile, name: str) -> Array:
    member, npy = members.open(f"{name}.npy"), np.lib.format
    is_short = npy.read_magic(member) == (1, 0)
    parse = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
    shape, is_fortran, dtype = parse(member)
    size = math.prod(shape) * dtype.itemsize
    # The checksum is compared at the member's end, which a damaged shape would not stop at.
    if dtype.hasobject or member.tell() + size != members.getinfo(f"{name}.npy").file_size:
        raise ValueError(f"{name} is not as long as its shape")
    array = np.empty(shape[::-1] if is_fortran else shape, dtype)
    content = array.reshape(-1).view(np.uint8)
    with member:
        for start in range(0, size, _BYTES_AT_ONCE):
            piece = content[start : start + _BYTES_AT_ONCE]
            piece[:] = np.frombuffer(member.read(len(piece)), np.uint8, len(piece))
    return array.T if is_fortran else array


def _read_header(members: zipfile.ZipFile, name: str) -> Header:
    header = decode_header(_read_member(members, "header").tobytes())
    for version in range(header.version, FORMAT_VERSION):
        position, settings = migrations.STEPS[version].header(header.position, header.settings)
        header = msgspec.structs.replace(header, position=position, settings=settings)
    return header if header.revisions else _named(header, name)


def _named(header: Header, name: str) -> Header:
    """Format 1 named neither a state nor its replays. Workers that shared a journal are taken to
    have had the same replays, and so are copies of one file."""
    journal = header.position.get("journal", "")
    replays = (journal or name,) if header.position.get("unlogged_events") else ()
    provenance = Provenance(replays).with_journal(journal)
    return msgspec.structs.replace(
        header, revisions=(name,), number=_number(name), provenance=provenance
    )


def _read_checkpoint(members: zipfile.ZipFile, name: str) -> Checkpoint:
    header = _read_header(members, name)
    with ThreadPoolExecutor(THREADS) as pool:
        stored = {member.removesuffix(".npy") for member in members.namelist()} - {"header"}
        reading = {member: pool.submit(_read_member, members, member) for member in stored}
        start_numba()
        texts = msgspec.json.decode(reading.pop("texts").result().data, type=Texts)
    snapshot = Snapshot(
        header.settings, texts, {key: each.result() for key, each in reading.items()}
    )
    for version in range(header.version, FORMAT_VERSION):
        snapshot = migrations.STEPS[version].snapshot(snapshot)
    check_shapes(snapshot)
    if header.version < migrations.FIRST_WITH_CANONICAL_IDS:
        snapshot = respell_ids(snapshot)
    events = int(snapshot.arrays["admission.totals"]["events"][0])
    header = msgspec.structs.replace(header, version=FORMAT_VERSION, events=events)
    return Checkpoint(header, snapshot)
