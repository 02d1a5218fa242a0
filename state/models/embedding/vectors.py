"""The item vectors, and the step that each like moves them by.

A user is the decayed sum of their newest items' vectors. A like should score higher with that sum
than a few items drawn from everyone's recent likes. The step follows the gradient of that softmax,
with an Adagrad rate for each row. Since the others are drawn as often as they are liked, a product
of vectors says how much more than usual an item suits someone, and little of its popularity.
"""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import PerItem, Unsaved
from antrail.state.arrays.hashing import mix
from antrail.state.arrays.jit import Array, float32, int64, step, uint64
from antrail.state.arrays.ragged import keys_of
from antrail.state.arrays.simd import (
    WIDTH,
    Vector,
    filled,
    highest,
    load,
    row_of,
    set_row,
    store,
    total,
)
from antrail.state.arrays.simd_math import odds_of
from antrail.state.core.history import History
from antrail.state.core.support import LONGEST_BURST

# The figures below trade hit rate on the real logs against time.
DIMENSIONS = 32
RECENT_ITEMS = 12
DECAYS = (0.85 ** np.arange(RECENT_ITEMS)).astype(np.float32)
# What brings a decayed sum of so many unrelated vectors back to the length of one.
SCALES = (1 / np.sqrt(np.r_[1, np.cumsum(DECAYS**2)])).astype(np.float32)
RECENT_LIKES = 2048
_NEGATIVES = 7
_RATE, _LEAST_SQUARES = 0.15, 1e-3
_FIRST_SPREAD = 0.35
# Past so many likes in a burst the steps get smaller, so that one account cannot reshape the space.
_LIKES_IN_FULL = 20

# `newest` is the number of the item's newest like, counted from 1. It is 0 for one with no vector.
ROW = np.dtype([("squares", np.float32), ("newest", np.int64)])


class Embeddings(NamedTuple):
    vectors: PerItem
    rows: PerItem
    # Like number n is of `recent[n % RECENT_LIKES]`, unless that item has gone.
    recent: Array
    is_kept: Array
    likes: Array
    # The learner's scratch space.
    compared: Unsaved
    odds: Unsaved


def new_embeddings() -> Embeddings:
    return Embeddings(
        vectors=np.zeros((0, DIMENSIONS), np.float32),
        rows=np.zeros(0, ROW),
        recent=np.zeros(RECENT_LIKES, np.uint32),
        is_kept=np.zeros(RECENT_LIKES, np.bool_),
        likes=np.zeros(1, np.int64),
        compared=np.zeros(WIDTH, np.int64),
        odds=np.zeros(WIDTH, np.float32),
    )


@step
def vector_of(state: Embeddings, item: int) -> Vector:
    return row_of(state.vectors, item, DIMENSIONS)


@step
def recent_taste(state: Embeddings, items: Array) -> Vector:
    """Σ 0.85^k × the vector of the item k before the last, scaled"""
    count, taste = min(len(items), RECENT_ITEMS), filled(float32(0), DIMENSIONS)
    for back in range(count):
        taste += vector_of(state, items[uint64(len(items) - 1 - back)]) * DECAYS[back]
    return taste * SCALES[count]


@step
def learn(state: Embeddings, history: History, user: int, item: int) -> None:
    """For a like that has just become the user's newest."""
    state.likes[0] += 1
    number, earlier = state.likes[0], keys_of(history.liked, user)[:-1]
    if not state.rows[item].newest:
        for place in range(DIMENSIONS):
            draw = mix(uint64(number), uint64(place) << uint64(48)) >> uint64(48)
            state.vectors[item, place] = (float32(draw) / 2**16 - 0.5) * _FIRST_SPREAD
    burst = history.users[user].burst
    # With more likes in an hour than it holds, an account is taking them back and giving them anew.
    if len(earlier) and burst <= min(len(earlier) + 2, LONGEST_BURST):
        _step(state, earlier, _draw(state, item, number), float32(min(_LIKES_IN_FULL / burst, 1)))
    state.rows[item].newest = number
    state.recent[number % RECENT_LIKES], state.is_kept[number % RECENT_LIKES] = item, True


@step
def _draw(state: Embeddings, item: int, number: int) -> int:
    """List the liked item and then its rivals. Returns how many there are in all."""
    state.compared[0], count, span = item, 1, uint64(min(number, RECENT_LIKES))
    for negative in range(_NEGATIVES):
        draw = mix(uint64(number), uint64(negative) << uint64(56)) >> uint64(32)
        place = draw * span >> uint64(32)
        other = state.compared[count] = state.recent[place]
        count += state.is_kept[place] and other != item and state.rows[other].newest != 0
    return count


@step
def _step(state: Embeddings, earlier: Array, count: int, weight: float) -> None:
    taste, odds = recent_taste(state, earlier), state.odds
    store(odds, 0, filled(float32(-np.inf), WIDTH))
    for place in range(count):
        odds[place] = total(taste * vector_of(state, state.compared[place]))
    scores = load(odds, 0, WIDTH)
    store(odds, 0, odds_of(scores - highest(scores)))
    scale, square = float32(1) / total(load(odds, 0, WIDTH)), total(taste * taste)
    gradient = filled(float32(0), DIMENSIONS)
    for place in range(count):
        error = (float32(place == 0) - odds[place] * scale) * weight
        gradient += vector_of(state, state.compared[place]) * error
        _move(state, state.compared[place], taste, square, error)
    used, square = min(len(earlier), RECENT_ITEMS), total(gradient * gradient)
    for back in range(used):
        item = int64(earlier[uint64(len(earlier) - 1 - back)])
        _move(state, item, gradient, square, DECAYS[back] * SCALES[used])


@step
def _move(state: Embeddings, item: int, direction: Vector, square: float, size: float) -> None:
    """By `size` × `direction`, whose squared length is `square`, at the item's own rate."""
    row = state.rows[item]
    row.squares += size * size * square * float32(1 / DIMENSIONS)
    rate = float32(_RATE) / np.sqrt(row.squares + float32(_LEAST_SQUARES))
    set_row(state.vectors, item, vector_of(state, item) + direction * (size * rate))


@step
def forget_item(state: Embeddings, item: int) -> None:
    set_row(state.vectors, item, filled(float32(0), DIMENSIONS))
    state.rows[item].squares, state.rows[item].newest = 0, 0


@step
def list_recent(state: Embeddings, most: int, found: Array) -> int:
    """Put the items of the newest likes in `found`, once each. Returns how many there are."""
    count, last = 0, state.likes[0]
    for number in range(max(last - most, 0) + 1, last + 1):
        place = uint64(number) % uint64(RECENT_LIKES)
        item = found[uint64(count)] = state.recent[place]
        count += state.is_kept[place] & (state.rows[item].newest == number)
    return count
