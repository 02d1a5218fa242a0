"""Keeps events that have no time from expiring at the next event that has one.

They are stamped with the event clock, which may be far behind: in an untimed replay it stands at 0.
So their retention starts when the clock next moves. Only the longest such jump is remembered.
"""

from typing import Any

import numpy as np

from antrail.state.arrays.jit import step
from antrail.state.arrays.keylog import NEVER

UNTIMED = np.dtype(
    [
        # Whether events are stamped with `newest`, and the clock has not moved since.
        ("waiting", np.bool_),
        ("newest", np.int64),
        # Events that are stamped with `stamp` count as being from `until`.
        ("stamp", np.int64),
        ("until", np.int64),
    ]
)


@step
def note_event(untimed: Any, clock: int, timed: bool) -> None:
    if untimed["waiting"] and clock > untimed["newest"]:
        untimed["waiting"] = False
        if clock - untimed["newest"] >= untimed["until"] - untimed["stamp"]:
            untimed["stamp"], untimed["until"] = untimed["newest"], clock
    if not timed:
        untimed["waiting"], untimed["newest"] = True, clock


def spared_stamp(untimed: Any, oldest: int) -> int:
    """The time of the events that stay although it is before `oldest`, or NEVER."""
    return int(untimed["stamp"]) if untimed["until"] >= max(oldest, 1) else NEVER
