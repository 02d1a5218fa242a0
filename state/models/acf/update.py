"""Ant Collaborative Filtering's update (Wang, Liao, Wu and Wu, Algorithm 1).

When a user and an item meet, each amount a on either side evaporates by
exp((|a| + λ) / (max|a| + λ) − 1), the side receives γ times what the other offers, amounts under σ
are cut off, and the K largest are kept. Both sides update from the values before the meeting.
"""

from typing import Annotated, NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import Mark, Unsaved
from antrail.state.arrays.jit import Array, float32, int64, kernel, prefetch, step, uint64
from antrail.state.arrays.simd import WIDTH, filled, load, magnitudes, store, total
from antrail.state.arrays.simd_math import exp
from antrail.state.arrays.top_k import keep_largest, largest
from antrail.state.core.settings import AcfSettings

# Under the paper's rule amounts grow without bound, so a vector is scaled down at this amount.
CEILING = 1e6
_USUAL_DAMPING = {"stable": 10.0, "paper": 1.0}
_PER_CACHE_LINE = 16


class Vectors(NamedTuple):
    """One sparse vector a row, in order of type and padded with zeros."""

    types: Array
    amounts: Array
    sizes: Array
    norms: Array


class Rule(NamedTuple):
    stable: bool
    transmission_rate: float
    evaporation_damping: float
    cutoff: float
    user_persistence: float
    item_persistence: float


class Pheromones(NamedTuple):
    users: Annotated[Vectors, Mark.USER]
    items: Annotated[Vectors, Mark.ITEM]
    rule: Rule
    # Scratch space: what the user offers, and a vector before it is cut.
    offer: Annotated[Vectors, Mark.UNSAVED]
    merged_types: Unsaved
    merged_amounts: Unsaved


def new_vectors(rows: int, width: int) -> Vectors:
    types, amounts = np.zeros((rows, width), np.uint32), np.zeros((rows, width), np.float32)
    return Vectors(types, amounts, np.zeros(rows, np.int32), np.zeros(rows, np.float32))


def new_pheromones(settings: AcfSettings, max_types: int) -> Pheromones:
    stable = settings.rule == "stable"
    rule = Rule(
        stable,
        settings.transmission_rate,
        settings.evaporation_damping or _USUAL_DAMPING[settings.rule],
        settings.cutoff,
        settings.user_persistence if stable else 1.0,
        settings.item_persistence if stable else 1.0,
    )
    return _with_scratch(new_vectors(0, max_types), new_vectors(0, max_types), rule)


def with_own_users(pheromones: Pheromones, rows: int) -> Pheromones:
    """The same items with new, empty users, in which `update_user` changes nothing shared."""
    items = pheromones.items
    return _with_scratch(new_vectors(rows, items.types.shape[1]), items, pheromones.rule)


def _with_scratch(users: Vectors, items: Vectors, rule: Rule) -> Pheromones:
    width = items.types.shape[1]
    merged = np.zeros(2 * width, np.uint32), np.zeros(2 * width, np.float32)
    return Pheromones(users, items, rule, new_vectors(1, width), *merged)


@step
def prefetch_vector(vectors: Vectors, row: int) -> None:
    prefetch(vectors.sizes, row)
    prefetch(vectors.norms, row)
    for index in range(0, vectors.types.shape[1], _PER_CACHE_LINE):
        prefetch(vectors.types[row], index)
        prefetch(vectors.amounts[row], index)


@step
def evaporate(amounts: Array, persistence: float, damping: float) -> None:
    """a ← a × exp((|a| + λ) / (max|a| + λ) − 1), after a ← a × persistence"""
    kept, offset = float32(persistence), float32(damping)
    scale = float32(1) / (largest(amounts) * kept + offset)
    for start in range(0, len(amounts), WIDTH):
        left = load(amounts, start, WIDTH) * kept
        store(amounts, start, left * exp((magnitudes(left) + offset) * scale - 1))


@step
def transmit(
    pheromones: Pheromones, to: Vectors, row: int, source: Vectors, giver: int, rate: float
) -> int:
    """Write `to[row] + rate × source[giver]` to the merged vector and return its size."""
    own_types, own_amounts, own_size = to.types[row], to.amounts[row], uint64(to.sizes[row])
    new_types, new_amounts = source.types[giver], source.amounts[giver]
    new_size, factor = uint64(source.sizes[giver]), float32(rate)
    types, amounts = pheromones.merged_types, pheromones.merged_amounts
    own = new = size = uint64(0)
    while own < own_size and new < new_size:
        # Which side comes next is unpredictable, so arithmetic stands in for a branch.
        take_own, take_new = own_types[own] <= new_types[new], new_types[new] <= own_types[own]
        types[size] = min(own_types[own], new_types[new])
        received = factor * new_amounts[new] * float32(take_new)
        amounts[size] = own_amounts[own] * float32(take_own) + received
        own, new, size = own + uint64(take_own), new + uint64(take_new), size + uint64(1)
    merged = _append(
        pheromones, int64(size), own_types[own:own_size], own_amounts[own:own_size], 1.0
    )
    return _append(pheromones, merged, new_types[new:new_size], new_amounts[new:new_size], factor)


