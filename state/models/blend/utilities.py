"""Scores a user's candidates in two rounds: the cheap signals for all, the costly for the best."""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, step
from antrail.state.arrays.top_k import keep_largest
from antrail.state.models.blend import candidates, co_occurrence
from antrail.state.models.blend.candidates import Candidates, new_candidates
from antrail.state.models.blend.co_occurrence import Profile, Surroundings, new_surroundings
from antrail.state.models.blend.contexts import measure_contexts
from antrail.state.models.blend.signal_registry import (
    CHEAP_COUNT,
    SIGNAL_COUNT,
    measure_cheap,
    measure_costly,
)
from antrail.state.models.blend.signals.declaration import Inputs
from antrail.state.models.blend.weights import Choice, Weights, new_choice, softmax, weigh
from antrail.state.scoring.request import VISITOR, Request, likes_lists

_BEST = 64
# The other candidates get this share of the best ones' mean of each costly signal.
_ESTIMATED_SHARE = 0.75


class SecondRound(NamedTuple):
    """The best candidates' columns in the choice, their items, and their signals."""

    columns: Array
    items: Array
    values: Array


class BlendScratch(NamedTuple):
    surroundings: Surroundings
    candidates: Candidates
    choice: Choice
    best: SecondRound
    by_item: Array


def new_blend_scratch(users: int, items: int) -> BlendScratch:
    chosen = new_candidates(items)
    choice = new_choice(len(chosen.items))
    best = SecondRound(chosen.items.copy(), chosen.items.copy(), choice.values.copy())
    by_item = np.zeros(items, np.float32)
    return BlendScratch(new_surroundings(users, items), chosen, choice, best, by_item)


@step
def find_candidates(scratch: BlendScratch, request: Request, own: Profile) -> tuple[int, int]:
    """Returns the numbers of candidates and of touched items, which the caller must clear."""
    tables, around, parameters = request.tables, scratch.surroundings, request.parameters
    touched = co_occurrence.gather(tables.history, around, own, parameters.now)
    count = candidates.choose(
        scratch.candidates,
        request.top.item_filter,
        around,
        touched,
        own.sources,
        tables.models.trending,
        parameters.items,
    )
    return count, touched


@step
def find_utilities(
    weights: Weights,
    scratch: BlendScratch,
    request: Request,
    own: Profile,
    count: int,
    extras: Array,
) -> None:
    """For `count` candidates, and for the `extras` in the columns after them."""
    choice, best, items = scratch.choice, scratch.best, scratch.candidates.items
    for index, item in enumerate(extras):
        items[count + index] = item
    last_liked = request.tables.history.users[own.user].last_liked
    away = 0 if own.user == VISITOR else request.parameters.now - last_liked
    measure_contexts(choice.contexts, away, likes_lists(request, own.user).spans[own.user].size)
    inputs = Inputs(request, own, scratch.surroundings, scratch.by_item)
    measure_cheap((inputs, items[: count + len(extras)], choice.values))
    weigh(weights, choice, count, CHEAP_COUNT)
    # With logged exposure LCF knows what the cheap signals cannot: what is liked when it is shown.
    kept = _keep_best(choice, best, count, count if request.parameters.logged else _BEST)
    measured = kept + len(extras)
    for index in range(len(extras)):
        best.columns[kept + index] = count + index
    for index in range(measured):
        best.items[index] = items[best.columns[index]]
    measure_costly((inputs, best.items[:measured], best.values))
    _fill_in_costly(choice, best, count, kept, measured)
    weigh(weights, choice, count + len(extras), SIGNAL_COUNT)


@step
def _keep_best(choice: Choice, best: SecondRound, count: int, most: int) -> int:
    softmax(choice, 0, count)
    for column in range(count):
        best.columns[column] = column
    return keep_largest(best.columns[:count], choice.chances[:count], 0.0, most)


@step
def _fill_in_costly(
    choice: Choice, best: SecondRound, count: int, kept: int, measured: int
) -> None:
    for signal in range(CHEAP_COUNT, SIGNAL_COUNT):
        values, total = choice.values[signal], 0.0
        for index in range(kept):
            total += best.values[signal, index]
        values[:count] = _ESTIMATED_SHARE * total / max(kept, 1)
        for index in range(measured):
            values[best.columns[index]] = best.values[signal, index]
