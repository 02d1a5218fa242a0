"""LCF's feed (section 2.2.2): random items, accepted so that their scores have a chosen density.

A user's scores x follow a power law x^−α. Accepting an item with a probability proportional to
x^(α + t) leaves the density x^t.
"""

import numpy as np

from antrail.state.arrays.jit import Array

# The law is fitted above this share of the user's highest score, and lower scores are raised to it.
LOWEST_SHARE = 0.01


def fit_exponent(scores: Array, minimum: float) -> float:
    """The maximum-likelihood α of scores that are all above `minimum`."""
    logs = np.log(scores / minimum)
    return float(1 + len(logs) / logs.sum())


def acceptance(scores: Array, target_exponent: float) -> Array:
    """The probability of accepting each item."""
    highest = min(scores.max(initial=0), 1.0)
    if highest <= 0:
        return np.ones(len(scores))
    minimum = highest * LOWEST_SHARE
    above = np.flatnonzero(scores > minimum)
    clipped = np.minimum(scores[above], highest)
    exponent = fit_exponent(clipped, minimum) + target_exponent
    accepted = np.full(len(scores), LOWEST_SHARE**exponent)
    accepted[above] = (clipped / highest) ** exponent
    return accepted


def sample(scores: Array, n: int, target_exponent: float, seed: int | None) -> Array:
    """The indexes of n distinct items, distributed as if drawn and accepted one at a time."""
    waits = np.random.default_rng(seed).standard_exponential(len(scores))
    waits /= acceptance(scores, target_exponent)
    first = np.argpartition(waits, n)[:n] if n < len(waits) else np.arange(len(waits))
    return first[np.argsort(waits[first])]
