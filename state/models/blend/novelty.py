"""Trades hits for variety, by dividing an item's chance by its chance for a stranger, raised to the
power of the novelty."""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, float32, step, subroutine
from antrail.state.arrays.simd import WIDTH, filled, load, store
from antrail.state.arrays.top_k import keep_largest
from antrail.state.models.blend.signal_registry import SIGNAL_COUNT, SIGNALS
from antrail.state.models.blend.weights import Choice, softmax, weigh

# The signals that a stranger has. With novelty, likes also count against an item, and so does being
# stale, since the trends no longer keep such items out.
_IS_SHARED = np.array([signal.group in ("trend", "click_rate") for signal in SIGNALS], np.float32)
_AGAINST = np.array([{"likes": 0.3, "stale": 1}.get(s.name, 0) for s in SIGNALS], np.float32)
# The share of a list's expected hits that automatic novelty may give up. Real hits fall by up to
# half as much again.
_MOST_LOST = 0.02
_HALVINGS = 4


class Trials(NamedTuple):
    """By candidate: the part of its utility that a novelty of 1 takes away, and scratch space."""

    shared: Array
    utilities: Array
    columns: Array


def new_trials(columns: int) -> Trials:
    shared, utilities = np.zeros((2, columns), np.float32)
    return Trials(shared, utilities, np.zeros(columns, np.uint32))


@step
def add_novelty(choice: Choice, count: int, novelty: float) -> None:
    """Change the choice's weights, and its `count` utilities to match."""
    if novelty:
        for signal in range(SIGNAL_COUNT):
            choice.weights[signal] -= float32(novelty) * _shared_weight(choice, signal)
        weigh(choice, count, SIGNAL_COUNT)


@step
def _shared_weight(choice: Choice, signal: int) -> float:
    return float32(choice.strangers_weights[signal] * _IS_SHARED[signal] + _AGAINST[signal])


@subroutine
def affordable_novelty(choice: Choice, trials: Trials, count: int, length: int) -> float:
    """The most novelty at which the first `length` items keep nearly all their expected hits.

    The blend's chances are learned from the stream, so this costs about the same on any.
    """
    if count <= length:
        return 0.0
    for start in range(0, count, WIDTH):
        shared = filled(float32(0), WIDTH)
        for signal in range(SIGNAL_COUNT):
            if _IS_SHARED[signal]:
                shared += load(choice.values[signal], start, WIDTH) * _shared_weight(choice, signal)
        store(trials.shared, start, shared)
    softmax(choice, count)
    enough = _expected_hits(choice, trials, count, length, 0.0) * (1 - _MOST_LOST)
    novelty, stride = 0.0, 0.5
    for _ in range(_HALVINGS):
        if _expected_hits(choice, trials, count, length, novelty + stride) >= enough:
            novelty += stride
        stride /= 2
    return novelty


@subroutine
def _expected_hits(
    choice: Choice, trials: Trials, count: int, length: int, novelty: float
) -> float:
    """Σ chance, over the `length` items that would lead at this novelty"""
    lowest = float32(np.inf)
    for column in range(count):
        trials.columns[column] = column
        trials.utilities[column] = (
            choice.utilities[column] - float32(novelty) * trials.shared[column]
        )
        lowest = min(lowest, trials.utilities[column])
    # `keep_largest` goes by magnitudes.
    for column in range(count):
        trials.utilities[column] += float32(1) - lowest
    hits = 0.0
    for place in range(keep_largest(trials.columns[:count], trials.utilities[:count], 0.0, length)):
        hits += choice.chances[trials.columns[place]]
    return hits
