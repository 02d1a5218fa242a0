"""The situations that a signal's weight depends on."""

from enum import IntEnum

from antrail.state.arrays.jit import Array, step
from antrail.state.core.settings import DAY, MINUTE

SESSION = 30 * MINUTE
_WEEK = 7 * DAY
_SHORT_HISTORY = 8
# After this long away, lasting taste counts as much as the next like.
_LONG_ABSENCE = 21 * DAY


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


@step
def lasting_share(away: int) -> float:
    """a² ÷ (a² + 1), where a is the time away in long absences"""
    absences = away / _LONG_ABSENCE
    return absences**2 / (absences**2 + 1)
