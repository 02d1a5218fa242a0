"""Picks the items that the blend scores, so that a list never costs a pass over the catalogue."""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, float32, step, subroutine, uint64
from antrail.state.arrays.simd import row_of, total
from antrail.state.arrays.top_k import keep_largest
from antrail.state.core.history import LONGEST_PAGE
from antrail.state.models.blend.co_occurrence import RELATIONS, SOURCES, Surroundings
from antrail.state.models.content.index import MOST_POSTINGS
from antrail.state.models.content.similarity import find_sharing
from antrail.state.models.embedding.vectors import Embeddings, list_recent, recent_taste, vector_of
from antrail.state.models.trending.model import HALF_LIFE_COUNT, MONTH, Trends
from antrail.state.scoring.item_filter import ItemFilter, admits_liked
from antrail.state.scoring.request import Request

_PERSONAL = 128
_PER_HALF_LIFE = 24
_BY_SCAN = 2 * _PER_HALF_LIFE
# The embeddings choose among the items of so many recent likes.
_BY_EMBEDDING, _EMBEDDING_POOL = 12, 512
# Content finds the items that share rare terms with so many of the user's newest.
_BY_CONTENT, _CONTENT_SOURCES = 12, 2
MOST_CANDIDATES = _PERSONAL + SOURCES + _BY_EMBEDDING + _BY_CONTENT
MOST_CANDIDATES += (HALF_LIFE_COUNT - 1) * _PER_HALF_LIFE + _BY_SCAN
# Room for other items, which are measured beside the candidates to be learned from or explained.
MOST_EXTRAS = LONGEST_PAGE
# The least that a float64 and a float32 can safely hold, to keep a zero from dividing or dropping.
_TINY_HEAT, _TINY_STRENGTH = 1e-300, 1e-30


class Candidates(NamedTuple):
    items: Array
    # All zeros between uses.
    is_chosen: Array
    shortlist: Array
    strengths: Array


def new_candidates(items: int) -> Candidates:
    return Candidates(
        items=np.zeros(MOST_CANDIDATES + MOST_EXTRAS, np.uint32),
        is_chosen=np.zeros(items, np.uint8),
        shortlist=np.zeros(items + 1, np.uint32),
        strengths=np.zeros(items, np.float32),
    )


@step
def _add_shortlist(chosen: Candidates, found: int, count: int) -> int:
    """Make the shortlisted items candidates, once each. Returns the new number of candidates."""
    for item in chosen.shortlist[:found]:
        chosen.items[uint64(count)] = item
        count += 1 - chosen.is_chosen[item]
        chosen.is_chosen[item] = 1
    return count


@step
def _shortlist_personal(
    chosen: Candidates, item_filter: ItemFilter, around: Surroundings, touched: int
) -> int:
    """The touched items with the largest shares of the user's surroundings."""
    scales = row_of(around.scales, 0, RELATIONS)
    for index in range(touched):
        item = chosen.shortlist[index] = around.touched[index]
        strength = total(row_of(around.sums, item, RELATIONS) * scales)
        chosen.strengths[index] = strength * float32(admits_liked(item_filter, item))
    return keep_largest(chosen.shortlist[:touched], chosen.strengths[:touched], 0.0, _PERSONAL)


@step
def _shortlist_first(chosen: Candidates, item_filter: ItemFilter, items: Array, most: int) -> int:
    found = 0
    for item in items:
        chosen.shortlist[uint64(found)] = item
        found += admits_liked(item_filter, item)
        if found == most:
            break
    return found


@step
def _shortlist_by_embedding(
    chosen: Candidates, item_filter: ItemFilter, embeddings: Embeddings, sources: Array
) -> int:
    found = list_recent(embeddings, _EMBEDDING_POOL * (len(sources) > 0), chosen.shortlist)
    taste = recent_taste(embeddings, sources)
    for index, item in enumerate(chosen.shortlist[:found]):
        strength = max(total(taste * vector_of(embeddings, item)), float32(0))
        chosen.strengths[index] = strength * float32(admits_liked(item_filter, item))
    return keep_largest(chosen.shortlist[:found], chosen.strengths[:found], 0.0, _BY_EMBEDDING)


@step
def _shortlist_by_content(chosen: Candidates, request: Request, sources: Array) -> int:
    taste, item_filter = request.scratch.content, request.top.item_filter
    newest = sources[-_CONTENT_SOURCES:]
    found = find_sharing(
        request.tables.models.content, taste, newest, 4 * _BY_CONTENT, MOST_POSTINGS
    )
    for index, item in enumerate(taste.found[:found]):
        is_open = item_filter.likes[item] > 0 and admits_liked(item_filter, item)
        chosen.shortlist[index] = item
        chosen.strengths[index] = taste.strengths[index] * float32(is_open)
    return keep_largest(chosen.shortlist[:found], chosen.strengths[:found], 0.0, _BY_CONTENT)


@step
def _shortlist_by_scan(
    chosen: Candidates, item_filter: ItemFilter, trends: Trends, items: int
) -> int:
    """For a narrow filter, or a user who knows most of the leaders."""
    found = 0
    scale = 1 / (trends.heat[trends.leaders[MONTH, 0], MONTH] + _TINY_HEAT)
    for item in range(items):
        if item_filter.likes[item] and admits_liked(item_filter, item):
            chosen.shortlist[uint64(found)] = item
            chosen.strengths[uint64(found)] = trends.heat[item, MONTH] * scale + _TINY_STRENGTH
            found += 1
    return keep_largest(chosen.shortlist[:found], chosen.strengths[:found], 0.0, _BY_SCAN)


@subroutine
def choose(
    chosen: Candidates, request: Request, around: Surroundings, touched: int, sources: Array
) -> int:
    """Fill `chosen.items` from the surroundings, the sources, what resembles those, and the trends.
    Returns how many."""
    item_filter, models = request.top.item_filter, request.tables.models
    trends = models.trending
    count = _add_shortlist(chosen, _shortlist_personal(chosen, item_filter, around, touched), 0)
    count = _add_shortlist(chosen, _shortlist_first(chosen, item_filter, sources, SOURCES), count)
    found = _shortlist_by_embedding(chosen, item_filter, models.embedding, sources)
    count = _add_shortlist(chosen, found, count)
    count = _add_shortlist(chosen, _shortlist_by_content(chosen, request, sources), count)
    for scale in range(HALF_LIFE_COUNT):
        leaders = trends.leaders[scale][: trends.leader_counts[scale]]
        found = _shortlist_first(chosen, item_filter, leaders, _PER_HALF_LIFE)
        if scale == MONTH and found < _PER_HALF_LIFE:
            found = _shortlist_by_scan(chosen, item_filter, trends, request.parameters.items)
        count = _add_shortlist(chosen, found, count)
    for item in chosen.items[:count]:
        chosen.is_chosen[item] = 0
    return count