@step
def _append(pheromones: Pheromones, size: int, types: Array, amounts: Array, factor: float) -> int:
    for start in range(0, len(types), WIDTH):
        store(pheromones.merged_types, size + start, load(types, start, WIDTH))
        store(pheromones.merged_amounts, size + start, load(amounts, start, WIDTH) * factor)
    return size + len(types)


@step
def cut_off(pheromones: Pheromones, to: Vectors, row: int, merged_size: int) -> None:
    """Store the merged vector's K largest amounts of at least σ. In a tie, lower types stay."""
    types, amounts = pheromones.merged_types[:merged_size], pheromones.merged_amounts[:merged_size]
    highest = largest(amounts)
    if highest > CEILING:
        for index in range(merged_size):
            amounts[index] *= float32(CEILING) / highest
    size = keep_largest(types, amounts, pheromones.rule.cutoff, to.types.shape[1])
    _store(to, row, types[:size], amounts[:size])


@step
def _store(to: Vectors, row: int, types: Array, amounts: Array) -> None:
    squares = filled(float32(0), WIDTH)
    for start in range(0, max(len(types), to.sizes[row]), WIDTH):
        some = load(amounts, start, WIDTH)
        store(to.types[row], start, load(types, start, WIDTH))
        store(to.amounts[row], start, some)
        squares += some * some
    to.sizes[row], to.norms[row] = len(types), np.sqrt(total(squares))


@step
def _set_unit(vectors: Vectors, row: int, own_type: int) -> None:
    vectors.types[row, 0], vectors.amounts[row, 0] = own_type, 1
    vectors.sizes[row], vectors.norms[row] = 1, 1


@step
def update_user(pheromones: Pheromones, user: int, item: int, strength: float) -> None:
    rule, users, items = pheromones.rule, pheromones.users, pheromones.items
    rate = rule.transmission_rate * strength
    if rule.stable and items.norms[item] > 0:
        rate /= items.norms[item]
    amounts = users.amounts[user, : users.sizes[user]]
    evaporate(amounts, rule.user_persistence, rule.evaporation_damping)
    cut_off(pheromones, users, user, transmit(pheromones, users, user, items, item, rate))


@step
def exchange(
    pheromones: Pheromones, user: int, item: int, own_type: int, to_user: float, to_item: float
) -> None:
    """One meeting. The strengths multiply γ: an event's weight, or a rating's signed deviation."""
    rule, users, items = pheromones.rule, pheromones.users, pheromones.items
    if rule.stable:
        _set_unit(pheromones.offer, 0, own_type)
    else:
        if users.sizes[user] == 0:
            _set_unit(users, user, own_type)
        size = users.sizes[user]
        _store(pheromones.offer, 0, users.types[user, :size], users.amounts[user, :size])
    update_user(pheromones, user, item, to_user)
    amounts = items.amounts[item, : items.sizes[item]]
    evaporate(amounts, rule.item_persistence, rule.evaporation_damping)
    rate = rule.transmission_rate * to_item
    cut_off(pheromones, items, item, transmit(pheromones, items, item, pheromones.offer, 0, rate))


@step
def drop_type(vectors: Vectors, row: int, dropped: int) -> None:
    types, amounts = vectors.types[row], vectors.amounts[row]
    size = 0
    for index in range(vectors.sizes[row]):
        types[size], amounts[size] = types[index], amounts[index]
        size += types[index] != dropped
    _store(vectors, row, types[:size], amounts[:size])


def purge_types(pheromones: Pheromones, gone: Array) -> None:
    """Drop from every vector the types that are true in `gone`."""
    _purge(pheromones.users, gone)
    _purge(pheromones.items, gone)


@kernel
def _purge(vectors: Vectors, gone: Array) -> None:
    """amounts[row, t] = 0 for every row, where gone[t]"""
    for row in range(len(vectors.sizes)):
        for index in range(vectors.sizes[row] - 1, -1, -1):
            if gone[vectors.types[row, index]]:
                drop_type(vectors, row, int64(vectors.types[row, index]))
