"""SASRec as a service: trained until it stops improving, then fine-tuned on each span of new likes.

Every history opens with a start token, so the network also learns what new users like first.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.peers import transformer
from benchmarks.peers.interface import Like
from benchmarks.peers.transformer import LENGTH, Batch

# Item i is the token i + 1.
START = 0
# Each change in the number of tokens compiles the network again.
TOKENS_AT_ONCE = 512
ROWS = 16
RATE = 0.002
VALIDATION_LIKES = 2000
# Fine-tuning takes the new likes, and as context this many earlier ones of the same users.
CONTEXT = 20
CONTEXT_IMPORTANCE = 0.1
FINE_ROWS = 8
FINE_RATE = 0.001
FINE_EPOCHS = 3
# The first training ends with fine-tuning on this last share of the likes, to catch up with trends.
LAST_SHARE = 0.02


class Sasrec:
    """The first training stops after `patience` epochs without a gain, or after `epochs` in all."""

    def __init__(self, epochs: int, patience: int) -> None:
        self._epochs, self._patience = epochs, patience
        self._random = np.random.default_rng(0)
        self._network = transformer.new_network(self._random)
        self._fitted = 0

    def retrain(self, likes: list[Like]) -> None:
        self._take(likes)
        if not self._fitted:
            self._fit()
            self._fitted = int(len(likes) * (1 - LAST_SHARE))
        self._fine_tune()
        self._fitted = len(likes)

    def rank(self, history: list[Like], n: int) -> list[int]:
        owned = [like.item + 1 for like in history if like.item + 1 < self._known]
        tokens = [START, *owned][-LENGTH:]
        inputs = np.pad(tokens, (0, LENGTH - len(tokens)))[None]
        states = transformer.encode(self._network.weights, inputs, np.arange(LENGTH)[None])
        scores = self._scores(np.asarray(states)[0, len(tokens) - 1])
        scores[[START, *owned]] = -np.inf
        top = np.argpartition(-scores, min(n, len(scores) - 1))[:n]
        return [token - 1 for token in top[np.argsort(-scores[top])].tolist() if token != START]

    def _take(self, likes: list[Like]) -> None:
        """Lays the likes out user by user. `_order` has each one's place in time."""
        users, items, _ = map(np.array, zip(*likes, strict=True))
        self._order = np.argsort(users, kind="stable")
        self._users, self._targets = users[self._order], items[self._order] + 1
        is_first = np.diff(self._users, prepend=-1) != 0
        self._inputs = np.where(is_first, START, np.roll(self._targets, 1))
        self._known = int(self._targets.max()) + 1
        missing = self._known - len(self._network.weights["tokens"])
        if missing > 0:
            more = missing + -missing % TOKENS_AT_ONCE
            self._network = transformer.grown(self._network, more, self._random)

    def _fit(self) -> None:
        everything = np.arange(len(self._order))
        held_out = self._random.permutation(everything) < min(
            VALIDATION_LIKES, len(everything) / 10
        )
        validation = list(self._batches(everything, held_out, ROWS))
        best, highest, waited = self._network, 0.0, 0
        for _ in range(self._epochs):
            for batch in self._batches(everything, ~held_out, ROWS):
                self._network = transformer.trained(self._network, batch, self._known, RATE)
            gain, waited = sum(map(self._gain, validation)), waited + 1
            if gain > highest:
                best, highest, waited = self._network, gain, 0
            if waited == self._patience:
                break
        self._network = best

    def _fine_tune(self) -> None:
        is_new = self._order >= self._fitted
        # A user's new likes come last, so an old one is context if a new one is soon to follow.
        ends = np.searchsorted(self._users, self._users, side="right") - 1
        taken = np.flatnonzero(is_new[np.minimum(np.arange(len(ends)) + CONTEXT, ends)])
        importance = np.where(is_new, 1, CONTEXT_IMPORTANCE)
        for _ in range(FINE_EPOCHS):
            for batch in self._batches(taken, importance, FINE_ROWS):
                self._network = transformer.trained(self._network, batch, self._known, FINE_RATE)

    def _batches(self, taken: np.ndarray, importance: np.ndarray, rows: int) -> Iterator[Batch]:
        """Joins the users' likes in a random order of users, and cuts that stream into rows."""
        turns = self._random.permutation(self._users[-1] + 1)
        stream = taken[np.argsort(turns[self._users[taken]], kind="stable")]
        padding = (0, -len(stream) % (rows * LENGTH))
        users, inputs, targets, weights = (
            np.pad(column[stream], padding).reshape(-1, LENGTH)
            for column in (self._users, self._inputs, self._targets, importance.astype(np.float32))
        )
        starts = np.where(np.diff(users, prepend=-1) != 0, np.arange(LENGTH), 0)
        positions = np.arange(LENGTH) - np.maximum.accumulate(starts, axis=1)
        for chosen in self._random.permutation(len(users)).reshape(-1, rows):
            yield Batch(inputs[chosen], positions[chosen], targets[chosen], weights[chosen])

    def _gain(self, batch: Batch) -> float:
        """The sum of NDCG, which goes on rising for many epochs after the loss has turned."""
        states = transformer.encode(self._network.weights, batch.inputs, batch.positions)
        counted = batch.importance > 0
        scores = self._scores(np.asarray(states)[counted])
        right = scores[np.arange(len(scores)), batch.targets[counted]]
        return float((1 / np.log2(2 + (scores > right[:, None]).sum(axis=1))).sum())

    def _scores(self, states: np.ndarray) -> np.ndarray:
        weights = self._network.weights
        tokens, biases = (np.asarray(weights[name])[: self._known] for name in ("tokens", "biases"))
        return states @ tokens.T + biases
