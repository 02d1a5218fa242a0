"""The lists that wait for a refresh because of an event. It does no I/O and has no clock."""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from sortedcontainers import SortedKeyList

AT_ONCE = 0


class Job(NamedTuple):
    due: int
    # When the event behind it arrived, if there was one.
    arrived: int | None
    keys: list[str]


class ListQueue:
    """The earliest due goes first. A key waits once, however many events it has meanwhile."""

    def __init__(self) -> None:
        self._jobs = SortedKeyList(key=attrgetter("due"))
        self._waiting: set[str] = set()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, keys: Iterable[str], due: int, arrived: int | None = None) -> None:
        """A key that is due AT_ONCE goes ahead even if it waits already."""
        new = [key for key in keys if due == AT_ONCE or key not in self._waiting]
        if new:
            self._waiting.update(new)
            self._jobs.add(Job(due, arrived, new))

    def is_due(self, now: int) -> bool:
        return bool(self._jobs and self._jobs[0].due <= now)

    def take(self, count: int) -> Job:
        """Up to `count` keys of the first job."""
        job: Job = self._jobs[0]
        keys = job.keys[-count:]
        del job.keys[-count:]
        if not job.keys:
            del self._jobs[0]
        self._waiting.difference_update(keys)
        return job._replace(keys=keys)
