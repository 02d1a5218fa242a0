"""Each item's terms and vector, and for each term the newest items that have it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from antrail.state.arrays import array_tree, ragged
from antrail.state.arrays.array_tree import ItemValues, Mark
from antrail.state.arrays.jit import Array, float32, int64, kernel, step
from antrail.state.arrays.ragged import ABSENT, NO_DETAILS, Ragged, details_of, keys_of, new_ragged
from antrail.state.arrays.simd_math import log
from antrail.state.core.catalogue import Listing
from antrail.state.models.content.terms import MOST_NUMBERS, Encoded, encode

# Terms with the same upper bits share a count and a list of items. They never match each other.
BUCKETS = 1 << 16
MOST_POSTINGS = 64
COUNT = np.dtype([("holders", np.int32), ("log", np.float32)])
TOTALS = np.dtype([("described", np.int64), ("vectors", np.int64)])


class Content(NamedTuple):
    # A term's detail is its weight in the item.
    terms: ItemValues
    # The details are the vector's numbers. Each key is the length at which it was sent.
    vectors: ItemValues
    postings: Ragged
    counts: Array
    vector_sum: Array
    totals: Array


def new_content() -> Content:
    nothing = np.zeros(0, np.uint32), np.zeros(0, NO_DETAILS)
    return Content(
        terms=new_ragged(np.dtype(np.float32)),
        vectors=new_ragged(np.dtype(np.float32)),
        postings=ragged.unpack(np.zeros(BUCKETS, np.int32), *nothing),
        counts=np.zeros(BUCKETS, COUNT),
        vector_sum=np.zeros(MOST_NUMBERS),
        totals=np.zeros(1, TOTALS),
    )


def with_room(content: Content, encoded: Encoded) -> Content:
    terms = len(encoded.terms)
    return content._replace(
        terms=ragged.with_free(content.terms, terms),
        vectors=ragged.with_free(content.vectors, len(encoded.numbers)),
        postings=ragged.with_free(
            content.postings, ragged.room_for_appends(terms, min(terms, BUCKETS), MOST_POSTINGS)
        ),
    )


@step
def bucket_of(term: int) -> int:
    return int64(term) >> 16


@step
def describe(content: Content, encoded: Encoded, item: int, listing: int) -> None:
    """Replace an item's content with that of a listing."""
    _remove(content, item)
    first, stop = encoded.term_bounds[listing], encoded.term_bounds[listing + 1]
    ragged.resize(content.terms, item, stop - first)
    for place in range(stop - first):
        keys_of(content.terms, item)[place] = encoded.terms[first + place]
        details_of(content.terms, item)[place] = encoded.weights[first + place]
        bucket = bucket_of(encoded.terms[first + place])
        if content.postings.spans[bucket].size == MOST_POSTINGS:
            ragged.remove(content.postings, bucket, content.postings.spans[bucket].start)
        content.postings.details[ragged.append(content.postings, bucket, item)] = 0
    first, stop = encoded.number_bounds[listing], encoded.number_bounds[listing + 1]
    ragged.resize(content.vectors, item, stop - first)
    for place in range(stop - first):
        keys_of(content.vectors, item)[place] = encoded.lengths[listing]
        details_of(content.vectors, item)[place] = encoded.numbers[first + place]
    _count(content, item, 1)


def indexed(items: int, listings: Mapping[int, Listing]) -> Content:
    """For a state with so many item rows, and these listings by row."""
    encoded = encode(list(listings.values()))
    content = with_room(array_tree.grow(new_content(), {Mark.ITEM: items}), encoded)
    _describe_all(content, encoded, np.fromiter(listings, np.int64))
    return content


@kernel
def _describe_all(content: Content, encoded: Encoded, items: Array) -> None:
    """Give items[k] the content of listing k."""
    for listing, item in enumerate(items):
        describe(content, encoded, item, listing)


@kernel
def remove_items(content: Content, items: Array) -> None:
    """Take these items out of the counts and the postings."""
    for item in items:
        _remove(content, item)


@step
def _remove(content: Content, item: int) -> None:
    _count(content, item, -1)
    for term in keys_of(content.terms, item):
        position = ragged.find(content.postings, bucket_of(term), item)
        if position != ABSENT:
            ragged.remove(content.postings, bucket_of(term), position)


@step
def _count(content: Content, item: int, change: int) -> None:
    terms, numbers = keys_of(content.terms, item), details_of(content.vectors, item)
    content.totals[0].described += change * (len(terms) > 0)
    content.totals[0].vectors += change * (len(numbers) > 0)
    for term in terms:
        count = content.counts[bucket_of(term)]
        count.holders += change
        count.log = log(float32(max(count.holders, 1)))
    for place, number in enumerate(numbers):
        content.vector_sum[place] += change * number
