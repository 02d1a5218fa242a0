"""The blend's weights, and the online Newton step that learns them.

A candidate's utility is Σ weight[signal, context] × context × signal, and the chance that it is
the next like is the softmax of the utilities. The step keeps a covariance of the weights, so a few
hundred examples go as far as ten thousand would with a plain gradient.
"""

from typing import NamedTuple

import numpy as np

from antrail.eventlog.common.errors import AntrailError
from antrail.state.arrays.array_tree import Unsaved
from antrail.state.arrays.jit import Array, float32, step, subroutine
from antrail.state.arrays.simd import WIDTH, aligned_zeros, filled, load, store, total
from antrail.state.arrays.simd_math import odds_of
from antrail.state.models.blend.contexts import CONTEXTS, OF_A_STRANGER
from antrail.state.models.blend.sampling import Sampler, new_sampler
from antrail.state.models.blend.signal_registry import SIGNAL_COUNT, SIGNALS

# How far a log's own weights are expected to be from the starting ones.
_STARTING_VARIANCE = 0.17**2
# Each step gives back this share of the starting variance, so that learning never stops.
_DRIFT = 1e-4


class Weights(NamedTuple):
    """`signals` has the signals' names, a line each. `values` has each one's weights in turn."""

    signals: Array
    values: Array
    covariance: Array
    starting_variance: Unsaved
    gradient: Unsaved
    direction: Unsaved


class Learned(NamedTuple):
    """`weights` predict the next like, and `when_shown` which of the items shown are liked."""

    weights: Weights
    when_shown: Weights
    lasting: Unsaved
    sampler: Sampler


class Choice(NamedTuple):
    """A column for each candidate, with a row of `values` for each signal."""

    values: Array
    utilities: Array
    chances: Array
    # The user's contexts, and the weight that each signal has in them.
    contexts: Array
    weights: Array
    # What each signal would weigh for someone with no likes.
    strangers_weights: Array


def new_learned(sample_every: int) -> Learned:
    when_shown = np.outer([signal.when_shown for signal in SIGNALS], np.eye(CONTEXTS)[0])
    return Learned(
        weights=_new_weights(np.array([signal.starting_weights for signal in SIGNALS])),
        when_shown=_new_weights(when_shown),
        lasting=np.array([signal.lasting for signal in SIGNALS]),
        sampler=new_sampler(sample_every),
    )


def _new_weights(starting: Array) -> Weights:
    count, names = SIGNAL_COUNT * CONTEXTS, "\n".join(signal.name for signal in SIGNALS)
    return Weights(
        signals=np.frombuffer(names.encode(), np.uint8).copy(),
        values=starting.ravel(),
        covariance=np.eye(count) * _STARTING_VARIANCE,
        starting_variance=np.full(count, _STARTING_VARIANCE),
        gradient=np.zeros(count),
        direction=np.zeros(count),
    )


def by_name(saved: Weights, weights: Weights) -> Weights:
    """The new `weights`, with what has been learned of each signal that is among the `saved`."""
    names = saved.signals.tobytes().decode().splitlines()
    size = len(names) * CONTEXTS
    if (saved.values.shape, saved.covariance.shape) != ((size,), (size, size)):
        raise AntrailError("The checkpoint is damaged: the blend's weights do not fit their names.")
    known = [(row, names.index(s.name)) for row, s in enumerate(SIGNALS) if s.name in names]
    rows = np.array(known, np.int64).reshape(-1, 2).T
    new, old = ((side[:, None] * CONTEXTS + np.arange(CONTEXTS)).ravel() for side in rows)
    weights.values[new] = saved.values[old]
    weights.covariance[np.ix_(new, new)] = saved.covariance[np.ix_(old, old)]
    return weights


def new_choice(columns: int) -> Choice:
    columns += -columns % WIDTH
    return Choice(
        values=aligned_zeros((SIGNAL_COUNT, columns), np.float32),
        utilities=np.zeros(columns, np.float32),
        chances=np.zeros(columns, np.float32),
        contexts=np.zeros(CONTEXTS),
        weights=np.zeros(SIGNAL_COUNT, np.float32),
        strangers_weights=np.zeros(SIGNAL_COUNT, np.float32),
    )


@step
def weights_for(state: Learned, when_shown: bool) -> Weights:
    return state.when_shown if when_shown else state.weights


@step
def choose_weights(state: Learned, choice: Choice, when_shown: bool, lasting: float) -> None:
    """Set each signal's weight in the choice's contexts, with this share of lasting taste."""
    values = weights_for(state, when_shown).values
    for signal in range(SIGNAL_COUNT):
        own = strangers = 0.0
        for context in range(CONTEXTS):
            own += values[signal * CONTEXTS + context] * choice.contexts[context]
            strangers += values[signal * CONTEXTS + context] * OF_A_STRANGER[context]
        choice.weights[signal] = own + (state.lasting[signal] - own) * lasting
        choice.strangers_weights[signal] = strangers + (state.lasting[signal] - strangers) * lasting


@subroutine
def weigh(choice: Choice, count: int, signals: int) -> None:
    """Find the utilities of `count` candidates from the first few signals."""
    for start in range(0, count, WIDTH):
        utilities = filled(float32(0), WIDTH)
        for signal in range(signals):
            utilities += load(choice.values[signal], start, WIDTH) * choice.weights[signal]
        store(choice.utilities, start, utilities)


@subroutine
def softmax(choice: Choice, count: int) -> None:
    """chance = e^utility ÷ Σ e^utility, among the first `count` candidates"""
    utilities, chances = choice.utilities[:count], choice.chances[:count]
    best, sums = float32(-np.inf), filled(float32(0), WIDTH)
    for utility in utilities:
        best = max(best, utility)
    for start in range(0, len(chances), WIDTH):
        store(chances, start, odds_of(load(utilities, start, WIDTH) - best))
        sums += load(chances, start, WIDTH)
    whole = total(sums)
    for column in range(len(chances)):
        chances[column] /= whole


@subroutine
def learn_choice(weights: Weights, choice: Choice, count: int, liked: int) -> None:
    """Learn that the candidate `liked` was chosen from among the first `count`.

    g[signal, context] = (its value − Σ chance × value) × context
    """
    softmax(choice, count)
    for signal in range(SIGNAL_COUNT):
        values, chances = choice.values[signal][:count], choice.chances[:count]
        expected = filled(float32(0), WIDTH)
        for start in range(0, len(values), WIDTH):
            expected += load(values, start, WIDTH) * load(chances, start, WIDTH)
        surprise = choice.values[signal, liked] - total(expected)
        for context in range(CONTEXTS):
            weights.gradient[signal * CONTEXTS + context] = surprise * choice.contexts[context]
    _newton_step(weights)


@step
def _newton_step(weights: Weights) -> None:
    """With d = C g: weights += d ÷ (1 + g·d), and C −= d dᵀ ÷ (1 + g·d)"""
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
        lost = weights.starting_variance[row] - covariance[row, row]
        covariance[row, row] += _DRIFT * max(lost, 0)
