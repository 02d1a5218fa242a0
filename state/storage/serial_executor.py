"""A background thread that can still be used in a forked child."""

import os
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any


class SerialExecutor:
    """Runs jobs one at a time, in the order in which they were submitted."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._last: list[Future[Any]] = []
        self._renew_thread()
        _executors.add(self)

    def submit[ResultT](self, job: Callable[[], ResultT]) -> Future[ResultT]:
        future = self._thread.submit(job)
        self._last = [future]
        return future

    def _renew_thread(self) -> None:
        self._thread = ThreadPoolExecutor(1, self._name)


_executors: weakref.WeakSet[SerialExecutor] = weakref.WeakSet()


def _finish_jobs() -> None:
    """A child must not inherit half of a job."""
    wait([future for executor in _executors for future in executor._last])


def _renew_threads() -> None:
    for executor in _executors:
        executor._renew_thread()
        executor._last = []


if os.name == "posix":
    os.register_at_fork(before=_finish_jobs, after_in_child=_renew_threads)
