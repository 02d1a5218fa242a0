"""Finds the largest magnitudes among float32 values."""

import numpy as np

from antrail.state.arrays.jit import Array, float32, int64, step, subroutine
from antrail.state.arrays.simd import (
    WIDTH,
    compressed,
    count_true,
    filled,
    highest,
    larger,
    load,
    magnitudes,
    store,
)


@step
def largest(values: Array) -> float:
    found = filled(float32(0), WIDTH)
    for start in range(0, len(values), WIDTH):
        found = larger(found, magnitudes(load(values, start, WIDTH)))
    return float32(highest(found))


@step
def _bits(magnitude: float) -> int:
    """As integers, magnitudes keep their order and can be bisected to the last digit."""
    return int64(np.float32(magnitude).view(np.int32))


@step
def _magnitude(bits: int) -> float:
    return float32(np.int32(bits).view(np.float32))


@step
def _count_at_least(values: Array, bound: float) -> int:
    count = 0
    for start in range(0, len(values), WIDTH):
        count += count_true(magnitudes(load(values, start, WIDTH)) >= bound)
    return count


@step
def _bound(values: Array, lowest: float, most: int) -> tuple[float, int]:
    """The smallest magnitude to keep, and how many reach it: more than `most` only in a tie."""
    low = max(_bits(lowest), 1)
    count = _count_at_least(values, _magnitude(low))
    high = _bits(largest(values)) + 1 if count > most else low
    while count > most and high - low > 1:
        middle = (low + high) // 2
        found = _count_at_least(values, _magnitude(middle))
        low, high, count = (middle, high, found) if found >= most else (low, middle, count)
    return _magnitude(low), count


@subroutine
def keep_largest(keys: Array, values: Array, lowest: float, most: int) -> int:
    """Move to the front, in order, the `most` largest values of at least `lowest` and their keys.

    In a tie the earlier ones stay, and zeros never do. Returns how many there are.
    """
    bound, count = _bound(values, lowest, most)
    last = len(values)
    while count > most:
        last -= 1
        if abs(values[last]) == bound:
            values[last], count = 0, count - 1
    size = 0
    for start in range(0, len(values), WIDTH):
        some = load(values, start, WIDTH)
        kept = magnitudes(some) >= bound
        store(keys, size, compressed(load(keys, start, WIDTH), kept))
        store(values, size, compressed(some, kept))
        size += count_true(kept)
    return size
