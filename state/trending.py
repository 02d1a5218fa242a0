"""Like counts that halve over time, at several half-lives.

A like adds 2^((time − landmark) / half-life), so that nothing has to be touched as time passes.
The first half-life is the `trending` model's; the blend reads all of them.
"""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.bundles import PerItem, Unsaved
from antrail.state.compiled import (
    Array,
    float64,
    step,
)
from antrail.state.settings import DAY, HOUR, TrendingSettings

_BLEND_HALF_LIVES = (1 * HOUR, 6 * HOUR, 5 * DAY, 30 * DAY, 365 * DAY)
HALF_LIFE_COUNT = 1 + len(_BLEND_HALF_LIVES)
# The landmark moves up before the added amounts come near float64's 2^1023.
_MOST_HALVINGS = 900


class Trending(NamedTuple):
    heat: PerItem
    landmarks: Array
    half_lives: Unsaved
    cooldown: int


def new_trending(settings: TrendingSettings) -> Trending:
    return Trending(
        heat=np.zeros((0, HALF_LIFE_COUNT)),
        landmarks=np.zeros(HALF_LIFE_COUNT, np.int64),
        half_lives=np.array([settings.half_life_hours * HOUR, *_BLEND_HALF_LIVES], np.float64),
        cooldown=int(settings.cooldown_hours * HOUR),
    )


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
        trending.landmarks[scale], halvings = time, 0.0
    trending.heat[item, scale] = max(trending.heat[item, scale] + amount * np.exp2(halvings), 0.0)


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
        if likes_left:
            _add(trending, item, scale, like.counted, -float64(like.heat[scale]))
        else:
            trending.heat[item, scale] = 0.0
