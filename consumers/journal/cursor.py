"""Which events are in the journal already.

A token names one event of a partition: its record's offset, then its index in that record. The
events still to do are kept as bounds, `[from, to, from, to, ..., from]`: half-open ranges of
tokens, the last of which has no end. So a restart rereads just what the reorder buffer held.
"""

from bisect import bisect_right
from typing import Any

import msgspec

from antrail.eventlog.codecs.decoding import MAX_EVENTS
from antrail.eventlog.logs.rejects import Source


class Cursor(msgspec.Struct, frozen=True):
    """The sequencer's state after a commit. The journal carries it, so it never expires apart."""

    # The id of the events topic.
    topic: str
    # Bounds by partition. A partition that is not here is all to do.
    todo: dict[int, list[int]] = {}
    commit: int = 0
    # The engine's refusals up to this commit are in the rejected topic.
    reported: int = 0
    # The newest event time.
    clock: int = 0

    @property
    def offsets(self) -> dict[int, int]:
        """Of each partition's first record that is not wholly done."""
        return {partition: bounds[0] // MAX_EVENTS for partition, bounds in self.todo.items()}

    def has_done(self, partition: int, offset: int) -> bool:
        bounds = onwards(self.todo.get(partition, [0]), offset)
        return bounds[0] // MAX_EVENTS > offset


def token(offset: Any, index: Any = 0) -> Any:
    """Works on numbers and on arrays."""
    return offset * MAX_EVENTS + index


def source(topic: str, partition: int, event: int) -> Source:
    return Source(topic, partition, *divmod(event, MAX_EVENTS))


def holds(bounds: list[int], event: int) -> bool:
    return bisect_right(bounds, event) % 2 == 1


def onwards(bounds: list[int], offset: int) -> list[int]:
    """The part of `bounds` from this record on."""
    first = token(offset)
    later = bounds[bisect_right(bounds, first) :]
    return [first, *later] if holds(bounds, first) else later
