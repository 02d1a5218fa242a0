"""Threads that repeat a step, retry while the log is away, and all stop when one fails."""

import logging
import threading
import time
from collections.abc import Callable

from antrail.eventlog.logs.protocol import LogUnavailable

_LONGEST_BACKOFF = 3.0
_STUCK_AFTER = 300.0

logger = logging.getLogger(__name__)


class Threads:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.failure: BaseException | None = None
        self._threads: dict[str, threading.Thread] = {}
        self._problems: dict[str, str] = {}
        self._stepped_at: dict[str, float] = {}

    @property
    def problem(self) -> str:
        return next(filter(None, self._problems.copy().values()), "")

    @property
    def alive(self) -> bool:
        oldest = min(self._stepped_at.copy().values(), default=0)
        return self.failure is None and time.monotonic() - oldest < _STUCK_AFTER

    def start(self, name: str, step: Callable[[], None]) -> None:
        self._stepped_at[name] = time.monotonic()
        thread = threading.Thread(target=self._repeat, args=(name, step), name=name, daemon=True)
        self._threads[name] = thread
        thread.start()

    def stop(self, *names: str) -> None:
        """Tell all to stop, and wait for those that are named, or else for all."""
        self.stopping.set()
        for name in names or self._threads:
            self._threads[name].join()

    def _repeat(self, name: str, step: Callable[[], None]) -> None:
        backoff = 0.0
        while not self.stopping.wait(backoff):
            try:
                step()
            except LogUnavailable as error:
                if not self.problem:
                    logger.warning("%s Retrying.", error)
                self._problems[name] = str(error)
                backoff = min(2 * backoff + 0.1, _LONGEST_BACKOFF)
            except BaseException as error:
                self.failure = self.failure or error
                self.stopping.set()
            else:
                if self._problems.pop(name, "") and not self.problem:
                    logger.info("The log answers again.")
                backoff = 0.0
            self._stepped_at[name] = time.monotonic()
