"""Finds the largest magnitudes among float32 values, with loops that are vectorised."""

import numpy as np

from antrail.state.compiled import Array, float32, int32, int64, step


@step
def magnitude_bits(value: float) -> int:
    """|value| as an integer that orders the same way. Float reductions would not be vectorised."""
    return int32(np.float32(value).view(np.int32) & np.int32(0x7FFFFFFF))


@step
def largest(values: Array) -> float:
    bits = int32(0)
    for index in range(len(values)):
        bits = max(bits, magnitude_bits(values[index]))
    return float32(np.int32(bits).view(np.float32))


@step
def _count_at_least(values: Array, bits: int) -> int:
    count, bound = int32(0), int32(bits)
    for index in range(len(values)):
        count = int32(count + int32(magnitude_bits(values[index]) >= bound))
    return int64(count)


@step
def _bound(values: Array, lowest: float, most: int) -> tuple[int, int]:
    """Bisect for the smallest magnitude kept. Returns its bits and how many equal to it fit."""
    low = int64(magnitude_bits(lowest))
    count = _count_at_least(values, low)
    if count <= most:
        return low, most
    high, above = int64(magnitude_bits(largest(values))) + 1, 0
    while count != most and high - low > 1:
        middle = (low + high) // 2
        found = _count_at_least(values, middle)
        if found >= most:
            low, count = middle, found
        else:
            high, above = middle, found
    return low, most - above


@step
def keep_largest(keys: Array, values: Array, lowest: float, most: int) -> int:
    """Move to the front, in order, the `most` largest values of at least `lowest` and their keys.

    In a tie the earlier ones stay. Returns how many there are.
    """
    bound, ties = _bound(values, lowest, most)
    size = np.uint64(0)
    for index in range(len(values)):
        bits = magnitude_bits(values[index])
        keys[size], values[size] = keys[index], values[index]
        ties -= bits == bound
        size += np.uint64((bits > bound) | ((bits == bound) & (ties >= 0)))
    return int64(size)
