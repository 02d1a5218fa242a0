"""How well an item fits what the user has liked lately."""

from antrail.state.arrays.jit import Array, float32, step, subroutine
from antrail.state.arrays.simd_math import log
from antrail.state.core.freshness import age_of, in_hours
from antrail.state.models.blend.co_occurrence import RECENCY
from antrail.state.models.blend.signals.declaration import Inputs, Signals, take_logarithms
from antrail.state.models.blend.signals.popularity import FEW_LIKES
from antrail.state.models.trending.model import MONTH, decay

SIGNALS = Signals(position=3)
# |s(item) − the mean of s over the user's recent items|, for s = likes, age and trend_30_days.
_LIKES = SIGNALS.declare("likes_mismatch", "habits", (0.01, -0.15, 0.00, 0.04), 0.00, 0.11)
_AGE = SIGNALS.declare("age_mismatch", "habits", (0.07, -0.20, 0.08, 0.06), 0.00, -0.26)
_TREND = SIGNALS.declare("trend_mismatch", "habits", (-0.02, 0.01, 0.05, -0.04), 0.00, -0.17)

_RECENT_ITEMS = 12


@step
def _distance_from(habit: float, values: Array, count: int) -> None:
    for column in range(count):
        values[column] = abs(values[column] - float32(habit))


@subroutine
def measure(inputs: Inputs, items: Array, rows: Array) -> None:
    tables, now = inputs.request.tables, inputs.request.parameters.now
    history, heat = tables.history, tables.models.trending.heat
    sources, fade = inputs.profile.sources, decay(tables.models.trending, MONTH, now)
    if not len(sources):
        rows[:, : len(items)] = 0
        return
    for column, item in enumerate(items):
        rows[_LIKES, column] = history.likes[item] + FEW_LIKES
        rows[_AGE, column] = in_hours(age_of(tables, item))
        rows[_TREND, column] = heat[item, MONTH] * fade + FEW_LIKES
    take_logarithms(rows, len(items))
    likes = age = trend = total = 0.0
    for back, item in enumerate(sources[-_RECENT_ITEMS:][::-1]):
        likes += RECENCY[back] * log(float32(history.likes[item] + FEW_LIKES))
        age += RECENCY[back] * log(in_hours(age_of(tables, item)))
        trend += RECENCY[back] * log(float32(heat[item, MONTH] * fade + FEW_LIKES))
        total += RECENCY[back]
    _distance_from(likes / total, rows[_LIKES], len(items))
    _distance_from(age / total, rows[_AGE], len(items))
    _distance_from(trend / total, rows[_TREND], len(items))
