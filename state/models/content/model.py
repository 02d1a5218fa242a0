"""Content as a model. Its own lists compare every item, so they are exact."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from antrail.state.arrays.jit import Array, kernel, step, subroutine
from antrail.state.core.catalogue import Listing
from antrail.state.core.settings import ModelSettings
from antrail.state.models.content import index, similarity, terms
from antrail.state.models.content.index import Content
from antrail.state.models.content.similarity import TASTE_ITEMS, Taste
from antrail.state.models.content.terms import Encoded
from antrail.state.scoring.model import Attribution, Model
from antrail.state.scoring.request import Request, liked_by, liked_items
from antrail.state.scoring.top_n import offer_all


@step
def _describe_item(
    content: Content, encoded: Encoded, tables: Any, item: int, listing: int
) -> None:
    index.describe(content, encoded, item, listing)


@subroutine
def _offer_alike(content: Content, taste: Taste, request: Request, sources: Array) -> None:
    """score(j) = the cosine of j's content and the sources'"""
    scores = request.shared.scores[: request.parameters.items]
    similarity.spread(content, taste, sources)
    for item in range(len(scores)):
        cosine = similarity.cosines(content, taste, item)[0]
        scores[item] = cosine if cosine > 0 else np.nan
    similarity.wipe(content, taste, sources)
    offer_all(request.top, scores)


@step
def _score_for_user(content: Content, taste: Taste, request: Request, user: int) -> None:
    _offer_alike(content, taste, request, liked_by(request, user))


@step
def _score_for_item(content: Content, taste: Taste, request: Request, item: int) -> None:
    taste.found[0] = item
    _offer_alike(content, taste, request, taste.found[:1])


@kernel
def _compare(content: Content, taste: Taste, sources: Array, items: Array, found: Array) -> None:
    """found[k] = the cosine of the content of items[k] and the sources'"""
    similarity.spread(content, taste, sources)
    for place, item in enumerate(items):
        found[place] = similarity.cosines(content, taste, item)[0]
    similarity.wipe(content, taste, sources)


def cosines_with(request: Request, sources: Array, items: Array) -> Array:
    """Each item's cosine with the taste of someone who liked the sources, oldest first."""
    found, own = np.zeros(len(items)), (request.tables.models.content, request.scratch.content)
    _compare(*own, sources.astype(np.uint32), items.astype(np.int64), found)
    return found


def pairwise_cosines(request: Request, sources: Array, items: Array) -> Array:
    """A row for each source."""
    rows = [cosines_with(request, source, items) for source in sources[:, None]]
    return np.reshape(rows, (len(sources), len(items)))


def _explain(request: Request, sources: Array, items: Array) -> list[Attribution | None]:
    pairs = pairwise_cosines(request, sources, items)
    return [
        Attribution({"content": cosine}, sources, pairs[:, place]) if cosine > 0 else None
        for place, cosine in enumerate(cosines_with(request, sources, items).tolist())
    ]


class ContentModel(Model):
    name = "content"
    position = 8
    needs_catalogue = True
    item_valued = ("postings.keys",)
    describe_item = staticmethod(_describe_item)
    score_for_user = staticmethod(_score_for_user)
    score_for_item = staticmethod(_score_for_item)

    def new_state(self, settings: ModelSettings) -> Content:
        return index.new_content()

    def new_scratch(self, users: int, items: int) -> Taste:
        return similarity.new_taste(items)

    def encode(self, listings: Sequence[Listing]) -> Encoded:
        return terms.encode(listings)

    def with_room(self, state: Content, encoded: Encoded) -> Content:
        return index.with_room(state, encoded)

    def release_items(self, state: Content, items: Array) -> None:
        index.remove_items(state, items.astype(np.int64))

    def explain_for_user(
        self, request: Request, user: int, items: Array
    ) -> list[Attribution | None]:
        return _explain(request, liked_items(request, user)[-TASTE_ITEMS:], items)

    def explain_for_item(
        self, request: Request, source: int, items: Array
    ) -> list[Attribution | None]:
        return _explain(request, np.array([source]), items)
