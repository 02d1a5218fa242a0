"""Measures the cheap signals for all candidates, and each `Context` for the user."""

from antrail.state.arrays.simd_math import log
from antrail.state.arrays.jit import Array, float32, step
from antrail.state.scoring.request import LANES, Desk, Lane, Terms
from antrail.state.core.history import History
from antrail.state.models.blend.co_occurrence import RECENCY, sources_of
from antrail.state.core.settings import DAY, HOUR
from antrail.state.models.blend.signals.declaration import SESSION, Signal
from antrail.state.models.trending import HALF_LIFE_COUNT, MONTH, Trending, decay
from antrail.state.arrays.simd import WIDTH, element, load, magnitudes, row_of, store

_HABIT_SOURCES = 12
# What is added before a logarithm, so that "none" is not infinitely worse than "a little".
_FEW_LIKES = 0.5
_SMALL_SHARE = 0.01


@step
def per_like(amount: float, likes: int) -> float:
    return float32(1) + float32(30) * amount / float32(likes + 3)


@step
def _measure_contexts(history: History, desk: Desk, user: int, now: int) -> None:
    away = now - history.users[user].last_liked
    desk.contexts[0] = 1
    desk.contexts[1] = 1 / (1 + away / SESSION)
    desk.contexts[2] = 1 / (1 + away / (7 * DAY))
    desk.contexts[3] = 1 / (1 + history.liked.spans[user].size / 8)


@step
def _age(history: History, item: int, now: int) -> float:
    hours = float32(now - history.first_liked[item]) * float32(1 / HOUR)
    return float32(1) + (hours if history.likes[item] else float32(0))


@step
def _measure_items(history: History, trending: Trending, desk: Desk, now: int, count: int) -> None:
    features, totals = desk.features, history.totals[0]
    for scale in range(HALF_LIFE_COUNT):
        desk.fades[scale] = decay(trending, scale, now)
    overall = (totals.likes + 1) / (totals.likes + totals.passes + 1)
    for column in range(count):
        item = desk.candidates[column]
        for scale in range(HALF_LIFE_COUNT):
            features[scale, column] = trending.heat[item, scale] * desk.fades[scale] + _FEW_LIKES
        likes = history.likes[item]
        expected = (likes + history.passes[item]) * overall
        features[Signal.LIKES.value, column] = likes + _FEW_LIKES
        features[Signal.AGE.value, column] = _age(history, item, now)
        features[Signal.CLICK_RATE.value, column] = float32(likes + 3) / float32(expected + 3)


@step
def _measure_lanes(history: History, desk: Desk, count: int) -> None:
    features, scales = desk.features, row_of(desk.lane_scales, 0, LANES) * (1 / _SMALL_SHARE)
    for column in range(count):
        item = desk.candidates[column]
        shares = row_of(desk.lanes, item, LANES) * scales
        for lane in range(Lane.MENTIONS.value):
            features[Signal.AFTER_LATEST.value + lane, column] = float32(1) + element(shares, lane)
        features[Signal.MENTIONS.value, column] = float32(1) + desk.lanes[item, Lane.MENTIONS.value]
        near = element(shares, Lane.NEAR_HISTORY.value)
        features[Signal.NEAR_PER_LIKE.value, column] = per_like(near, history.likes[item])


@step
def _measure_own(desk: Desk, sources: Array, count: int) -> None:
    for back, item in enumerate(sources[::-1]):
        desk.recency[item] = RECENCY[back]
    for column in range(count):
        desk.features[Signal.OWN.value, column] = desk.recency[desk.candidates[column]]
    for item in sources:
        desk.recency[item] = 0


@step
def _measure_mismatches(
    history: History, trending: Trending, desk: Desk, sources: Array, now: int, count: int
) -> None:
    """How far an item's popularity, age and trend are from those of the user's recent items."""
    likes = age = trend = total = 0.0
    for back, item in enumerate(sources[-_HABIT_SOURCES:][::-1]):
        weight, heat = RECENCY[back], trending.heat[item, MONTH] * desk.fades[MONTH]
        likes += weight * log(float32(history.likes[item] + _FEW_LIKES))
        age += weight * log(_age(history, item, now))
        trend += weight * log(float32(heat + _FEW_LIKES))
        total += weight
    for signal, measured, habit in (
        (Signal.LIKES_MISMATCH.value, Signal.LIKES.value, likes / total),
        (Signal.AGE_MISMATCH.value, Signal.AGE.value, age / total),
        (Signal.TREND_MISMATCH.value, Signal.TREND_30_DAYS.value, trend / total),
    ):
        for start in range(0, count, WIDTH):
            gaps = load(desk.features[measured], start, WIDTH) - habit
            store(desk.features[signal], start, magnitudes(gaps))


@step
def measure(
    history: History, trending: Trending, terms: Terms, desk: Desk, user: int, count: int
) -> None:
    """Fill `desk.contexts`, and the cheap rows of `desk.features` for `count` candidates."""
    sources = sources_of(history, user)
    _measure_items(history, trending, desk, terms.now, count)
    _measure_lanes(history, desk, count)
    for signal in range(Signal.OWN.value):
        values = desk.features[signal]
        # Whole vectors are quicker, and the columns past the candidates are spare.
        for column in range(count + -count % WIDTH):
            values[column] = log(values[column])
    _measure_own(desk, sources, count)
    _measure_mismatches(history, trending, desk, sources, terms.now, count)
    _measure_contexts(history, desk, user, terms.now)
