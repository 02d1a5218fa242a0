"""The default item lists: what people liked just before and after an item, and what resembles it.

score(j) = (nearby × (1 + 2 c) + 0.2 c² ln(|L(j)| + 2)) ÷ (|L(j)| + 5)^0.25 ÷ (1 + staleness⁴)

`nearby` is Σ 1 ÷ (distance + 2) over the histories in which j is within 20 likes of the item, and
c is the cosine of their content. Likes that are far apart in a history share little but a user,
and counting them makes every list one of bestsellers.
"""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.jit import (
    Array,
    fixed_kernel,
    float32,
    float64,
    int64,
    step,
    subroutine,
    uint64,
)
from antrail.state.arrays.ragged import details_of, index_of, keys_of, prefetch_ahead
from antrail.state.arrays.simd_math import log
from antrail.state.core.freshness import age_of
from antrail.state.core.history import History, expected_place
from antrail.state.models.content import similarity
from antrail.state.models.embedding.vectors import list_recent
from antrail.state.models.trending.model import YEAR
from antrail.state.models.trending.staleness import STALE, Ageing, ageing_of, staleness
from antrail.state.scoring.item_filter import LEAST_SUPPORT
from antrail.state.scoring.model import Attribution, Model
from antrail.state.scoring.request import Request, by_reference
from antrail.state.scoring.top_n import offer

_WINDOW = 20
_BY_DISTANCE = (1 / (np.abs(np.arange(-_WINDOW, _WINDOW + 1)) + 2)).astype(np.float32)
_MOST_LIKERS = 1024
_LIKES_PRIOR = 5
_CONTENT_GAIN, _CONTENT_ALONE = 2, 0.2
_MOST_SHARING = 256
_ANY_TERM = 1 << 31
# With fewer likers, an item's neighbours are also sought by content among well-liked items.
_FEW_LIKERS, _RECENT_LIKES = 16, 512
# With fewer neighbours, theirs follow, which are closer to the item than what is trending.
_FEW_NEIGHBOURS, _SECOND_HAND = 20, 1e-4


class Neighbours(NamedTuple):
    # By item, and all zeros between uses.
    nearby: Array
    steps: Array
    found: Array
    listed: Array


@step
def _find(around: Neighbours, item: int, count: int, steps: int) -> int:
    around.found[uint64(count)], is_new = item, around.steps[item] == 0
    around.steps[item] += steps * is_new
    return count + int64(is_new)


@step
def _find_all(around: Neighbours, items: Array, count: int) -> int:
    for item in items:
        count = _find(around, item, count, 1)
    return count


@subroutine
def _add_nearby(history: History, around: Neighbours, source: int, count: int, steps: int) -> int:
    """`steps` is 1 for the item itself, and 2 for one of its neighbours."""
    most, weight = (_MOST_LIKERS, 1.0) if steps == 1 else (_FEW_LIKERS, _SECOND_HAND)
    likers, hints = (
        keys_of(history.likers, source)[-most:],
        details_of(history.likers, source)[-most:],
    )
    for index, liker in enumerate(likers):
        prefetch_ahead(history.liked, likers, index)
        items, place = keys_of(history.liked, liker), expected_place(history, liker, hints[index])
        if place >= len(items) or items[uint64(place)] != source:
            place = index_of(items, source)
        for other in range(max(place - _WINDOW, 0), min(place + _WINDOW + 1, len(items))):
            item = items[uint64(other)]
            count = _find(around, item, count, steps)
            share = float32(weight) * float32(around.steps[item] == steps)
            around.nearby[item] += _BY_DISTANCE[uint64(other - place + _WINDOW)] * share
    return count


@subroutine
def _begin(request: Request, around: Neighbours, source: int) -> int:
    """Find the candidates, and spread the source's content. Returns how many there are."""
    models, taste = request.tables.models, request.scratch.content
    count = _add_nearby(request.tables.history, around, source, 0, 1)
    for neighbour in around.found[: count * (count < _FEW_NEIGHBOURS)]:
        count = _add_nearby(request.tables.history, around, int64(neighbour), count, 2)
    if models.content.terms.spans[source].size:
        if request.tables.history.likes[source] < _FEW_LIKERS:
            recent = list_recent(models.embedding, _RECENT_LIKES, around.listed)
            count = _find_all(around, around.listed[:recent], count)
            leaders = models.trending.leaders[YEAR][: models.trending.leader_counts[YEAR]]
            count = _find_all(around, leaders, count)
        around.listed[0] = source
        found = similarity.find_sharing(
            models.content, taste, around.listed[:1], _MOST_SHARING, _ANY_TERM
        )
        count = _find_all(around, taste.found[:found], count)
    around.listed[0] = source
    similarity.spread(models.content, taste, around.listed[:1])
    return count


