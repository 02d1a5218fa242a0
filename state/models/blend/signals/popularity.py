"""How much an item is liked, lately and in all, whoever the user is."""

from antrail.state.arrays.jit import Array, float32, subroutine
from antrail.state.core.freshness import age_of, in_hours
from antrail.state.models.blend.signals.declaration import Inputs, Signals, take_logarithms
from antrail.state.models.trending.model import HALF_LIFE_COUNT, decay
from antrail.state.models.trending.staleness import ageing_of, staleness

SIGNALS = Signals(position=1)
# ln(decayed likes + ½), at each of trending's half-lives.
_TRENDS = (
    SIGNALS.declare("trend", "trend", (0.24, -0.10, -0.07, 0.09), 0.00, 0.00),
    SIGNALS.declare("trend_1_hour", "trend", (0.33, -0.19, 0.10, 0.12), 0.00, 0.00),
    SIGNALS.declare("trend_6_hours", "trend", (0.12, -0.10, -0.05, 0.10), 0.00, 0.00),
    SIGNALS.declare("trend_5_days", "trend", (0.21, -0.06, -0.09, 0.07), 0.00, 0.00),
    SIGNALS.declare("trend_30_days", "trend", (0.00, 0.02, -0.12, -0.02), 0.00, 0.00),
    SIGNALS.declare("trend_1_year", "trend", (0.00, 0.05, -0.06, -0.03), 0.00, 0.00),
)
# ln(likes + ½)
_LIKES = SIGNALS.declare("likes", "trend", (0.17, 0.05, -0.01, 0.05), 0.00, 0.75)
# ln(1 + hours since it was published, or else first liked)
_AGE = SIGNALS.declare("age", "trend", (-0.17, 0.06, -0.23, -0.01), 0.00, 0.00)
# ln(1 + staleness⁴)
_STALE = SIGNALS.declare("stale", "trend", (-0.10, 0.11, -0.02, 0.04), -1.00, -1.00)
# ln((likes + 3) ÷ (the likes that its exposures would get at the overall rate + 3))
_CLICK_RATE = SIGNALS.declare("click_rate", "click_rate", (0.00, 0.00, 0.00, 0.00), 1.51, 0.00)

# What is added before a logarithm, so that "none" is not infinitely worse than "a little".
FEW_LIKES = 0.5
_CLICK_PRIOR = 3


@subroutine
def measure(inputs: Inputs, items: Array, rows: Array) -> None:
    tables, now = inputs.request.tables, inputs.request.parameters.now
    history, trends, totals = tables.history, tables.models.trending, tables.history.totals[0]
    for scale in range(HALF_LIFE_COUNT):
        fade, values = decay(trends, scale, now), rows[_TRENDS[scale]]
        for column, item in enumerate(items):
            values[column] = trends.heat[item, scale] * fade + FEW_LIKES
    overall = (totals.likes + 1) / (totals.likes + totals.passes + 1)
    ageing = ageing_of(tables)
    for column, item in enumerate(items):
        likes = history.likes[item]
        expected = (likes + history.passes[item]) * overall
        rows[_LIKES, column] = likes + FEW_LIKES
        rows[_AGE, column] = in_hours(age_of(tables, item))
        rows[_STALE, column] = float32(1) + staleness(tables, item, ageing) ** 4
        rows[_CLICK_RATE, column] = float32(likes + _CLICK_PRIOR) / float32(expected + _CLICK_PRIOR)
    take_logarithms(rows, len(items))
