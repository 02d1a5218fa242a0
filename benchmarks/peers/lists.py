"""Tunes the ranking peers and runs them under `next`, with live histories and periodic retrains."""

import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from antrail.evaluation.log import Log
from antrail.evaluation.metrics import Estimate, ListScores
from antrail.evaluation.plan import make_plan
from antrail.evaluation.protocols import Trial, cut, next_event
from benchmarks.peers.cache import cached, digest
from benchmarks.peers.interface import Like, Ranker
from benchmarks.peers.rankers import RANKERS

PLAN = make_plan()
N = PLAN.n
RETRAINS = 20
TUNING_RETRAINS = 5


class Tuned(NamedTuple):
    peer: str
    parameters: dict[str, Any]
    hit_rate: Estimate
    lists: list[list[str]]


def tuned_peers(likes: pa.Table) -> Iterator[Tuned]:
    """Tune each peer, as a rule on the span before the test span, then test it."""
    likes = likes.filter(Log(likes).interactions)  # No peer reads the catalogue.
    log, share = Log(likes), PLAN.test_share
    test = _Exam(next_event(log, share, PLAN.questions), RETRAINS)
    before = Log(likes[: cut(log, 1 - share)])
    tuning = _Exam(next_event(before, share / (1 - share), PLAN.questions), TUNING_RETRAINS)
    for peer, kind in RANKERS.items():
        best = (test if kind.is_tuned_on_test else tuning).best_parameters(peer)
        yield Tuned(peer, best, test.hit_rate(peer, best), test.lists(peer, best))


class _Exam:
    def __init__(self, trial: Trial, retrains: int) -> None:
        self._trial = trial
        self._retrains = retrains
        self._digest = digest(trial)

    def best_parameters(self, peer: str) -> dict[str, Any]:
        grid = RANKERS[peer].grid
        return max(grid, key=lambda one: self.hit_rate(peer, one).value) if grid[1:] else grid[0]

    def lists(self, peer: str, parameters: dict[str, Any]) -> list[list[str]]:
        key = [self._digest, self._retrains, peer, parameters]
        return cached(key, lambda: self._sit(peer, parameters))

    def hit_rate(self, peer: str, parameters: dict[str, Any]) -> Estimate:
        questions = [question for step in self._trial for question in step.questions]
        return ListScores(questions, self.lists(peer, parameters), N).hit_rate()

    def _sit(self, peer: str, parameters: dict[str, Any]) -> list[list[str]]:
        print(f"{peer} {parameters}, {self._retrains} retrains", file=sys.stderr)
        asked = sum(len(step.questions) for step in self._trial)
        lists: list[list[str]] = []
        retrained = 0
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            kind = RANKERS[peer]
            service = _Service(kind.build(**parameters), kind.serves_new_users)
            for step in self._trial:
                service.record(step.training)
                if kind.is_live or len(lists) * self._retrains >= retrained * asked:
                    service.retrain()
                    retrained += 1
                lists += [service.recommend(question.user) for question in step.questions]
        return lists


class _Service:
    """What a team would put around a batch model: live histories, and live popularity to top up."""

    def __init__(self, ranker: Ranker, serves_new_users: bool) -> None:
        self._ranker = ranker
        self._serves_new_users = serves_new_users
        self._likes: list[Like] = []
        self._histories: dict[str, list[Like]] = defaultdict(list)
        self._users: dict[str, int] = {}
        self._items: dict[str, int] = {}
        self._names: list[str] = []
        self._counts: list[int] = []

    def record(self, events: pa.Table) -> None:
        columns = (events[name].to_pylist() for name in ("user", "item", "time"))
        for user, item, time in zip(*columns, strict=True):
            if item not in self._items:
                self._items[item] = len(self._names)
                self._names.append(item)
                self._counts.append(0)
            like = Like(
                self._users.setdefault(user, len(self._users)), self._items[item], time / 1e6
            )
            self._counts[like.item] += 1
            self._likes.append(like)
            self._histories[user].append(like)

    def retrain(self) -> None:
        self._ranker.retrain(self._likes)

    def recommend(self, user: str) -> list[str]:
        history = self._histories[user]
        owned = {like.item for like in history}
        ranked = self._ranker.rank(history, N) if history or self._serves_new_users else []
        if len(set(ranked) - owned) < N:
            ranked += np.argsort(-np.array(self._counts), kind="stable")[: len(owned) + N].tolist()
        return [self._names[item] for item in dict.fromkeys(ranked) if item not in owned][:N]
