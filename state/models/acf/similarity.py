"""ACF's similarities: cosines of pheromone vectors (Algorithm 3)."""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, float32, int64, kernel, step, uint64
from antrail.state.arrays.ragged import keys_of
from antrail.state.core.history import History
from antrail.state.core.settings import MOST_CLUSTERS
from antrail.state.models.acf.update import Vectors, new_vectors
from antrail.state.scoring.top_n import TopN, offer

# Few enough to stay in the processor's nearest cache.
_BUCKETS = 1 << 15


class CosineScratch(NamedTuple):
    # All zeros between uses: one vector laid out by type, and the items found so far.
    by_type: Array
    is_found: Array
    found: Array
    # One row, with a visitor's pheromones.
    visitor: Vectors


def new_cosine_scratch(users: int, items: int) -> CosineScratch:
    by_type = np.zeros(max(users, MOST_CLUSTERS), np.float32)
    found = np.zeros(items + 1, np.uint32)
    return CosineScratch(by_type, np.zeros(items, np.uint8), found, new_vectors(1, 1))


@step
def spread(vectors: Vectors, row: int, by_type: Array) -> None:
    """Lay a vector out by type, at unit length, for `cosine`. `wipe` undoes it."""
    for index in range(vectors.sizes[row]):
        by_type[vectors.types[row, index]] = vectors.amounts[row, index] / vectors.norms[row]


@step
def wipe(vectors: Vectors, row: int, by_type: Array) -> None:
    for index in range(vectors.sizes[row]):
        by_type[vectors.types[row, index]] = 0


@step
def cosine(by_type: Array, vectors: Vectors, row: int) -> float:
    """Σ by_type[t] × amount[t] ÷ ‖amount‖, over the row's types t."""
    types, amounts, size = vectors.types[row], vectors.amounts[row], vectors.sizes[row]
    # Two sums, so that an addition does not wait for the one before it.
    even = odd = float32(0)
    for index in range(size // 2):
        even += by_type[types[2 * index]] * amounts[2 * index]
        odd += by_type[types[2 * index + 1]] * amounts[2 * index + 1]
    if size % 2:
        even += by_type[types[size - 1]] * amounts[size - 1]
    return float32((even + odd) / vectors.norms[row]) if size else float32(0)


def cosines(source: Vectors, row: int, others: Vectors, rows: Array, by_type: Array) -> Array:
    """The cosine of one vector with each of several."""
    found = np.zeros(len(rows))
    _cosines(source, int(row), others, rows, by_type, np.zeros(_BUCKETS, np.uint8), found)
    return found


@kernel
def _cosines(
    source: Vectors,
    row: int,
    others: Vectors,
    rows: Array,
    by_type: Array,
    buckets: Array,
    found: Array,
) -> None:
    """found[k] = cos(source[row], others[rows[k]])

    Few vectors share a type with this one. `buckets` tells which may, without a cache miss.
    """
    spread(source, row, by_type)
    for own in source.types[row, : source.sizes[row]]:
        buckets[own & (_BUCKETS - 1)] = 1
    for index, other in enumerate(rows):
        if _any_marked(buckets, others.types[other], others.sizes[other]):
            found[index] = min(max(cosine(by_type, others, other), -1.0), 1.0)
    wipe(source, row, by_type)


@step
def _any_marked(buckets: Array, types: Array, size: int) -> bool:
    marks = uint64(0)
    for index in range(size):
        marks |= buckets[uint64(types[index] & (_BUCKETS - 1))]
    return marks != 0


@step
def find_carriers(history: History, vectors: Vectors, row: int, scratch: CosineScratch) -> int:
    """List in `scratch.found` the items that can carry one of this vector's types.

    Under the stable rule an item gets a type only from that user's own like, so the users'
    histories are the index from type to items.
    """
    count = 0
    for user in vectors.types[row, : vectors.sizes[row]]:
        for item in keys_of(history.liked, user):
            scratch.found[count] = item
            count += 1 - int64(scratch.is_found[item])
            scratch.is_found[item] = 1
    for item in scratch.found[:count]:
        scratch.is_found[item] = 0
    return count


@step
def find_all(items: int, scratch: CosineScratch) -> int:
    """For pheromones whose types spread to nearly all items, where an index would save nothing."""
    for item in range(items):
        scratch.found[item] = item
    return items


@step
def offer_by_cosine(
    top: TopN, by_type: Array, items: Vectors, candidates: Array, users: int, support: float
) -> None:
    """score(j) = cos(by_type, j) × (|L(j)| ÷ users) ^ support"""
    bar, fewest = 0.0, 1
    for item in candidates:
        likes = top.item_filter.likes[item]
        if likes >= fewest:
            similarity = min(float(cosine(by_type, items, int64(item))), 1.0)
            score = similarity * (likes / users) ** support if similarity >= bar else 0.0
            if score > 0 and score >= bar:
                bar = max(offer(top, int64(item), score), 0.0)
                # With fewer likes, not even a cosine of 1 would reach the bar.
                fewest = max(int64(users * bar ** (1 / support)), 1) if support else 1