@step
def _end(request: Request, around: Neighbours, count: int) -> None:
    similarity.wipe(request.tables.models.content, request.scratch.content, around.listed[:1])
    for item in around.found[:count]:
        around.nearby[item], around.steps[item] = 0, 0


@step
def _parts(likes: int, nearby: float, cosine: float) -> tuple[float, float]:
    """What co-likes and content each add to the score of an item that is not stale."""
    scale = 1 / np.sqrt(np.sqrt(float64(likes + _LIKES_PRIOR)))
    alone = _CONTENT_ALONE * cosine**2 * log(float32(likes + 2))
    return nearby * (1 + _CONTENT_GAIN * cosine) * scale, alone * scale


@step
def _cosine(request: Request, item: int) -> float:
    return similarity.cosines(request.tables.models.content, request.scratch.content, item)[0]


@step
def _freshness(tables: Any, item: int, ageing: Ageing) -> float:
    """The share of its score that an item keeps."""
    stale = staleness(tables, item, ageing)
    return 0.0 if stale > STALE or age_of(tables, item) < 0 else 1 / (1 + stale**4)


@step
def _trusted(request: Request, around: Neighbours, item: int, least_support: int) -> float:
    """`nearby`: in part for an item with too few votes, and not at all if it has one liker."""
    votes, likes = request.tables.support.votes[item], request.tables.history.likes[item]
    trust = min(votes / least_support, 1.0) * (likes > 1) if least_support else 1.0
    return float(around.nearby[item] * trust)


@subroutine
def _score_for_item(state: Any, around: Neighbours, request: Request, source: int) -> None:
    tables, limits = request.tables, request.shared.limits
    count, ageing, bar = _begin(request, around, source), ageing_of(tables), 0.0
    least_support, limits[LEAST_SUPPORT] = limits[LEAST_SUPPORT], 0
    best_cosine = float64(tables.models.content.terms.spans[source].size > 0)
    for item in around.found[:count]:
        likes, nearby = tables.history.likes[item], _trusted(request, around, item, least_support)
        # Each factor that is measured lowers the score, so most items are spared the costly ones.
        co_likes, content = _parts(likes, nearby, best_cosine)
        if best_cosine and co_likes + content >= bar:
            co_likes, content = _parts(likes, nearby, _cosine(request, int64(item)))
        if co_likes + content > 0 and co_likes + content >= bar:
            score = (co_likes + content) * _freshness(tables, int64(item), ageing)
            if score > 0 and score >= bar:
                bar = offer(request.top, int64(item), score)
    limits[LEAST_SUPPORT] = least_support
    _end(request, around, count)


@fixed_kernel
def _measure(sent: Request, source: int, items: Array, parts: Array) -> None:
    """parts[k] = what co-likes and content add to the score of items[k]"""
    request = by_reference(sent)
    around, ageing = request.scratch.related, ageing_of(request.tables)
    count = _begin(request, around, source)
    for place, item in enumerate(items):
        nearby = _trusted(request, around, item, request.shared.limits[LEAST_SUPPORT])
        likes, kept = request.tables.history.likes[item], _freshness(request.tables, item, ageing)
        co_likes, content = _parts(likes, nearby, _cosine(request, item))
        parts[place, 0], parts[place, 1] = co_likes * kept, content * kept
    _end(request, around, count)


class Related(Model):
    name = "related"
    position = 9
    score_for_item = staticmethod(_score_for_item)

    def new_scratch(self, users: int, items: int) -> Neighbours:
        found, listed = np.zeros((2, items + 1), np.uint32)
        return Neighbours(np.zeros(items, np.float32), np.zeros(items, np.uint8), found, listed)

    def explain_for_item(
        self, request: Request, source: int, items: Array
    ) -> list[Attribution | None]:
        parts, sources = np.zeros((len(items), 2)), np.array([source])
        _measure(request, source, items.astype(np.int64), parts)
        return [
            Attribution({"co_likes": co_likes, "content": content}, sources, np.ones(1))
            if co_likes + content > 0
            else None
            for co_likes, content in parts.tolist()
        ]


MODEL = Related()
