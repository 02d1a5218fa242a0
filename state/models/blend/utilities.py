"""Scores a user's candidates in two rounds: the cheap signals for all, the costly for the best."""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, step, subroutine
from antrail.state.arrays.top_k import keep_largest
from antrail.state.models.blend import candidates, co_occurrence
from antrail.state.models.blend.candidates import MOST_CANDIDATES, Candidates, new_candidates
from antrail.state.models.blend.co_occurrence import Profile, Surroundings, new_surroundings
from antrail.state.models.blend.contexts import lasting_share, measure_contexts
from antrail.state.models.blend.novelty import Trials, add_novelty, affordable_novelty, new_trials
from antrail.state.models.blend.signal_registry import (
    CHEAP_COUNT,
    SIGNAL_COUNT,
    measure_cheap,
    measure_costly,
)
from antrail.state.models.blend.signals.declaration import Inputs
from antrail.state.models.blend.weights import (
    Choice,
    Learned,
    choose_weights,
    new_choice,
    softmax,
    weigh,
)
from antrail.state.scoring.request import AUTOMATIC, VISITOR, Request, likes_lists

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
    trials: Trials


def new_blend_scratch(users: int, items: int) -> BlendScratch:
    chosen = new_candidates(items)
    choice = new_choice(len(chosen.items))
    best = SecondRound(chosen.items.copy(), chosen.items.copy(), choice.values.copy())
    by_item = np.zeros(items, np.float32)
    trials = new_trials(len(choice.utilities))
    return BlendScratch(new_surroundings(users, items), chosen, choice, best, by_item, trials)


@step
def gather(scratch: BlendScratch, request: Request, own: Profile) -> int:
    """Returns the number of touched items, which the caller must clear."""
    history, around = request.tables.history, scratch.surroundings
    return co_occurrence.gather(history, around, own, request.parameters.now)


@step
def find_candidates(
    scratch: BlendScratch, request: Request, own: Profile, touched: int, start: int
) -> int:
    """If items are given to rank, they are the candidates: as many as fit, from `start` on."""
    chosen, given = scratch.candidates, request.shared.given[start : start + MOST_CANDIDATES]
    if not len(request.shared.given):
        return candidates.choose(chosen, request, scratch.surroundings, touched, own.sources)
    for column, item in enumerate(given):
        chosen.items[column] = item
    return len(given)


@step
def set_contexts(choice: Choice, request: Request, user: int) -> float:
    """Returns the share of lasting taste in this user's list."""
    likes = likes_lists(request, user).spans[user].size
    away = request.parameters.now - request.tables.history.users[user].last_liked
    away *= user != VISITOR and likes > 0
    measure_contexts(choice.contexts, away, likes)
    return lasting_share(away, likes)


@subroutine
def find_utilities(
    scratch: BlendScratch,
    request: Request,
    own: Profile,
    count: int,
    extras: Array,
    are_shown: bool,
) -> None:
    """For `count` candidates, and for the `extras` in the columns after them."""
    choice, best, items = scratch.choice, scratch.best, scratch.candidates.items
    for index, item in enumerate(extras):
        items[count + index] = item
    inputs = Inputs(request, own, scratch.surroundings, scratch.by_item, are_shown)
    measure_cheap((inputs, items[: count + len(extras)], choice.values))
    weigh(choice, count, CHEAP_COUNT)
    # With logged exposure LCF knows what the cheap signals cannot: what is liked when it is shown.
    are_all_measured = request.parameters.logged or len(request.shared.given) > 0
    kept = _keep_best(choice, best, count, count if are_all_measured else _BEST)
    measured = kept + len(extras)
    for index in range(len(extras)):
        best.columns[kept + index] = count + index
    for index in range(measured):
        best.items[index] = items[best.columns[index]]
    measure_costly((inputs, best.items[:measured], best.values))
    _fill_in_costly(choice, best, count, kept, measured)
    weigh(choice, count + len(extras), SIGNAL_COUNT)


@step
def score_candidates(
    state: Learned,
    scratch: BlendScratch,
    request: Request,
    own: Profile,
    count: int,
    extras: Array,
) -> None:
    """`find_utilities`, with the weights of a list."""
    parameters, choice = request.parameters, scratch.choice
    # What is liked when it is shown is a matter of lasting taste already.
    lasting = set_contexts(choice, request, own.user) * (not parameters.logged)
    choose_weights(state, choice, parameters.logged, lasting)
    find_utilities(scratch, request, own, count, extras, False)
    novelty = max(parameters.novelty, 0.0)
    # Someone with no likes has no taste to bring out, and lasting taste is varied as it is.
    if parameters.novelty == AUTOMATIC and len(own.sources):
        novelty = affordable_novelty(choice, scratch.trials, count, parameters.length) * (
            1 - lasting
        )
    add_novelty(choice, count, novelty)


@step
def _keep_best(choice: Choice, best: SecondRound, count: int, most: int) -> int:
    softmax(choice, count)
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
