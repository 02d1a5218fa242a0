"""Ant Collaborative Filtering's similarities: cosines of pheromone vectors (Algorithm 3)."""

import numpy as np

from antrail.state.arrays.jit import Array, float32, int64, kernel, step, uint64
from antrail.state.scoring.request import Desk, Terms
from antrail.state.core.history import History
from antrail.state.models.acf.update import Vectors
from antrail.state.arrays.ragged import keys_of
from antrail.state.scoring.top_n import TopN, offer

_BUCKETS = 1 << 15


@step
def spread(trails: Vectors, row: int, by_type: Array) -> None:
    """Lay a vector out by type, at unit length, for `cosine`. `wipe` undoes it."""
    for index in range(trails.sizes[row]):
        by_type[trails.types[row, index]] = trails.amounts[row, index] / trails.norms[row]


@step
def wipe(trails: Vectors, row: int, by_type: Array) -> None:
    for index in range(trails.sizes[row]):
        by_type[trails.types[row, index]] = 0


@step
def cosine(by_type: Array, trails: Vectors, row: int) -> float:
    types, amounts, size = trails.types[row], trails.amounts[row], trails.sizes[row]
    # Two sums, so that an addition does not wait for the one before it.
    even = odd = float32(0)
    for index in range(size // 2):
        even += by_type[types[2 * index]] * amounts[2 * index]
        odd += by_type[types[2 * index + 1]] * amounts[2 * index + 1]
    if size % 2:
        even += by_type[types[size - 1]] * amounts[size - 1]
    return float32((even + odd) / trails.norms[row]) if size else float32(0)


def cosines(source: Vectors, row: int, others: Vectors, rows: Array, desk: Desk) -> Array:
    """The cosine of one vector with each of several."""
    found = np.zeros(len(rows))
    _cosines(source, int(row), others, rows, desk.by_type, np.zeros(_BUCKETS, np.uint8), found)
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
    """Few vectors share a type with this one. `buckets`, which fits the cache, tells which may."""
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
def carriers(history: History, trails: Vectors, row: int, desk: Desk) -> int:
    """List in `desk.touched_items` the items that can carry one of this vector's types.

    Under the stable rule an item gets a type only from that user's own like, so the users'
    histories are the index from type to items.
    """
    count = 0
    for user in trails.types[row, : trails.sizes[row]]:
        for item in keys_of(history.liked, user):
            desk.touched_items[count] = item
            count += 1 - desk.liked_row[item]
            desk.liked_row[item] = 1
    for item in desk.touched_items[:count]:
        desk.liked_row[item] = 0
    return count


@step
def every_item(terms: Terms, desk: Desk) -> int:
    """For colonies whose types spread to nearly all items, where an index would save nothing."""
    for item in range(terms.items):
        desk.touched_items[item] = item
    return terms.items


@step
def offer_by_cosine(
    top: TopN, desk: Desk, items: Vectors, candidates: int, users: int, support: float
) -> None:
    """Offer the touched items that resemble the vector spread in `desk.by_type`."""
    bar, fewest = 0.0, 1
    for item in desk.touched_items[:candidates]:
        likes = top.sieve.likes[item]
        if likes >= fewest:
            similarity = min(float(cosine(desk.by_type, items, int64(item))), 1.0)
            score = similarity * (likes / users) ** support if similarity >= bar else 0.0
            if score > 0 and score >= bar:
                bar = max(offer(top, int64(item), score), 0.0)
                # With fewer likes, not even a cosine of 1 would reach the bar.
                fewest = max(int64(users * bar ** (1 / support)), 1) if support else 1
