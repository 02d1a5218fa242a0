"""LCF as a model. Its counts are the history's, so its own state is only a cache."""

from collections.abc import Iterator

import numpy as np

from antrail.state.arrays.jit import Array, step, subroutine
from antrail.state.arrays.simd import aligned_zeros
from antrail.state.core.history import History
from antrail.state.core.settings import ModelSettings
from antrail.state.models.lcf import pair_cache, user_scores
from antrail.state.models.lcf.correlation import (
    click_rate,
    correlations,
    counts_of,
    offer_neighbours,
)
from antrail.state.models.lcf.pair_cache import PairCache
from antrail.state.models.lcf.user_scores import GROUP_SIZE, LcfScratch
from antrail.state.scoring.model import Attribution, LikeChange, Model
from antrail.state.scoring.request import Parameters, Request, liked_by, liked_items
from antrail.state.scoring.top_n import offer_all


@step
def _add_like(cache: PairCache, history: History, like: LikeChange) -> None:
    pair_cache.count_like(cache, history, like.user, like.item, 1)


@step
def _withdraw_like(cache: PairCache, history: History, like: LikeChange) -> None:
    pair_cache.count_like(cache, history, like.user, like.item, -1)


@subroutine
def _score_for_user(cache: PairCache, scratch: LcfScratch, request: Request, user: int) -> None:
    counts, liked = counts_of(request), liked_by(request, user)
    scores = request.shared.scores[: request.parameters.items]
    if len(scratch.group):
        place = 0
        while scratch.group[place] != user:
            place += 1
        for item in range(len(scores)):
            scores[item] = scratch.group_sums[place, item]
        user_scores.turn_sums_into_scores(counts, liked, scores)
    else:
        user_scores.score_alone(counts, scratch, liked, scores)
    offer_all(request.top, scores)


@subroutine
def _score_for_item(cache: PairCache, scratch: LcfScratch, request: Request, item: int) -> None:
    """A default list takes only positive correlations, and leaves the rest to other models."""
    if request.tables.history.likes[item] > request.parameters.theta1:
        offer_neighbours(counts_of(request), request.top, item, request.parameters.is_default)


class Lcf(Model):
    name = "lcf"
    position = 2
    add_like = staticmethod(_add_like)
    withdraw_like = staticmethod(_withdraw_like)
    count_pass = staticmethod(pair_cache.count_pass)
    prefetch = staticmethod(pair_cache.prefetch_cells)
    score_for_user = staticmethod(_score_for_user)
    score_for_item = staticmethod(_score_for_item)

    def new_state(self, settings: ModelSettings) -> PairCache:
        return pair_cache.new_pair_cache()

    def new_scratch(self, users: int, items: int) -> LcfScratch:
        return user_scores.new_lcf_scratch(users, items)

    def refreshed(self, state: PairCache, history: History, parameters: Parameters) -> PairCache:
        return pair_cache.refreshed(state, history, parameters.logged)

    def cache_bytes(self, state: PairCache) -> int:
        rows = int(state.slots.max(initial=0)) + 1
        return state.liked[:rows].nbytes + state.passed[:rows].nbytes

    def batches(self, request: Request, users: Array) -> Iterator[tuple[Array, Request]]:
        """Users with long histories are scored in groups, each in one pass over all likes."""
        history, parameters = request.tables.history, request.parameters
        if len(users) < GROUP_SIZE or parameters.logged:
            yield from super().batches(request, users)
            return
        sizes = history.liked.spans["size"][users]
        places = np.argsort(-sizes)
        long = np.count_nonzero(sizes > user_scores.longest_history_alone(counts_of(request)))
        grouped = min(GROUP_SIZE * round(long / GROUP_SIZE), len(users))
        yield places[grouped:], request
        if grouped:
            votes = aligned_zeros((parameters.users, GROUP_SIZE), np.float64)
            sums = np.empty((GROUP_SIZE, parameters.items))
            for start in range(0, grouped, GROUP_SIZE):
                some = places[start : start + GROUP_SIZE]
                user_scores.sum_for_group(history, parameters.theta2, users[some], votes, sums)
                own = request.scratch.lcf._replace(group=users[some], group_sums=sums)
                yield some, request._replace(scratch=request.scratch._replace(lcf=own))

    def explain_for_user(
        self, request: Request, user: int, items: Array
    ) -> list[Attribution | None]:
        liked, parameters = liked_items(request, user), request.parameters
        found = correlations(request, liked, items)
        terms = np.where(found[..., 1] > parameters.theta2, found[..., 0], 0)
        shares = (terms * parameters.p / len(liked)).T
        rates = (click_rate(request.tables.history, parameters, item) for item in items)
        reasons = (
            Attribution({"click_rate": float(rate), "co_likes": float(own.sum())}, liked, own)
            for rate, own in zip(rates, shares, strict=True)
        )
        # Where everyone counts as exposed, a click rate is plain popularity.
        return [
            one._replace(reason="likes")
            if one.leading == "click_rate" and not parameters.logged
            else one
            for one in reasons
        ]

    def explain_for_item(
        self, request: Request, source: int, items: Array
    ) -> list[Attribution | None]:
        sources, parameters = np.array([source]), request.parameters
        return [
            Attribution({"co_likes": r}, sources, np.ones(1))
            if not parameters.is_default or (r > 0 and sample > parameters.theta1)
            else None
            for r, sample in correlations(request, sources, items)[0].tolist()
        ]
