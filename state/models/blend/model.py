"""The blend as a model: it scores candidates, and learns its weights from sampled likes."""

from typing import NamedTuple

from antrail.state.arrays.jit import Array, float64, int64, step
from antrail.state.arrays.ragged import ABSENT, index_of, keys_of
from antrail.state.core.settings import ModelSettings
from antrail.state.models.blend import co_occurrence, explanation
from antrail.state.models.blend.candidates import MOST_EXTRAS
from antrail.state.models.blend.co_occurrence import profile_of
from antrail.state.models.blend.sampling import Sampler, new_sampler, takes
from antrail.state.models.blend.utilities import (
    BlendScratch,
    find_candidates,
    find_utilities,
    new_blend_scratch,
)
from antrail.state.models.blend.weights import Weights, by_name, learn_choice, new_weights, softmax
from antrail.state.scoring.model import Attribution, Model
from antrail.state.scoring.request import Request, at_present, bar_known, set_limits
from antrail.state.scoring.top_n import offer

# A like is compared with this many of the items last shown to its user.
_SHOWN_WITH = 20


class Learned(NamedTuple):
    weights: Weights
    sampler: Sampler


@step
def _score_for_user(state: Learned, scratch: BlendScratch, request: Request, user: int) -> None:
    """Offer the candidates, each with its chance of being the user's next like."""
    own, choice, items = profile_of(request, user), scratch.choice, scratch.candidates.items
    count, touched = find_candidates(scratch, request, own)
    find_utilities(state.weights, scratch, request, own, count, items[:0])
    co_occurrence.clear(scratch.surroundings, touched)
    softmax(choice, 0, count)
    bar = 0.0
    for column in range(count):
        if choice.chances[column] >= bar:
            bar = offer(request.top, int64(items[column]), float64(choice.chances[column]))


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
    """Score as for a list, and learn that `item` beat the candidates and what was shown too."""
    history = earlier.tables.history
    if not takes(state.sampler, history, user, item, time, timed, earlier.parameters.repeats):
        return
    request = at_present(earlier)
    set_limits(request, True)
    own, shown = profile_of(request, user), keys_of(history.shown, user)[-_SHOWN_WITH:]
    bar_known(request, user, True)
    count, touched = find_candidates(scratch, request, own)
    bar_known(request, user, False)
    among_candidates = index_of(scratch.candidates.items[:count], item)
    among_shown = index_of(shown, item)
    if among_candidates != ABSENT or among_shown != ABSENT:
        find_utilities(state.weights, scratch, request, own, count, shown)
    co_occurrence.clear(scratch.surroundings, touched)
    if among_candidates != ABSENT:
        learn_choice(state.weights, scratch.choice, 0, count, among_candidates)
    if among_shown != ABSENT:
        learn_choice(state.weights, scratch.choice, count, count + len(shown), count + among_shown)


class Blend(Model):
    name = "blend"
    position = 1
    item_models = ("lcf", "acf")
    resizable = ("weights.signals", "weights.values", "weights.covariance")
    train = staticmethod(_train)
    score_for_user = staticmethod(_score_for_user)

    def new_state(self, settings: ModelSettings) -> Learned:
        return Learned(new_weights(), new_sampler(settings.blend.sample_every))

    def restored(self, state: Learned) -> Learned:
        return state._replace(weights=by_name(state.weights))

    def new_scratch(self, users: int, items: int) -> BlendScratch:
        return new_blend_scratch(users, items)

    def explain_for_user(
        self, request: Request, user: int, items: Array
    ) -> list[Attribution | None]:
        parts = (items[start:][:MOST_EXTRAS] for start in range(0, len(items), MOST_EXTRAS))
        return [reason for part in parts for reason in explanation.explain(request, user, part)]
