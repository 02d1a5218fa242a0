"""Metrics, each with a 95% confidence interval.

One user's answers are not independent of each other, so every interval takes users as its sample.
"""

import math
from collections import Counter
from collections.abc import Sequence, Set

import msgspec
import numpy as np
from numpy.typing import NDArray

from antrail.evaluation.protocols import Question, Rating

Z = 1.96

Floats = NDArray[np.float64]


class Estimate(msgspec.Struct, frozen=True):
    value: float
    low: float
    high: float


class ListScores:
    """How well `lists` of up to `n` items answer `questions`."""

    def __init__(
        self, questions: Sequence[Question], lists: Sequence[Sequence[str]], n: int
    ) -> None:
        self._lists = lists
        self._n = n
        self._ranks = np.arange(1, n + 1)
        self._users = _number([question.user for question in questions])
        self._wanted = np.array([len(question.wanted) for question in questions])
        self._compared = [row for row, one in enumerate(questions) if one.other is not None]
        self._hits = np.zeros((len(questions), n), bool)
        for row, (question, items) in enumerate(zip(questions, lists, strict=True)):
            self._hits[row, : len(items)] = [item in question.wanted for item in items]

    def hit_rate(self) -> Estimate:
        """The share of wanted items that were listed."""
        return _share(self._users, self._hits.sum(axis=1), self._wanted)

    def precision(self) -> Estimate:
        return self._mean(self._hits.mean(axis=1))

    def ranking_accumulation(self) -> Estimate:
        """A hit costs rank / n and any other place (n + 1) / n, so lower is better."""
        worst = self._n + 1
        savings = worst - self._ranks
        saved = self._mean(self._hits @ savings / savings.sum())
        return Estimate(*(worst * (1 - x / 2) for x in (saved.value, saved.high, saved.low)))

    def ndcg(self) -> Estimate:
        gains = 1 / np.log2(self._ranks + 1)
        ideal = gains.cumsum()[np.minimum(self._wanted, self._n) - 1]
        return self._mean(self._hits @ gains / ideal)

    def mrr(self) -> Estimate:
        return self._mean((self._hits / self._ranks).max(axis=1))

    def coverage(self, catalogue_size: int) -> Estimate:
        """The share of all items that were in some list. The interval is a jackknife's."""
        shown = {
            (user, item)
            for user, items in zip(self._users.tolist(), self._lists, strict=True)
            for item in items
        }
        audience = Counter(item for _, item in shown)
        sole_viewers = np.array([user for user, item in shown if audience[item] == 1], int)
        lost_without = np.bincount(sole_viewers, minlength=self._users.max() + 1)
        margin = Z * math.sqrt((len(lost_without) - 1) * lost_without.var()) / catalogue_size
        value = len(audience) / catalogue_size
        return Estimate(value, max(value - margin, 0.0), min(value + margin, 1.0))

    def overlap(self, others: Sequence[Sequence[str]]) -> Estimate | None:
        """How many items two lists share. `others` has a list for each question with an `other`."""
        if not others:
            return None
        pairs = zip(self._compared, others, strict=True)
        shared = np.array([len(set(self._lists[row]).intersection(other)) for row, other in pairs])
        users = np.unique(self._users[self._compared], return_inverse=True)[1]
        share = _share(users, shared, np.full(len(shared), self._n))
        return Estimate(*(self._n * x for x in (share.value, share.low, share.high)))

    def share_of(self, items: Set[str]) -> Estimate | None:
        """The share of all listed places that these items take."""
        places = np.array([len(listed) for listed in self._lists])
        taken = np.array([sum(item in items for item in listed) for listed in self._lists])
        return _share(self._users, taken, places) if places.any() else None

    def _mean(self, values: Floats) -> Estimate:
        return _share(self._users, values, np.ones(len(values)))


def rmse(ratings: Sequence[Rating], predictions: Sequence[float]) -> Estimate:
    errors = np.array([rating.value for rating in ratings]) - predictions
    users = _number([rating.user for rating in ratings])
    mean, variance = _ratio(users, errors**2, np.ones(len(errors)))
    margin = Z * math.sqrt(variance)
    return Estimate(*(math.sqrt(max(x, 0)) for x in (mean, mean - margin, mean + margin)))


def _number(users: list[str]) -> NDArray[np.int64]:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(user, len(numbers)) for user in users], np.int64)


def _ratio(users: NDArray[np.int64], parts: Floats, wholes: Floats) -> tuple[float, float]:
    """sum(parts) / sum(wholes), and its variance when users are drawn at random."""
    ratio = parts.sum() / wholes.sum()
    residuals = np.bincount(users, parts - ratio * wholes) / wholes.sum()
    count = len(residuals)
    return float(ratio), float(residuals @ residuals) * count / max(count - 1, 1)


def _share(users: NDArray[np.int64], parts: Floats, wholes: Floats) -> Estimate:
    """Wilson's interval at the effective sample size. It has a width even when nothing hit."""
    share, variance = _ratio(users, parts, wholes)
    share = min(share, 1.0)
    spread = share * (1 - share)
    size = spread / variance if variance > 1e-24 and spread else int(users.max()) + 1
    centre = share + Z**2 / (2 * size)
    margin = Z * math.sqrt(spread / size + (Z / (2 * size)) ** 2)
    low, high = ((centre + side * margin) / (1 + Z**2 / size) for side in (-1, 1))
    return Estimate(share, min(max(low, 0.0), share), max(min(high, 1.0), share))
