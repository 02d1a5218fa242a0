"""When a like counts, on the activity clock.

A like is dated by the item's like before it, by someone else. So it takes two people to make an
item look hot.
"""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import PerItem
from antrail.state.arrays.jit import Array, step
from antrail.state.arrays.keylog import NEVER
from antrail.state.core.activity import ACTIVITY
from antrail.state.core.history import History
from antrail.state.core.settings import HOUR, TrendingSettings

# An item's newest like, and the time of the newest by another account. Account 0 is nobody.
NEWEST = np.dtype([("account", np.int64), ("counted", np.int64), ("before", np.int64)])


class Dating(NamedTuple):
    clock: Array
    newest: PerItem
    cooldown: int
    half_life: float


def new_dating(settings: TrendingSettings) -> Dating:
    return Dating(
        clock=np.zeros(1, ACTIVITY),
        newest=np.zeros(0, NEWEST),
        cooldown=int(settings.cooldown_hours * HOUR),
        half_life=float(settings.half_life_hours * HOUR),
    )


@step
def date_item(dating: Dating, history: History, item: int, moment: int) -> None:
    """For a like that is about to be added. An item's age counts from the arrival of its first. It
    is older only if its first two likers both say so, as in a backfill."""
    first = dating.newest[item]
    if history.likes[item] == 0:
        history.first_liked[item] = dating.clock[0].now
    elif history.likes[item] == 1 and first.account:
        history.first_liked[item] = min(history.first_liked[item], max(first.counted, moment))


@step
def date_like(dating: Dating, item: int, like: Any, account: int, is_trusted: bool) -> None:
    """Set the `seconded` of a like whose `counted` is set. That is its own time if it is the item's
    first, or if it `is_trusted`."""
    newest = dating.newest[item]
    other = newest.counted if newest.account else NEVER
    other = newest.before if newest.account == account else other
    like.seconded = like.counted if is_trusted or other == NEVER else min(other, like.counted)
    if like.counted >= newest.counted or not newest.account:
        newest.account, newest.counted, newest.before = account, like.counted, other


@step
def renews(dating: Dating, like: Any, moment: int, weight: float) -> bool:
    """Whether a repeat at `moment` takes the place of the like that is counted. It does if it
    weighs more, or after the cooldown if it weighs as much as the other still does."""
    elapsed = moment - like.counted
    if elapsed < dating.cooldown:
        return bool(weight > like.weight)
    return bool(weight >= like.weight * np.exp2(-elapsed / dating.half_life))
