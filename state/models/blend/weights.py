"""The blend's weights, and the online Newton step that learns them.

A candidate's utility is Σ weight[signal, context] × context × signal, and the chance that it is
the next like is the softmax of the utilities. The step keeps a covariance of the weights, so a few
hundred examples go as far as ten thousand would with a plain gradient.
"""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.simd_math import exp
from antrail.state.arrays.array_tree import Unsaved
from antrail.state.arrays.jit import Array, float32, step
from antrail.state.scoring.request import Desk
from antrail.state.models.blend.signals.declaration import CONTEXTS, SIGNALS, Signal
from antrail.state.starting_weights import STARTING_WEIGHTS
from antrail.state.arrays.simd import WIDTH, filled, larger, load, store, total

# How far a log's own weights are expected to be from the starting ones.
_STARTING_SPREAD = 0.3
# Each step gives back this share of the starting variance, so that learning never stops.
_DRIFT = 1e-4
_WELL_TAUGHT = 4000
_SLOWEST = 10
_RECENT_TEACHERS = 16
# Odds are squared this often, so the lowest are e^−64 of the best.
_SQUARINGS = 6


class Weights(NamedTuple):
    values: Array
    covariance: Array
    # Likes since the last lesson from a user in session, and from one who has come back.
    waits: Array
    lessons: Array
    # The numbers of the accounts that gave the last lessons.
    teachers: Array
    starting_variance: Unsaved
    gradient: Unsaved
    direction: Unsaved
    sample_every: int


def new_weights(sample_every: int) -> Weights:
    variance = np.full(SIGNALS * CONTEXTS, _STARTING_SPREAD**2)
    return Weights(
        values=np.ravel([STARTING_WEIGHTS[signal] for signal in Signal]),
        covariance=np.diag(variance),
        waits=np.zeros(2, np.int64),
        lessons=np.zeros(1, np.int64),
        teachers=np.zeros(_RECENT_TEACHERS, np.int64),
        starting_variance=variance,
        gradient=np.zeros(SIGNALS * CONTEXTS),
        direction=np.zeros(SIGNALS * CONTEXTS),
        sample_every=sample_every,
    )


@step
def spacing(weights: Weights) -> int:
    """Likes from one lesson to the next. Weights that have had many lessons need fewer."""
    return int(weights.sample_every * min(1 + weights.lessons[0] // _WELL_TAUGHT, _SLOWEST))


@step
def weigh(weights: Weights, desk: Desk, count: int, signals: int) -> None:
    """Fill `desk.weights` for this user and `desk.utilities`, from the first few signals."""
    for signal in range(signals):
        weight = 0.0
        for context in range(CONTEXTS):
            weight += weights.values[signal * CONTEXTS + context] * desk.contexts[context]
        desk.weights[signal] = weight
    for start in range(0, count, WIDTH):
        utilities = filled(float32(0), WIDTH)
        for signal in range(signals):
            utilities += load(desk.features[signal], start, WIDTH) * desk.weights[signal]
        store(desk.utilities, start, utilities)


@step
def softmax(desk: Desk, first: int, stop: int) -> None:
    """Fill `desk.chances` for a choice among the candidates from `first` to `stop`."""
    utilities, chances = desk.utilities[first:stop], desk.chances[first:stop]
    best, sums = float32(-np.inf), filled(float32(0), WIDTH)
    for utility in utilities:
        best = max(best, utility)
    for start in range(0, len(chances), WIDTH):
        odds = exp(larger((load(utilities, start, WIDTH) - best) * (1 / 2**_SQUARINGS), -1))
        for _ in range(_SQUARINGS):
            odds = odds * odds
        store(chances, start, odds)
        sums += load(chances, start, WIDTH)
    whole = total(sums)
    for column in range(len(chances)):
        chances[column] /= whole


@step
def learn_choice(weights: Weights, desk: Desk, first: int, stop: int, chosen: int) -> None:
    """Learn that the candidate `chosen` was liked from among those from `first` to `stop`."""
    softmax(desk, first, stop)
    for signal in range(SIGNALS):
        values, chances = desk.features[signal][first:stop], desk.chances[first:stop]
        expected = filled(float32(0), WIDTH)
        for start in range(0, len(values), WIDTH):
            expected += load(values, start, WIDTH) * load(chances, start, WIDTH)
        surprise = desk.features[signal, chosen] - total(expected)
        for context in range(CONTEXTS):
            weights.gradient[signal * CONTEXTS + context] = surprise * desk.contexts[context]
    _newton_step(weights)


@step
def _newton_step(weights: Weights) -> None:
    covariance, gradient, direction = weights.covariance, weights.gradient, weights.direction
    direction[:] = 0
    for row in range(len(gradient)):
        for column in range(len(gradient)):
            direction[column] += covariance[row, column] * gradient[row]
    damping = 1.0
    for row in range(len(gradient)):
        damping += gradient[row] * direction[row]
    share = 1 / damping
    for row in range(len(gradient)):
        weights.values[row] += direction[row] * share
        for column in range(len(gradient)):
            covariance[row, column] -= direction[row] * direction[column] * share
        covariance[row, row] += _DRIFT * max(
            weights.starting_variance[row] - covariance[row, row], 0
        )
