"""ACF as a model: each user has a pheromone type, which spreads through likes."""

from typing import Any

import numpy as np

from antrail.state.arrays.jit import Array, kernel, step, subroutine
from antrail.state.core.history import History
from antrail.state.core.settings import ModelSettings
from antrail.state.models.acf import similarity, update
from antrail.state.models.acf.similarity import CosineScratch, cosines
from antrail.state.models.acf.update import Pheromones, Vectors
from antrail.state.models.lcf.correlation import correlations
from antrail.state.scoring.model import Attribution, LikeChange, Model
from antrail.state.scoring.request import VISITOR, Request, liked_items


@step
def _add_like(state: Pheromones, history: History, like: LikeChange) -> None:
    update.exchange(state, like.user, like.item, like.user, like.weight, like.weight)


@step
def _repeat_like(state: Pheromones, history: History, like: LikeChange) -> None:
    if like.is_newest:
        update.update_user(state, like.user, like.item, like.weight)


@step
def _withdraw_like(state: Pheromones, history: History, like: LikeChange) -> None:
    update.drop_type(state.items, like.item, like.user)


@step
def _prefetch(state: Pheromones, history: History, user: int, item: int) -> None:
    update.prefetch_vector(state.users, user)
    update.prefetch_vector(state.items, item)


@step
def user_vectors(state: Pheromones, scratch: CosineScratch, user: int) -> Vectors:
    """The vectors that hold this user's."""
    return scratch.visitor if user == VISITOR else state.users


@subroutine
def offer_similar(
    state: Pheromones,
    scratch: CosineScratch,
    request: Request,
    owner: int,
    is_user: bool,
    has_user_types: bool,
) -> None:
    """Offer the items whose pheromones resemble those of a user or an item."""
    history, parameters = request.tables.history, request.parameters
    source = user_vectors(state, scratch, owner) if is_user else state.items
    if state.rule.stable and has_user_types:
        count = similarity.find_carriers(history, source, owner, scratch)
    else:
        count = similarity.find_all(parameters.items, scratch)
    support = parameters.support if is_user or parameters.is_default else 0.0
    users, candidates = history.totals[0].users, scratch.found[:count]
    similarity.spread(source, owner, scratch.by_type)
    similarity.offer_by_cosine(
        request.top, scratch.by_type, state.items, candidates, users, support
    )
    similarity.wipe(source, owner, scratch.by_type)


@step
def _score_for_user(state: Pheromones, scratch: CosineScratch, request: Request, user: int) -> None:
    offer_similar(state, scratch, request, user, True, True)


@step
def _score_for_item(state: Pheromones, scratch: CosineScratch, request: Request, item: int) -> None:
    offer_similar(state, scratch, request, item, False, True)


@kernel
def _receive_from(pheromones: Pheromones, items: Array) -> None:
    """Update the visitor's vector as for a like of each item in turn. The items' stay the same."""
    for item in items:
        update.update_user(pheromones, VISITOR, item, 1.0)


class Acf(Model):
    name = "acf"
    position = 3
    user_valued = ("users.types", "items.types")
    add_like = staticmethod(_add_like)
    repeat_like = staticmethod(_repeat_like)
    withdraw_like = staticmethod(_withdraw_like)
    prefetch = staticmethod(_prefetch)
    score_for_user = staticmethod(_score_for_user)
    score_for_item = staticmethod(_score_for_item)

    def new_state(self, settings: ModelSettings) -> Pheromones:
        return update.new_pheromones(settings.acf, settings.acf.max_types)

    def new_scratch(self, users: int, items: int) -> CosineScratch:
        return similarity.new_cosine_scratch(users, items)

    def purge_users(self, state: Pheromones, gone: Array) -> None:
        update.purge_types(state, gone)

    def with_visitor(self, state: Any, scratch: CosineScratch, items: Array) -> CosineScratch:
        return with_visitor(state, scratch, items)

    def explain_for_user(
        self, request: Request, user: int, items: Array
    ) -> list[Attribution | None]:
        return explain_for_user(
            request.tables.models.acf, request.scratch.acf, request, user, items
        )

    def explain_for_item(
        self, request: Request, source: int, items: Array
    ) -> list[Attribution | None]:
        return explain_for_item(request.tables.models.acf, request.scratch.acf, source, items)


def with_visitor(state: Pheromones, scratch: CosineScratch, items: Array) -> CosineScratch:
    own = update.with_own_users(state, 1)
    _receive_from(own, items)
    return scratch._replace(visitor=own.users)


def explain_for_user(
    state: Pheromones, scratch: CosineScratch, request: Request, user: int, items: Array
) -> list[Attribution | None]:
    liked, by_type = liked_items(request, user), scratch.by_type
    recency = state.rule.user_persistence ** np.arange(len(liked))[::-1]

    def reason(item: int, cosine: float) -> Attribution:
        shared = cosines(state.items, item, state.items, liked, by_type)
        # Shared types may have evaporated since, and then co-likes still name the items.
        if not shared.any():
            shared = correlations(request, liked, np.array([item]))[:, 0, 0]
        signals = {"pheromones": cosine, "likes": float(request.tables.history.likes[item])}
        return Attribution(signals, liked, shared * recency, "pheromones")

    found = cosines(user_vectors(state, scratch, user), user, state.items, items, by_type)
    pairs = zip(items.tolist(), found.tolist(), strict=True)
    return [reason(item, cosine) if cosine > 0 else None for item, cosine in pairs]


def explain_for_item(
    state: Pheromones, scratch: CosineScratch, source: int, items: Array
) -> list[Attribution | None]:
    found = cosines(state.items, source, state.items, items, scratch.by_type).tolist()
    sources, strengths = np.array([source]), np.ones(1)
    return [Attribution({"pheromones": c}, sources, strengths) if c > 0 else None for c in found]
