"""What a ranking peer is given and asked. Users and items are numbers, counted from 0."""

from typing import NamedTuple, Protocol

import numpy as np


class Like(NamedTuple):
    user: int
    item: int
    seconds: float


class Ranker(Protocol):
    def retrain(self, likes: list[Like]) -> None:
        """`likes` is everything so far, in time order."""

    def rank(self, history: list[Like], n: int) -> list[int]:
        """The best items for one user. Those in `history` do not count towards `n`."""


def best(scores: np.ndarray, n: int) -> np.ndarray:
    """The places of the `n` highest positive scores."""
    positive = np.flatnonzero(scores > 0)
    return positive[np.argsort(-scores[positive], kind="stable")[:n]]
