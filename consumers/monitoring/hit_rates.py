"""Live accuracy: was a like in each model's list before its batch was learned?"""

import time
from collections import deque
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from prometheus_client import CollectorRegistry, Counter, Gauge

from antrail.eventlog.formats.batch import Kind
from antrail.state.core.query import Query
from antrail.state.engine import Engine
from antrail.state.live.registry import COMPARED_MODELS

_LIST_LENGTH = 10
_RECENT_TRIALS = 500
_SHARE_OF_TIME = 0.01
_LONGEST_PAUSE = 60.0
_RANDOM = np.random.default_rng()


class _Trial(NamedTuple):
    user: str
    item: str
    hits: dict[str, bool]


class HitRates:
    """Tries as many first likes as a small share of the worker's time allows."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self._trials = Counter(
            "antrail_hit_trials", "Likes tried against each model's list.", registry=registry
        )
        self._hits = Counter(
            "antrail_hits",
            f"Tried likes that were in the user's top {_LIST_LENGTH} before they were learned.",
            ["model"],
            registry=registry,
        )
        self._ratio = Gauge(
            "antrail_hit_ratio",
            f"The share of hits in the last {_RECENT_TRIALS} trials.",
            ["model"],
            registry=registry,
        )
        self._recent = {model: deque[bool](maxlen=_RECENT_TRIALS) for model in COMPARED_MODELS}
        self._due = 0.0
        self._trial: _Trial | None = None
        self.latest: dict[str, float] = {}

    def before_batch(self, engine: Engine, batch: pa.RecordBatch) -> None:
        """If a trial is due, try one of the batch's likes."""
        self._trial = None
        row = _pick_like(batch) if time.monotonic() >= self._due else None
        if row is not None:
            user, item = batch["user"][row].as_py(), batch["item"][row].as_py()
            if not engine.likes(user, item):
                self._trial = _Trial(user, item, self._try(engine, user, item))

    def after_batch(self, engine: Engine) -> None:
        # A low rating turns out to be no like.
        if self._trial and engine.likes(self._trial.user, self._trial.item):
            self._record(self._trial.hits)

    def _try(self, engine: Engine, user: str, item: str) -> dict[str, bool]:
        started = time.thread_time()
        lists = {
            model: engine.recommend(user, Query(_LIST_LENGTH, model)) for model in COMPARED_MODELS
        }
        pause = (time.thread_time() - started) / _SHARE_OF_TIME
        self._due = time.monotonic() + min(pause, _LONGEST_PAUSE)
        return {model: item in dict(scored) for model, scored in lists.items()}

    def _record(self, hits: dict[str, bool]) -> None:
        self._trials.inc()
        for model, hit in hits.items():
            self._hits.labels(model).inc(hit)
            self._recent[model].append(hit)
        self.latest = {model: sum(recent) / len(recent) for model, recent in self._recent.items()}
        for model, ratio in self.latest.items():
            self._ratio.labels(model).set(ratio)


def _pick_like(batch: pa.RecordBatch) -> int | None:
    kinds = batch["kind"].to_numpy()
    likes = np.flatnonzero((kinds == Kind.LIKE) | (kinds == Kind.RATING))
    return int(_RANDOM.choice(likes)) if len(likes) else None
