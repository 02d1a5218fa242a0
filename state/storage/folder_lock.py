"""One writer at a time for a state folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from antrail.eventlog.common.errors import AntrailError


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold `folder` for writing. The system releases the claim if the process dies."""
    lock = filelock.FileLock(folder / "lock", blocking=False, thread_local=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise AntrailError(
            f"The state folder {folder} is in use by another antrail process."
            " Stop that one, or choose another folder with --state."
        ) from None
    except OSError as error:
        raise AntrailError(f"The state folder {folder} cannot be used: {error}.") from None
    try:
        yield
    finally:
        lock.release()
