"""Measures each `Signal` for the candidates, and each `Context` for the user."""

import numpy as np

from antrail.state import acf, lcf
from antrail.state.compiled import Array, float32, int64, step
from antrail.state.desk import Desk, Lane, Terms
from antrail.state.history import History
from antrail.state.neighbours import RECENCY, SOURCES
from antrail.state.pair_store import surely_stored_from
from antrail.state.pheromones import Colony
from antrail.state.ragged import details_of, keys_of
from antrail.state.settings import DAY, HOUR
from antrail.state.signals import SESSION, Signal
from antrail.state.trending import HALF_LIFE_COUNT, MONTH, Trending, decay

_LCF_SOURCES = 8
_LCF_SAMPLE = 16
_HABIT_SOURCES = 12
# What is added before a logarithm, so that "none" is not infinitely worse than "a little".
_FEW_LIKES = 0.5
_SMALL_SHARE = 0.002
_SMALL_RATE = 0.003
_SMALL_COSINE = 0.02


@step
def _log(value: float) -> float:
    """ln to 1e-5, vectorised and the same on every machine."""
    bits = np.float32(value).view(np.int32)
    exponent = float32(np.int32((bits >> np.int32(23)) - np.int32(127)))
    mantissa = np.int32(bits & np.int32(0x7FFFFF) | np.int32(0x3F800000)).view(np.float32)
    ratio = float32((mantissa - float32(1)) / (mantissa + float32(1)))
    square = ratio * ratio
    series = float32(2 / 3) + square * (float32(2 / 5) + square * float32(2 / 7))
    return exponent * float32(0.69314718) + ratio * (float32(2) + square * series)


@step
def measure_contexts(history: History, desk: Desk, user: int, now: int) -> None:
    likes = details_of(history.liked, user)
    away = now - likes[-1].time
    desk.contexts[0] = 1
    desk.contexts[1] = 1 / (1 + away / SESSION)
    desk.contexts[2] = 1 / (1 + away / (7 * DAY))
    desk.contexts[3] = 1 / (1 + len(likes) / 8)


@step
def _age(history: History, item: int, now: int) -> float:
    return float(1 + (now - history.first_liked[item]) / HOUR) if history.likes[item] else 1.0


@step
def _measure_items(
    history: History, trending: Trending, terms: Terms, desk: Desk, items: Array
) -> None:
    features, totals = desk.features, history.totals[0]
    for scale in range(HALF_LIFE_COUNT):
        fade = decay(trending, scale, terms.now)
        for column, item in enumerate(items):
            features[scale, column] = trending.heat[item, scale] * fade + _FEW_LIKES
    overall = (totals.likes + 1) / (totals.likes + totals.passes + 1)
    for column, item in enumerate(items):
        likes = history.likes[item]
        expected = (likes + history.passes[item]) * overall
        features[Signal.LIKES.value, column] = likes + _FEW_LIKES
        features[Signal.AGE.value, column] = _age(history, item, terms.now)
        features[Signal.CLICK_RATE.value, column] = (likes + 3) / (expected + 3)


@step
def _measure_lanes(history: History, desk: Desk, items: Array) -> None:
    features = desk.features
    for lane in range(Lane.OWN.value):
        scale = float32(1 / (_SMALL_SHARE * (desk.lane_totals[lane] + 1e-9)))
        for column, item in enumerate(items):
            features[Signal.AFTER_LATEST.value + lane, column] = 1 + desk.lanes[item, lane] * scale
    for column, item in enumerate(items):
        near = features[Signal.NEAR_HISTORY.value, column] - 1
        features[Signal.NEAR_PER_LIKE.value, column] = 1 + 30 * near / (history.likes[item] + 3)
        features[Signal.OWN.value, column] = desk.lanes[item, Lane.OWN.value]


@step
def _measure_lcf(history: History, terms: Terms, desk: Desk, user: int, items: Array) -> None:
    """(CTR + mean r) ÷ CTR over the user's newest items that are popular enough to be stored."""
    lifts, floor, sources = (
        desk.features[Signal.LCF_LIFT.value],
        max(surely_stored_from(history), _LCF_SAMPLE),
        0,
    )
    lifts[:] = 0
    for source in keys_of(history.liked, user)[-SOURCES:][::-1]:
        if history.likes[source] >= floor and sources < _LCF_SOURCES:
            lcf.add_correlations_of(history, terms, desk, int64(source), items, lifts)
            sources += 1
    for column, item in enumerate(items):
        rate = lcf.click_rate(history, terms, item) + _SMALL_RATE
        lifts[column] = 1 + lifts[column] / (max(sources, 1) * rate)


@step
def _measure_acf(history: History, colony: Colony, desk: Desk, user: int, items: Array) -> None:
    acf.spread(colony.users, user, desk.by_type)
    for column, item in enumerate(items):
        cosine = acf.cosine(desk.by_type, colony.items, int64(item)) / _SMALL_COSINE
        desk.features[Signal.ACF_COSINE.value, column] = 1 + cosine
        desk.features[Signal.ACF_PER_LIKE.value, column] = 1 + 30 * cosine / (
            history.likes[item] + 3
        )
    acf.wipe(colony.users, user, desk.by_type)


@step
def _measure_mismatches(
    history: History, trending: Trending, desk: Desk, user: int, now: int, count: int
) -> None:
    """How far an item's popularity, age and trend are from those of the user's recent items."""
    likes = age = trend = total = 0.0
    fade = decay(trending, MONTH, now)
    for back, item in enumerate(keys_of(history.liked, user)[-_HABIT_SOURCES:][::-1]):
        weight = RECENCY**back
        likes += weight * _log(float32(history.likes[item] + _FEW_LIKES))
        age += weight * _log(float32(_age(history, item, now)))
        trend += weight * _log(float32(trending.heat[item, MONTH] * fade + _FEW_LIKES))
        total += weight
    for signal, measured, habit in (
        (Signal.LIKES_MISMATCH.value, Signal.LIKES.value, likes),
        (Signal.AGE_MISMATCH.value, Signal.AGE.value, age),
        (Signal.TREND_MISMATCH.value, Signal.TREND_30_DAYS.value, trend),
    ):
        for column in range(count):
            desk.features[signal, column] = abs(desk.features[measured, column] - habit / total)


@step
def measure(
    history: History,
    trending: Trending,
    colony: Colony,
    terms: Terms,
    desk: Desk,
    user: int,
    count: int,
) -> None:
    """Fill `desk.features` and `desk.contexts` for the first `count` candidates."""
    items = desk.candidates[:count]
    _measure_items(history, trending, terms, desk, items)
    _measure_lanes(history, desk, items)
    _measure_lcf(history, terms, desk, user, items)
    _measure_acf(history, colony, desk, user, items)
    for signal in range(Signal.OWN.value):
        values = desk.features[signal]
        for column in range(count):
            values[column] = _log(values[column])
    _measure_mismatches(history, trending, desk, user, terms.now, count)
    measure_contexts(history, desk, user, terms.now)
