"""Like counts that halve over time, at several half-lives.

A like adds 2^((time − landmark) / half-life), so that nothing has to be touched as time passes.
The first half-life is the `trending` model's; the blend reads all of them.
"""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.bundles import PerItem, Unsaved
from antrail.state.compiled import Array, float64, step, uint64
from antrail.state.ragged import ABSENT, index_of
from antrail.state.settings import DAY, HOUR, TrendingSettings

_BLEND_HALF_LIVES = (1 * HOUR, 6 * HOUR, 5 * DAY, 30 * DAY, 365 * DAY)
HALF_LIFE_COUNT = 1 + len(_BLEND_HALF_LIVES)
MONTH = 1 + _BLEND_HALF_LIVES.index(30 * DAY)
_LEADERS = 128
# The landmark moves up before the added amounts come near float64's 2^1023.
_MOST_HALVINGS = 900


class Trending(NamedTuple):
    """`leaders` lists the hottest items at each half-life, as candidates for the blend.

    No other item has more heat than `ceilings` says.
    """

    heat: PerItem
    leaders: Array
    leader_counts: Array
    landmarks: Array
    half_lives: Unsaved
    ceilings: Unsaved
    cooldown: int


def new_trending(settings: TrendingSettings) -> Trending:
    return Trending(
        heat=np.zeros((0, HALF_LIFE_COUNT)),
        leaders=np.zeros((HALF_LIFE_COUNT, _LEADERS), np.uint32),
        leader_counts=np.zeros(HALF_LIFE_COUNT, np.int64),
        landmarks=np.zeros(HALF_LIFE_COUNT, np.int64),
        half_lives=np.array([settings.half_life_hours * HOUR, *_BLEND_HALF_LIVES], np.float64),
        ceilings=np.zeros(HALF_LIFE_COUNT),
        cooldown=int(settings.cooldown_hours * HOUR),
    )


def find_ceilings(trending: Trending) -> None:
    for scale, count in enumerate(trending.leader_counts):
        others = np.delete(trending.heat[:, scale], trending.leaders[scale, :count])
        trending.ceilings[scale] = others.max(initial=0)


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
        trending.ceilings[scale] *= shrink
        trending.landmarks[scale], halvings = time, 0.0
    trending.heat[item, scale] = max(trending.heat[item, scale] + amount * np.exp2(halvings), 0.0)
    if amount > 0:
        _promote(trending, item, scale)


@step
def _leave_out(trending: Trending, item: int, scale: int) -> None:
    trending.ceilings[scale] = max(trending.ceilings[scale], trending.heat[item, scale])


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
def count_first(trending: Trending, item: int, like: Any, time: int, weight: float) -> None:
    like.counted, like.weight = time, weight
    for scale in range(HALF_LIFE_COUNT):
        like.heat[scale] = weight
        _add(trending, item, scale, time, weight)


@step
def count_repeat(trending: Trending, item: int, like: Any, time: int, weight: float) -> None:
    """Within the cooldown, a repeat adds only what it weighs more than the like last counted."""
    elapsed = time - like.counted
    if elapsed < trending.cooldown:
        elapsed, amount = 0, max(weight - like.weight, 0.0)
        like.weight = max(like.weight, weight)
    else:
        like.counted, like.weight, amount = time, weight, weight
    if amount > 0:
        for scale in range(HALF_LIFE_COUNT):
            faded = like.heat[scale] * np.exp2(-elapsed / trending.half_lives[scale])
            like.heat[scale] = faded + amount
            _add(trending, item, scale, like.counted, amount)


@step
def take_back(trending: Trending, item: int, like: Any, likes_left: int) -> None:
    for scale in range(HALF_LIFE_COUNT):
        _demote(trending, item, scale)
        if likes_left:
            _add(trending, item, scale, like.counted, -float64(like.heat[scale]))
            _promote(trending, item, scale)
        else:
            trending.heat[item, scale] = 0.0
