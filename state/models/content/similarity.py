"""Cosines between an item's content and a taste, which is a weighted mean of some items' content.

A term weighs its weight in the item × ln((items + 1) ÷ the items that have it): TF-IDF. A term that
only one item has can match nothing, and so weighs nothing. Vectors are compared after taking away
the catalogue's mean, since those of many text models all point much the same way.
"""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, float32, int64, step, subroutine, uint64
from antrail.state.arrays.ragged import details_of, keys_of
from antrail.state.arrays.simd import WIDTH, Vector, filled, load, store, total
from antrail.state.arrays.simd_math import log
from antrail.state.arrays.top_k import keep_largest
from antrail.state.models.content.index import BUCKETS, Content, bucket_of
from antrail.state.models.content.terms import IS_CATEGORY, MOST_NUMBERS

# A taste is made of so many items. Each counts this share of the next newer one.
TASTE_ITEMS, _DECAY = 12, 0.8
# The catalogue's mean vector is shrunk as if there were so many more of zeros.
_MEAN_PRIOR = 20
_TINY = 1e-12

WEIGHTS = np.dtype([("term", np.uint32), ("whole", np.float32), ("category", np.float32)])


class Taste(NamedTuple):
    # By bucket, and all zeros between uses.
    weights: Array
    vector: Array
    mean: Array
    # The length at which the vectors in the taste were sent, or 0 if it has none.
    length: Array
    # By item. `sums` is all zeros between uses.
    sums: Array
    found: Array
    strengths: Array


def new_taste(items: int) -> Taste:
    vector, mean = np.zeros((2, MOST_NUMBERS), np.float32)
    sums, strengths = np.zeros((2, items), np.float32)
    length, found = np.zeros(1, np.int64), np.zeros(items + 1, np.uint32)
    return Taste(np.zeros(BUCKETS, WEIGHTS), vector, mean, length, sums, found, strengths)


@step
def _log_of_all(content: Content) -> float:
    return log(float32(content.totals[0].described + 1))


@step
def _rarity(content: Content, term: int, log_of_all: float) -> float:
    count = content.counts[bucket_of(term)]
    return float32(max(log_of_all - count.log, float32(0)) * float32(count.holders > 1))


@step
def _match(content: Content, taste: Taste, item: int) -> tuple[float, float, float, float]:
    """The item's products with the taste and its inverse norms: for all terms, then categories."""
    whole = categories = square = category_square = float32(0)
    weights, log_of_all = details_of(content.terms, item), _log_of_all(content)
    for place, term in enumerate(keys_of(content.terms, item)):
        weight = weights[place] * _rarity(content, term, log_of_all)
        known = taste.weights[bucket_of(term)]
        shared = weight * float32(known.term == term)
        whole, categories = whole + shared * known.whole, categories + shared * known.category
        square += weight * weight
        category_square += weight * weight * float32(term & IS_CATEGORY)
    one, tiny = float32(1), float32(_TINY)
    return whole, one / np.sqrt(square + tiny), categories, one / np.sqrt(category_square + tiny)


@step
def _centred(taste: Taste, numbers: Array, start: int) -> Vector:
    return load(numbers, start, WIDTH) - load(taste.mean[: len(numbers)], start, WIDTH)


@step
def _match_vector(taste: Taste, numbers: Array) -> tuple[float, float]:
    """The product with the taste's vector, and the inverse norm."""
    product = square = filled(float32(0), WIDTH)
    for start in range(0, len(numbers), WIDTH):
        own = _centred(taste, numbers, start)
        product, square = product + own * load(taste.vector, start, WIDTH), square + own * own
    return total(product), float32(1) / np.sqrt(total(square) + float32(_TINY))


@step
def _length_of(content: Content, item: int) -> int:
    lengths = keys_of(content.vectors, item)
    return int64(lengths[0]) if len(lengths) else 0


@subroutine
def spread(content: Content, taste: Taste, items: Array) -> None:
    """Make the taste of someone who liked these items, oldest first. `wipe` undoes it."""
    count, log_of_all = min(len(items), TASTE_ITEMS), _log_of_all(content)
    share, taste.length[0] = float32((1 - _DECAY) / (1 - _DECAY ** max(count, 1))), 0
    for back in range(count):
        item = int64(items[len(items) - 1 - back])
        _, scale, _, category_scale = _match(content, taste, item)
        for place, term in enumerate(keys_of(content.terms, item)):
            known = taste.weights[bucket_of(term)]
            weight = details_of(content.terms, item)[place] * _rarity(content, term, log_of_all)
            if weight > 0 and (known.whole == 0 or known.term == term):
                known.term = term
                known.whole += share * weight * scale
                known.category += share * weight * category_scale * float32(term & IS_CATEGORY)
        if _length_of(content, item):
            _add_vector(content, taste, item, share)
        share *= float32(_DECAY)


@step
def _add_vector(content: Content, taste: Taste, item: int, share: float) -> None:
    """Only vectors of one length are from one model. That of the newest item counts."""
    if not taste.length[0]:
        taste.length[0] = _length_of(content, item)
        for place in range(MOST_NUMBERS):
            mean = content.vector_sum[place] / (content.totals[0].vectors + _MEAN_PRIOR)
            taste.vector[place], taste.mean[place] = 0, mean
    if taste.length[0] == _length_of(content, item):
        numbers = details_of(content.vectors, item)
        scale = share * _match_vector(taste, numbers)[1]
        for start in range(0, len(numbers), WIDTH):
            added = load(taste.vector, start, WIDTH) + _centred(taste, numbers, start) * scale
            store(taste.vector, start, added)


@step
def wipe(content: Content, taste: Taste, items: Array) -> None:
    for item in items[-TASTE_ITEMS:]:
        for term in keys_of(content.terms, item):
            known = taste.weights[bucket_of(term)]
            known.term, known.whole, known.category = 0, 0, 0


@step
def cosines(content: Content, taste: Taste, item: int) -> tuple[float, float]:
    """How alike the item is to the taste, from 0 to 1: as a whole, and in its categories. Where
    both have vectors, those stand for the whole."""
    whole, scale, categories, category_scale = _match(content, taste, item)
    if taste.length[0] and taste.length[0] == _length_of(content, item):
        whole, scale = _match_vector(taste, details_of(content.vectors, item))
    return max(whole * scale, float32(0)), categories * category_scale


@subroutine
def find_sharing(content: Content, taste: Taste, items: Array, most: int, longest: int) -> int:
    """Fill `taste.found` with up to `most` items that share the rarest terms with these. Terms that
    over `longest` items have are passed over. Returns how many are found."""
    count, log_of_all = 0, _log_of_all(content)
    for item in items:
        for term in keys_of(content.terms, item):
            if 1 < content.counts[bucket_of(term)].holders <= longest:
                strength = _rarity(content, term, log_of_all) ** 2 + float32(_TINY)
                for other in keys_of(content.postings, bucket_of(term)):
                    taste.found[uint64(count)] = other
                    count += taste.sums[other] == 0
                    taste.sums[other] += strength
    for item in items:
        taste.sums[item] = 0
    for place, other in enumerate(taste.found[:count]):
        taste.strengths[place], taste.sums[other] = taste.sums[other], 0
    return keep_largest(taste.found[:count], taste.strengths[:count], 0.0, most)
