"""Turns paths, folders, globs, archives and standard input into streams of bytes."""

import glob
import io
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePath
from typing import IO, NamedTuple

import pyarrow as pa

from antrail.eventlog.common.errors import AntrailError

_CODECS = {b"\x1f\x8b": "gzip", rb"\x28\xb5\x2f\xfd": "zstd", b"BZh[1-9]1AY": "bz2"}
_NOT_DATA = re.compile(r"[._]|~\$|(readme|licen[cs]e)\b|.*\.(md|html|pdf|png|sh|py)$", re.I)


class Input(NamedTuple):
    """`found` is true of a file that the user did not name: one in a folder or an archive."""

    name: str
    open_raw: Callable[[], IO[bytes]]
    found: bool

    def open(self) -> IO[bytes]:
        """The content, decompressed. Its first bytes tell how, whatever the name says."""
        stream = self.open_raw()
        start = stream.read(8)
        stream.seek(0)
        for magic, codec in _CODECS.items():
            if re.match(magic, start):
                return io.BufferedReader(pa.CompressedInputStream(stream, codec))
        return stream


def protect_inputs(paths: Iterable[str | Path], output: Path) -> None:
    """Refuse an output that would overwrite an input."""
    if output.is_file():
        for given in paths:
            if any(file.exists() and file.samefile(output) for file, _ in _files(Path(given))):
                raise AntrailError(f"{output} is one of the inputs. Write to another place.")


def find_inputs(paths: Iterable[str | Path], cleanup: ExitStack) -> list[Input]:
    """List each file once, in the order given. Inputs can be opened until `cleanup` closes."""
    try:
        return [member for file in _distinct(paths, cleanup) for member in _members(file, cleanup)]
    except OSError as error:
        raise AntrailError(f"The input cannot be read: {error}.") from None


def _distinct(paths: Iterable[str | Path], cleanup: ExitStack) -> Iterable[Input]:
    files: dict[Path, Input] = {}
    for given in paths:
        for path, found in _files(Path(given)):
            location = path if path.is_file() else _spool(path, cleanup)
            name = "standard input" if path == Path("-") else str(path)
            files.setdefault(location.resolve(), Input(name, partial(_open_bytes, location), found))
    return files.values()


def _files(path: Path) -> Iterator[tuple[Path, bool]]:
    if path.is_dir():
        inside = [file for file in path.rglob("*") if _may_be_data(file.relative_to(path))]
        files = sorted(filter(Path.is_file, inside), key=_natural_order)
        if not files:
            raise AntrailError(f"The folder {path} holds no data files.")
        yield from ((file, True) for file in files)
    elif path.exists() or path == Path("-"):
        yield path, False
    else:
        matches = glob.glob(str(path), recursive=True)  # noqa: PTH207
        if not matches:
            raise AntrailError(f"There is no file or folder {path}.")
        for match in sorted(map(Path, matches), key=_natural_order):
            if match.exists():
                yield from _files(match)


def _open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


def _spool(pipe: Path, cleanup: ExitStack) -> Path:
    """Copy a pipe to disk, since formats are told by reading their start twice."""
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="antrail-"))) / "input"
    source = sys.stdin.buffer if pipe == Path("-") else cleanup.enter_context(pipe.open("rb"))
    with copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy


def _members(file: Input, cleanup: ExitStack) -> list[Input]:
    with file.open_raw() as stream:
        if stream.read(4) != b"PK\x03\x04":
            return [file]
    try:
        archive = zipfile.ZipFile(cleanup.enter_context(file.open_raw()))
    except zipfile.BadZipFile:
        raise AntrailError(f"{file.name} is cut short or damaged.") from None
    if "[Content_Types].xml" in archive.namelist() or "mimetype" in archive.namelist():
        return [file]  # A workbook.
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise AntrailError(f"{file.name} has a password. Unpack it first.")
    names = [member.filename for member in archive.infolist() if not member.is_dir()]
    return [
        Input(f"{file.name}/{name}", partial(archive.open, name), found=True)
        for name in sorted(names, key=_natural_order)
        if _may_be_data(PurePath(name))
    ]


def _may_be_data(path: PurePath) -> bool:
    return not any(_NOT_DATA.match(part) for part in path.parts)


def _natural_order(path: PurePath | str) -> str:
    """Puts part-2 before part-10, which matters when files have no times."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), str(path))
