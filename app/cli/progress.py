"""A progress bar on standard error."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeRemainingColumn

LOG_SECONDS = 5


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the count so far. Without a terminal it logs now and then."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _logger_of(label, total)
        return
    with Progress(
        label,
        BarColumn(),
        "{task.completed:,}",
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    ) as progress:
        task = progress.add_task(label, total=total)
        yield lambda count: progress.update(task, completed=count)


def _logger_of(label: str, total: int | None) -> Callable[[int], None]:
    due = time.monotonic() + LOG_SECONDS

    def log(count: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + LOG_SECONDS
            of_total = f" of {total:,}" if total else ""
            logging.getLogger(__name__).info("%s: %s%s", label, f"{count:,}", of_total)

    return log
