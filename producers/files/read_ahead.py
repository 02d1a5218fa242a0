"""Overlaps two stages of work. Arrow, numpy and the kernels release the GIL."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor


def read_ahead[ValueT](values: Iterator[ValueT]) -> Generator[ValueT]:
    """Make each next value on a thread while the caller uses the last. None ends the values."""
    with ThreadPoolExecutor(1, "read-ahead") as thread:
        coming = thread.submit(next, values, None)
        while (value := coming.result()) is not None:
            coming = thread.submit(next, values, None)
            yield value
