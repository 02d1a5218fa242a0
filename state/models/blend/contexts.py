"""The situations that a signal's weight depends on."""

from enum import IntEnum

import numpy as np

from antrail.state.arrays.jit import Array, step
from antrail.state.core.settings import DAY, MINUTE

SESSION = 30 * MINUTE
_WEEK = 7 * DAY
_SHORT_HISTORY = 8
_LONG_ABSENCE, _LIKES_FOR_A_TASTE = 21 * DAY, 20


class Context(IntEnum):
    """Each runs from 0 to 1. A signal's weight is the sum of its weights times these."""

    ALWAYS = 0
    IN_SESSION = 1
    SEEN_THIS_WEEK = 2
    SHORT_HISTORY = 3


CONTEXTS = len(Context)


@step
def measure_contexts(contexts: Array, away: int, likes: int) -> None:
    """For a user with so many likes, whose last was `away` ago."""
    is_known = likes > 0
    contexts[Context.ALWAYS.value] = 1
    contexts[Context.IN_SESSION.value] = is_known / (1 + away / SESSION)
    contexts[Context.SEEN_THIS_WEEK.value] = is_known / (1 + away / _WEEK)
    contexts[Context.SHORT_HISTORY.value] = 1 / (1 + likes / _SHORT_HISTORY)


OF_A_STRANGER = np.zeros(CONTEXTS)
measure_contexts(OF_A_STRANGER, away=0, likes=0)


@step
def lasting_share(away: int, likes: int) -> float:
    """a² ÷ (a² + 1), where a = away ÷ 21 days × likes ÷ (likes + 20)

    Few likes show little taste, and those who give few are often away, so their time counts less.
    """
    absences = away / _LONG_ABSENCE * likes / (likes + _LIKES_FOR_A_TASTE)
    return absences**2 / (absences**2 + 1)
