"""Whether an item is both old and no longer liked, by the standards of its stream."""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.jit import float32, step
from antrail.state.arrays.keylog import NEVER
from antrail.state.core.freshness import age_of, in_hours, usual_hours
from antrail.state.core.settings import HOUR
from antrail.state.models.trending.model import HALF_LIFE_COUNT, decay

# From this `staleness` on, item lists leave an item out.
STALE = 3
# An item's life is this many times the usual age of what is liked.
_LIFE = 10
# The pace of likes is taken over so many usual ages at least, so that it takes several likes to
# bring an old item back.
_PACE_SPAN = 4
_TINY_HEAT = 1e-9


class Ageing(NamedTuple):
    """What is the same for all items. At the half-life `scale`, an item's likes come `span` ÷ its
    heat apart."""

    usual_hours: float
    scale: int
    span: float


@step
def ageing_of(tables: Any) -> Ageing:
    trends, usual, scale = tables.models.trending, usual_hours(tables.freshness), 1
    while scale < HALF_LIFE_COUNT - 1 and trends.half_lives[scale] < _PACE_SPAN * usual * HOUR:
        scale += 1
    mean_life = trends.half_lives[scale] / np.log(2)
    return Ageing(usual, scale, mean_life / decay(trends, scale, tables.dating.clock[0].now))


@step
def staleness(tables: Any, item: int, ageing: Ageing) -> float:
    """min(age ÷ 10, max(idle time, time between likes)) ÷ the usual age. Stale begins at 1.

    The idle time runs from the like before its newest, which one account cannot renew.
    """
    span, newest = age_of(tables, item) // _LIFE, tables.dating.newest[item]
    if newest.account != 0 and newest.before != NEVER:
        idle = tables.dating.clock[0].now - newest.before
        between = ageing.span / (tables.models.trending.heat[item, ageing.scale] + _TINY_HEAT)
        span = min(span, max(idle, between))
    return in_hours(span) / float32(ageing.usual_hours)
