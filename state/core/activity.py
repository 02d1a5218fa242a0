"""The activity clock, by which likes fade and items age.

It follows the events' times with two exceptions. Time passes only once a second user has confirmed
it, so one account cannot move the clock. And no step is longer than `LONGEST_STEP`, so a quiet gap
does not wash out what was popular before it.
"""

from typing import Any

import numpy as np

from antrail.state.arrays.jit import int64, step
from antrail.state.core.settings import HOUR

LONGEST_STEP = HOUR

ACTIVITY = np.dtype(
    [
        # The clock's reading, and the event time that this reading stands for.
        ("now", np.int64),
        ("confirmed", np.int64),
        # The newest time of any like, and the number of the account that sent it.
        ("claimed", np.int64),
        ("claimant", np.int64),
        # The account that confirmed last, and how far it may still move the clock.
        ("witness", np.int64),
        ("allowance", np.int64),
    ]
)


@step
def advance(clock: Any, account: int, time: int) -> None:
    """Take note of a like. The confirmed time is the newest that two accounts have reached.

    One account cannot cross a gap in many steps, since they share one allowance. That is renewed
    as the claimed time moves on, or when another account confirms.
    """
    agreed = min(time, clock.claimed)
    if account != clock.claimant and agreed > clock.confirmed:
        if account != clock.witness:
            clock.witness, clock.allowance = account, LONGEST_STEP
        if clock.confirmed:
            passed = min(agreed - clock.confirmed, clock.allowance)
            clock.now, clock.allowance = clock.now + passed, clock.allowance - passed
        clock.confirmed = agreed
    if time > clock.claimed:
        clock.allowance = min(clock.allowance + time - clock.claimed, LONGEST_STEP)
        clock.claimed, clock.claimant = time, account


@step
def reading_at(clock: Any, time: int) -> int:
    """Where an event time falls on the clock. A late like is as old as it says."""
    return int64(clock.now - max(clock.confirmed - time, 0))
