"""exp and ln in forms that are vectorised, and the same on every machine."""

import numpy as np

from antrail.state.arrays.jit import float32, step
from antrail.state.arrays.simd import WIDTH, Vector, filled, larger

# Odds are squared this often, so the lowest are e^−64.
_SQUARINGS = 6


@step
def exp(powers: Vector) -> Vector:
    """For powers from −1 to 0, to float32's precision."""
    series = filled(float32(1), WIDTH)
    for term in range(9, 0, -1):
        series = series * (powers * (1 / term)) + 1
    return series


@step
def odds_of(powers: Vector) -> Vector:
    """e to these powers, none of which is above 0."""
    odds = exp(larger(powers * (1 / 2**_SQUARINGS), -1))
    for _ in range(_SQUARINGS):
        odds = odds * odds
    return odds


@step
def log(value: float) -> float:
    """To within 1e-5."""
    bits = np.float32(value).view(np.int32)
    exponent = float32(np.int32((bits >> np.int32(23)) - np.int32(127)))
    mantissa = np.int32(bits & np.int32(0x7FFFFF) | np.int32(0x3F800000)).view(np.float32)
    ratio = float32((mantissa - float32(1)) / (mantissa + float32(1)))
    square = ratio * ratio
    series = float32(2 / 3) + square * (float32(2 / 5) + square * float32(2 / 7))
    return exponent * float32(0.69314718) + ratio * (float32(2) + square * series)
