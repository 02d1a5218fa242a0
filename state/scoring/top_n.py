"""Keeps the best items offered to it. Equal scores go in the order of the items' ids."""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, int64, step, subroutine
from antrail.state.arrays.ragged import Ragged, keys_of
from antrail.state.arrays.simd import WIDTH, count_true, load
from antrail.state.scoring.item_filter import ItemFilter, admits

# Impressions that cost an item nothing in a user's list.
FREE_IMPRESSIONS = 2


class TopN(NamedTuple):
    """A heap with the worst item first, until `finish` sorts it."""

    items: Array
    scores: Array
    size: Array
    item_filter: ItemFilter
    spellings: Ragged
    # How often the user was shown each item without liking it, and what each showing costs.
    impressions: Array
    fatigue: float


@step
def _is_worse(top: TopN, item: int, score: float, place: int) -> bool:
    if score != top.scores[place]:
        return bool(score < top.scores[place])
    own, other = keys_of(top.spellings, item), keys_of(top.spellings, top.items[place])
    for index in range(min(len(own), len(other))):
        if own[index] != other[index]:
            return bool(own[index] > other[index])
    return len(own) > len(other)


@subroutine
def _sift_down(top: TopN, size: int, item: int, score: float) -> None:
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _is_worse(top, top.items[child + 1], top.scores[child + 1], child):
            child += 1
        if _is_worse(top, item, score, child):
            break
        top.items[place], top.scores[place] = top.items[child], top.scores[child]
        place = child
    top.items[place], top.scores[place] = item, score


@subroutine
def _push(top: TopN, item: int, score: float) -> None:
    place = top.size[0]
    top.size[0] += 1
    while place > 0 and _is_worse(top, item, score, (place - 1) // 2):
        parent = (place - 1) // 2
        top.items[place], top.scores[place] = top.items[parent], top.scores[parent]
        place = parent
    top.items[place], top.scores[place] = item, score


@step
def offer(top: TopN, item: int, score: float) -> float:
    """Returns the score that the next item has to reach."""
    if admits(top.item_filter, item):
        if top.impressions[item] > FREE_IMPRESSIONS and score > 0:
            score *= top.fatigue ** float(top.impressions[item] - FREE_IMPRESSIONS)
        if top.size[0] < len(top.items):
            _push(top, item, score)
        elif not _is_worse(top, item, score, 0):
            _sift_down(top, top.size[0], item, score)
    return float(top.scores[0]) if top.size[0] == len(top.items) else -np.inf


@subroutine
def offer_all(top: TopN, scores: Array) -> None:
    """Offer every item whose score is not NaN."""
    bar = -np.inf
    for start in range(0, len(scores), WIDTH):
        if count_true(load(scores, start, WIDTH) >= bar):
            for item in range(start, min(start + WIDTH, len(scores))):
                if scores[item] >= bar:
                    bar = offer(top, item, scores[item])


@subroutine
def finish(top: TopN) -> int:
    """Sort the items from best to worst, empty the heap and return how many there are."""
    size, top.size[0] = top.size[0], 0
    for last in range(size - 1, 0, -1):
        item, score = top.items[last], top.scores[last]
        top.items[last], top.scores[last] = top.items[0], top.scores[0]
        _sift_down(top, last, item, score)
    return int64(size)
