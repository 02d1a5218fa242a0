"""The blend's weights, and the online Newton step that learns them.

A candidate's utility is Σ weight[signal, context] × context × signal, and the chance that it is
the next like is the softmax of the utilities. The step keeps a covariance of the weights, so a few
hundred examples go as far as ten thousand would with a plain gradient.
"""

from typing import NamedTuple

import numpy as np

from antrail.state.bundles import Unsaved
from antrail.state.compiled import Array, float32, step
from antrail.state.desk import Desk
from antrail.state.signals import CONTEXTS, SIGNALS, Signal
from antrail.state.starting_weights import STARTING_WEIGHTS

# How far a log's own weights are expected to be from the starting ones.
_STARTING_SPREAD = 0.25
# Each step gives back this share of the starting variance, so that learning never stops.
_DRIFT = 1e-4
_WELL_TAUGHT = 4000
_SLOWEST = 10


class Weights(NamedTuple):
    values: Array
    covariance: Array
    # Likes since the last lesson from a user in session, and from one who has come back.
    waits: Array
    lessons: Array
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
def weigh(weights: Weights, desk: Desk, count: int) -> None:
    """Put the signals' weights for this user in `desk.weights` and fill `desk.utilities`."""
    utilities = desk.utilities[:count]
    utilities[:] = 0
    for signal in range(SIGNALS):
        weight = 0.0
        for context in range(CONTEXTS):
            weight += weights.values[signal * CONTEXTS + context] * desk.contexts[context]
        desk.weights[signal], values = weight, desk.features[signal]
        for column in range(count):
            utilities[column] += float32(weight) * values[column]


@step
def softmax(desk: Desk, start: int, stop: int) -> None:
    """Fill `desk.chances` for a choice among the candidates from `start` to `stop`."""
    highest, total = -np.inf, 0.0
    for column in range(start, stop):
        highest = max(highest, desk.utilities[column])
    for column in range(start, stop):
        desk.chances[column] = np.exp(float32(desk.utilities[column] - highest))
        total += desk.chances[column]
    for column in range(start, stop):
        desk.chances[column] /= total


@step
def learn_choice(weights: Weights, desk: Desk, start: int, stop: int, chosen: int) -> None:
    """Learn that the candidate `chosen` was liked from among those from `start` to `stop`."""
    weigh(weights, desk, stop)
    softmax(desk, start, stop)
    for signal in range(SIGNALS):
        surprise = float(desk.features[signal, chosen])
        for column in range(start, stop):
            surprise -= desk.chances[column] * desk.features[signal, column]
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
