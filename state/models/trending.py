"""Like counts that halve as the activity clock runs, at several half-lives.

A like adds its amount × 2^((time − landmark) / half-life), so that nothing has to be touched as
time passes. A user counts once for an item, however often they like it.

A like is dated by the item's like before it, by someone else. So it takes two people to make an
item look hot. The first half-life is the `trending` model's; the blend reads all of them.
"""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.core.activity import ACTIVITY
from antrail.state.arrays.array_tree import PerItem, Unsaved
from antrail.state.arrays.jit import Array, float64, step, uint64
from antrail.state.arrays.keylog import NEVER
from antrail.state.arrays.ragged import ABSENT, index_of
from antrail.state.core.settings import DAY, HOUR, TrendingSettings

# The blend reads these after the half-life of the settings.
_FIXED_HALF_LIVES = (1 * HOUR, 6 * HOUR, 5 * DAY, 30 * DAY, 365 * DAY)
HALF_LIFE_COUNT = 1 + len(_FIXED_HALF_LIVES)
MONTH = 1 + _FIXED_HALF_LIVES.index(30 * DAY)
YEAR = 1 + _FIXED_HALF_LIVES.index(365 * DAY)
OWN_HALF_LIFE = 0

_LEADERS = 128
# The landmark moves up before the added amounts come near float64's 2^1023.
_MOST_HALVINGS = 900

# An item's newest like, and the time of the newest by another account. Account 0 is nobody.
NEWEST = np.dtype([("account", np.int64), ("counted", np.int64), ("before", np.int64)])


class Trending(NamedTuple):
    """`leaders` lists the hottest items at each half-life. At the first, no other item has more
    heat than `ceiling` says."""

    clock: Array
    heat: PerItem
    newest: PerItem
    leaders: Array
    leader_counts: Array
    landmarks: Array
    half_lives: Unsaved
    ceiling: Unsaved
    cooldown: int


def new_trending(settings: TrendingSettings) -> Trending:
    half_life = settings.half_life_hours * HOUR
    return Trending(
        clock=np.zeros(1, ACTIVITY),
        heat=np.zeros((0, HALF_LIFE_COUNT)),
        newest=np.zeros(0, NEWEST),
        leaders=np.zeros((HALF_LIFE_COUNT, _LEADERS), np.uint32),
        leader_counts=np.zeros(HALF_LIFE_COUNT, np.int64),
        landmarks=np.zeros(HALF_LIFE_COUNT, np.int64),
        half_lives=np.array([half_life, *_FIXED_HALF_LIVES], np.float64),
        ceiling=np.zeros(1),
        cooldown=int(settings.cooldown_hours * HOUR),
    )


def find_ceiling(trending: Trending) -> None:
    leaders = trending.leaders[OWN_HALF_LIFE, : trending.leader_counts[OWN_HALF_LIFE]]
    trending.ceiling[0] = np.delete(trending.heat[:, OWN_HALF_LIFE], leaders).max(initial=0)


@step
def decay(trending: Trending, scale: int, now: int) -> float:
    """Multiply `heat[:, scale]` by this to get the counts at `now`."""
    return float(np.exp2((trending.landmarks[scale] - now) / trending.half_lives[scale]))


@step
def _add(trending: Trending, item: int, scale: int, time: int, amount: float) -> None:
    halvings = (time - trending.landmarks[scale]) / trending.half_lives[scale]
    if halvings > _MOST_HALVINGS:
        shrink = np.exp2(-halvings)
        for other in range(len(trending.heat)):
            trending.heat[other, scale] *= shrink
        if scale == OWN_HALF_LIFE:
            trending.ceiling[0] *= shrink
        trending.landmarks[scale], halvings = time, 0.0
    trending.heat[item, scale] = max(trending.heat[item, scale] + amount * np.exp2(halvings), 0.0)
    if amount < 0:
        _demote(trending, item, scale)
    _promote(trending, item, scale)


@step
def _leave_out(trending: Trending, item: int, scale: int) -> None:
    if scale == OWN_HALF_LIFE:
        trending.ceiling[0] = max(trending.ceiling[0], trending.heat[item, scale])


@step
def _promote(trending: Trending, item: int, scale: int) -> None:
    """Move an item whose heat has risen to its place among the leaders."""
    leaders, count = trending.leaders[scale], trending.leader_counts[scale]
    heat = trending.heat[item, scale]
    if count == _LEADERS and heat < trending.heat[leaders[-1], scale]:
        _leave_out(trending, item, scale)
        return
    old = index_of(leaders[:count], item)
    if old == ABSENT:
        if count == _LEADERS:
            _leave_out(trending, leaders[-1], scale)
        old = min(count, _LEADERS - 1)
        trending.leader_counts[scale] = old + 1
    stays = old == 0 or trending.heat[leaders[old - 1], scale] >= heat
    new, below = old * stays, old
    while new < below:
        middle = (new + below) // 2
        if trending.heat[leaders[middle], scale] >= heat:
            new = middle + 1
        else:
            below = middle
    for place in range(old, new, -1):
        leaders[uint64(place)] = leaders[uint64(place - 1)]
    leaders[new] = item


@step
def _demote(trending: Trending, item: int, scale: int) -> None:
    """Take an item off the leaders."""
    leaders, count = trending.leaders[scale], trending.leader_counts[scale]
    old = index_of(leaders[:count], item)
    if old != ABSENT:
        for place in range(old, count - 1):
            leaders[place] = leaders[place + 1]
        leaders[count - 1] = 0
        trending.leader_counts[scale] -= 1


@step
def count_in(trending: Trending, item: int, like: Any, account: int, is_trusted: bool) -> None:
    """Add a like whose `amount` and `counted` are set, and set its `seconded`. That is its own
    time if it is the item's first, or if it `is_trusted`."""
    newest = trending.newest[item]
    other = newest.counted if newest.account else NEVER
    other = newest.before if newest.account == account else other
    like.seconded = like.counted if is_trusted or other == NEVER else min(other, like.counted)
    if like.counted >= newest.counted or not newest.account:
        newest.account, newest.counted, newest.before = account, like.counted, other
    _change(trending, item, like, float64(like.amount))


@step
def take_back(trending: Trending, item: int, like: Any, likes_left: int) -> None:
    if likes_left:
        _change(trending, item, like, -float64(like.amount))
    else:
        trending.newest[item].account = 0
        for scale in range(HALF_LIFE_COUNT):
            _demote(trending, item, scale)
            trending.heat[item, scale] = 0.0


@step
def _change(trending: Trending, item: int, like: Any, amount: float) -> None:
    for scale in range(HALF_LIFE_COUNT):
        _add(trending, item, scale, like.seconded, amount)


@step
def renews(trending: Trending, like: Any, moment: int, weight: float) -> bool:
    """Whether a repeat at `moment` takes the place of the like that is counted. It does if it
    weighs more, or after the cooldown if it weighs as much as the other still does."""
    elapsed = moment - like.counted
    if elapsed < trending.cooldown:
        return bool(weight > like.weight)
    return bool(weight >= like.weight * np.exp2(-elapsed / trending.half_lives[OWN_HALF_LIFE]))
