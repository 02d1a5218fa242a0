"""Places for files that are written once and appear whole or not at all."""

import contextlib
import io
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
from pyarrow import fs

from antrail.eventlog.common.errors import AntrailError

PARTIAL = ".partial"


class Folder(Protocol):
    """Its methods raise OSError."""

    path: str

    def names(self) -> list[str]: ...

    def open(self, name: str) -> Any:
        """A binary file that can seek."""

    def create(self, name: str) -> contextlib.AbstractContextManager[Any]:
        """A binary stream. The file is durable, under its name, once the block ends."""

    def delete(self, name: str) -> None:
        """Does nothing if it cannot."""


class StoredFolder:
    """A folder on a file system or in an object store."""

    def __init__(self, files: fs.FileSystem, path: str) -> None:
        self._files = files
        self.path = path
        self._is_local = isinstance(files, fs.LocalFileSystem)

    @classmethod
    def at(cls, location: str) -> StoredFolder:
        try:
            uri = location if "://" in location else str(Path(location).absolute())
            return cls(*fs.FileSystem.from_uri(uri))
        except (ValueError, OSError) as error:
            # The error quotes the URI, which may hold a password.
            cause = re.sub(r"://\S*@", "://", str(error).replace(location, "that location"))
            raise AntrailError(f"The checkpoint location cannot be used: {cause}") from None

    def inner(self, name: str) -> StoredFolder:
        return StoredFolder(self._files, f"{self.path}/{name}")

    def names(self) -> list[str]:
        listing = self._files.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return [file.base_name for file in listing]

    def open(self, name: str) -> Any:
        return self._files.open_input_file(f"{self.path}/{name}")

    @contextlib.contextmanager
    def create(self, name: str) -> Iterator[Any]:
        # An object appears only when its upload is complete. Moving one would copy it, which S3
        # cannot do in one call beyond 5 GiB.
        written = name + PARTIAL * self._is_local
        try:
            self._files.create_dir(self.path)
            with self._files.open_output_stream(f"{self.path}/{written}") as stream:
                yield stream
            if self._is_local:
                _sync(f"{self.path}/{written}")
                self._files.move(f"{self.path}/{written}", f"{self.path}/{name}")
                _sync(self.path)
        except BaseException:
            self.delete(written)
            raise

    def delete(self, name: str) -> None:
        with contextlib.suppress(OSError):
            self._files.delete_file(f"{self.path}/{name}")


class MemoryFolder:
    """Holds a copy of an archive, or that of a `Recommender` until it is saved."""

    def __init__(self, path: str) -> None:
        """`path` is where its files came from, for errors to name."""
        self.path = path
        self._contents: dict[str, bytes] = {}

    def names(self) -> list[str]:
        return list(self._contents)

    def open(self, name: str) -> Any:
        return pa.BufferReader(self._contents[name])

    @contextlib.contextmanager
    def create(self, name: str) -> Iterator[Any]:
        stream = io.BytesIO()
        yield stream
        self._contents[name] = stream.getvalue()

    def delete(self, name: str) -> None:
        self._contents.pop(name, None)


def copy_missing(names: list[str], source: Folder, target: Folder) -> None:
    """For files whose name stands for their content."""
    for name in sorted(set(names).difference(target.names())):
        with source.open(name) as file, target.create(name) as copy:
            shutil.copyfileobj(file, copy, 1 << 20)


def _sync(path: str) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
