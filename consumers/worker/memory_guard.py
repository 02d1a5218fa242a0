"""Stopping short of the memory limit, while there is still room for a checkpoint."""

from contextlib import suppress
from pathlib import Path

import psutil

from antrail.consumers.settings import MemorySettings

# The rest is for the arrays that grow between two checks.
_USABLE = 0.85
_MEGABYTE = 1e6
_HALTED = (
    "No more events are applied; the journal keeps them. Restart with more memory"
    " (memory.limit_mb), or first run `antrail shrink` with a shorter retention.days."
)


def system_limit(root: Path = Path("/")) -> float:
    """The machine's memory in bytes, or the tightest limit of this process's control groups."""
    files = [root / "sys/fs/cgroup/memory/memory.limit_in_bytes", root / "sys/fs/cgroup/memory.max"]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            if line.startswith("0::/"):
                group = Path(line.removeprefix("0::/"))
                files += [
                    root / "sys/fs/cgroup" / up / "memory.max" for up in (group, *group.parents)
                ]
    limits = [psutil.virtual_memory().total]
    for file in files:
        with suppress(OSError, ValueError):
            limits.append(int(file.read_text()))
    return float(min(limits))


class MemoryGuard:
    def __init__(self, settings: MemorySettings) -> None:
        self._limit = settings.limit_mb * _MEGABYTE if settings.limit_mb else system_limit()
        self._process = psutil.Process()

    def has_room(self, copy_bytes: int) -> bool:
        return bool(self._process.memory_info().rss + copy_bytes < self._limit)

    def complaint(self, copy_bytes: int, remedy: str = _HALTED) -> str:
        """Why no more events may be applied, if a copy of this size would not fit. Else empty."""
        used = self._process.memory_info().rss
        if used + copy_bytes <= _USABLE * self._limit:
            return ""
        return (
            f"Memory is near its limit: {used / _MEGABYTE:.0f} MB in use and"
            f" {copy_bytes / _MEGABYTE:.0f} MB more for a checkpoint, of"
            f" {self._limit / _MEGABYTE:.0f} MB. {remedy}"
        )
