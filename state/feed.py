"""LCF's feed (section 2.2.2): random items, accepted so that their scores have a chosen density.

A user's scores x follow a power law x^−α. Accepting an item with a probability proportional to
x^(α + t) leaves the density x^t.
"""

import numpy as np

from antrail.state.compiled import Array

# The law is fitted above this share of the user's highest score, and lower scores are raised to it.
LOWEST_SHARE = 0.01


def fit_exponent(scores: Array, minimum: float) -> float:
    """The maximum-likelihood α of the scores above `minimum`."""
    logs = np.log(scores[scores > minimum] / minimum)
    return float(1 + len(logs) / logs.sum())


def acceptance(scores: Array, target_exponent: float) -> Array:
    """The probability of accepting each item."""
    highest = min(scores.max(initial=0), 1.0)
    if highest <= 0:
        return np.ones(len(scores))
    minimum = highest * LOWEST_SHARE
    clipped = np.clip(scores, minimum, highest)
    accepted: Array = (clipped / highest) ** (fit_exponent(clipped, minimum) + target_exponent)
    return accepted


def sample(scores: Array, n: int, target_exponent: float, seed: int | None) -> Array:
    """The indexes of n distinct items, distributed as if drawn and accepted one at a time."""
    waits = np.random.default_rng(seed).exponential(size=len(scores))
    return np.argsort(waits / acceptance(scores, target_exponent))[:n]
