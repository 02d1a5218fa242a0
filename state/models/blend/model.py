"""The blend as a model: it scores candidates, and learns its weights from sampled likes."""

import numpy as np

from antrail.state.arrays.jit import Array, float64, int64, step, subroutine
from antrail.state.arrays.ragged import ABSENT, index_of
from antrail.state.core.history import page_of
from antrail.state.core.settings import ModelSettings
from antrail.state.models.blend import co_occurrence, explanation
from antrail.state.models.blend.candidates import MOST_CANDIDATES, MOST_EXTRAS
from antrail.state.models.blend.co_occurrence import profile_of
from antrail.state.models.blend.sampling import takes
from antrail.state.models.blend.utilities import (
    BlendScratch,
    find_candidates,
    find_utilities,
    gather,
    new_blend_scratch,
    score_candidates,
    set_contexts,
)
from antrail.state.models.blend.weights import (
    Learned,
    by_name,
    choose_weights,
    learn_choice,
    new_learned,
    softmax,
    weights_for,
)
from antrail.state.scoring.model import Attribution, Model
from antrail.state.scoring.request import Request, at_present, bar_known, set_limits
from antrail.state.scoring.top_n import offer


@subroutine
def _score_for_user(state: Learned, scratch: BlendScratch, request: Request, user: int) -> None:
    """Offer the candidates, each with its chance of being the one that the user likes."""
    own, choice, items = profile_of(request, user), scratch.choice, scratch.candidates.items
    touched, given, count = gather(scratch, request, own), request.shared.given, 0
    for start in range(0, max(len(given), 1), MOST_CANDIDATES):
        count = find_candidates(scratch, request, own, touched, start)
        score_candidates(state, scratch, request, own, count, items[:0])
        for column in range(min(count, len(given))):
            request.shared.scores[start + column] = choice.utilities[column]
    co_occurrence.clear(scratch.surroundings, touched)
    if len(given):
        _offer_given(request, request.shared.scores[: len(given)])
        return
    softmax(choice, count)
    bar = 0.0
    for column in range(count):
        if choice.chances[column] >= bar:
            bar = offer(request.top, int64(items[column]), float64(choice.chances[column]))


@step
def _offer_given(request: Request, utilities: Array) -> None:
    """There may be more of these than a `Choice` has room for."""
    best, whole = -np.inf, 0.0
    for utility in utilities:
        best = max(best, utility)
    for utility in utilities:
        whole += np.exp(utility - best)
    for place, item in enumerate(request.shared.given):
        offer(request.top, int64(item), np.exp(utilities[place] - best) / whole)


@step
def _train(
    state: Learned,
    scratch: BlendScratch,
    earlier: Request,
    user: int,
    item: int,
    time: int,
    timed: bool,
) -> None:
    """Learn that `item` beat what was shown with it, under logged exposure, or the candidates."""
    history = earlier.tables.history
    if not takes(state.sampler, history, user, item, time, timed, earlier.parameters.repeats):
        return
    request = at_present(earlier)
    set_limits(request, True)
    own, shown = profile_of(request, user), page_of(history, user)
    touched, liked = gather(scratch, request, own), index_of(shown, item)
    when_shown, count = liked != ABSENT and request.parameters.logged, 0
    if not when_shown:
        bar_known(request, user, True)
        count, shown = find_candidates(scratch, request, own, touched, 0), shown[:0]
        bar_known(request, user, False)
        liked = index_of(scratch.candidates.items[:count], item)
    if liked != ABSENT:
        set_contexts(scratch.choice, request, user)
        choose_weights(state, scratch.choice, when_shown, 0.0)
        find_utilities(scratch, request, own, count, shown, when_shown)
        learn_choice(weights_for(state, when_shown), scratch.choice, count + len(shown), liked)
    co_occurrence.clear(scratch.surroundings, touched)


class Blend(Model):
    name = "blend"
    position = 1
    item_models = ("related",)
    is_personal = False
    resizable = tuple(
        f"{weights}.{part}"
        for weights in ("weights", "when_shown")
        for part in ("signals", "values", "covariance")
    )
    train = staticmethod(_train)
    score_for_user = staticmethod(_score_for_user)

    def new_state(self, settings: ModelSettings) -> Learned:
        return new_learned(settings.blend.sample_every)

    def restored(self, state: Learned) -> Learned:
        new = new_learned(state.sampler.sample_every)
        return state._replace(
            weights=by_name(state.weights, new.weights),
            when_shown=by_name(state.when_shown, new.when_shown),
        )

    def new_scratch(self, users: int, items: int) -> BlendScratch:
        return new_blend_scratch(users, items)

    def explain_for_user(
        self, request: Request, user: int, items: Array
    ) -> list[Attribution | None]:
        parts = (items[start:][:MOST_EXTRAS] for start in range(0, len(items), MOST_EXTRAS))
        return [reason for part in parts for reason in explanation.explain(request, user, part)]
