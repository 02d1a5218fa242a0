"""The embeddings as a model. Its own lists compare every item that has likes."""

import math
from typing import Any

import numpy as np

from antrail.state.arrays.jit import Array, float32, prefetch, step, subroutine
from antrail.state.arrays.simd import WIDTH, Vector, total
from antrail.state.arrays.simd_math import log
from antrail.state.core.history import History
from antrail.state.core.settings import ModelSettings
from antrail.state.models.embedding import vectors
from antrail.state.models.embedding.vectors import (
    DECAYS,
    RECENT_ITEMS,
    SCALES,
    Embeddings,
    recent_taste,
    vector_of,
)
from antrail.state.scoring.model import Attribution, LikeChange, Model
from antrail.state.scoring.request import Request, liked_by, liked_items
from antrail.state.scoring.top_n import offer_all


@step
def _add_like(state: Embeddings, history: History, like: LikeChange) -> None:
    vectors.learn(state, history, like.user, like.item)


@step
def _withdraw_like(state: Embeddings, history: History, like: LikeChange) -> None:
    if history.likes[like.item] == 1:
        vectors.forget_item(state, like.item)


@step
def _prefetch(state: Embeddings, history: History, user: int, item: int) -> None:
    prefetch(state.rows, item)
    prefetch(state.vectors[item], 0)
    prefetch(state.vectors[item], WIDTH)


@subroutine
def _offer_near(state: Embeddings, request: Request, taste: Vector) -> None:
    """score(j) = taste · vector(j) + ln |L(j)|"""
    scores, likes = request.shared.scores[: request.parameters.items], request.tables.history.likes
    for item in range(len(scores)):
        score = total(taste * vector_of(state, item)) + log(float32(max(likes[item], 1)))
        scores[item] = score if likes[item] else np.nan
    offer_all(request.top, scores)


@step
def _score_for_user(state: Embeddings, scratch: Any, request: Request, user: int) -> None:
    _offer_near(state, request, recent_taste(state, liked_by(request, user)))


@step
def _score_for_item(state: Embeddings, scratch: Any, request: Request, item: int) -> None:
    if request.tables.history.likes[item]:
        _offer_near(state, request, vector_of(state, item))


def products(request: Request, sources: Array, items: Array) -> Array:
    """Of each source's vector, in a row, with each item's."""
    table = request.tables.models.embedding.vectors
    found: Array = (table[sources, None] * table[items]).sum(axis=2, dtype=np.float64)
    return found


def _explain(request: Request, newest_first: Array, items: Array) -> list[Attribution | None]:
    count, likes = len(newest_first), request.tables.history.likes[items].tolist()
    shares = products(request, newest_first, items).T * DECAYS[:count] * SCALES[count]
    return [
        Attribution(
            {"embedding": float(own.sum()), "likes": math.log(liked)},
            newest_first,
            own,
            "embedding" if own.sum() > 0 else "likes",
        )
        if liked
        else None
        for own, liked in zip(shares, likes, strict=True)
    ]


class Embedding(Model):
    name = "embedding"
    position = 7
    item_valued = ("recent",)
    add_like = staticmethod(_add_like)
    withdraw_like = staticmethod(_withdraw_like)
    prefetch = staticmethod(_prefetch)
    score_for_user = staticmethod(_score_for_user)
    score_for_item = staticmethod(_score_for_item)

    def new_state(self, settings: ModelSettings) -> Embeddings:
        return vectors.new_embeddings()

    def release_items(self, state: Embeddings, items: Array) -> None:
        is_gone = np.isin(state.recent, items)
        state.recent[is_gone], state.is_kept[is_gone] = 0, False

    def explain_for_user(
        self, request: Request, user: int, items: Array
    ) -> list[Attribution | None]:
        return _explain(request, liked_items(request, user)[::-1][:RECENT_ITEMS], items)

    def explain_for_item(
        self, request: Request, source: int, items: Array
    ) -> list[Attribution | None]:
        return _explain(request, np.array([source]), items)
