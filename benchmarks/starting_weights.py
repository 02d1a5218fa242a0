"""Fits the blend's starting weights and prints the table in state/starting_weights.py.

Engines that share one set of weights take turns on the first 80% of each log, so no test span is
seen. A simulated shop teaches the click rate, and a log with repeats allowed the `OWN` signal.
"""

import numpy as np
import pyarrow as pa

from antrail.eventlog.sections import override
from antrail.producers.shop import Shop, ShopPlan
from antrail.state.core.settings import ModelSettings
from antrail.state.learning.learner import Learner
from antrail.state.live.store import Store
from antrail.state.models.blend.signals.declaration import CONTEXTS, SIGNALS, Signal
from antrail.state.models.blend.weights import Weights, new_weights
from benchmarks import logs

TURNS = 400
LESSONS_PER_LOG = 8000
# Small, so that signals which stand in for each other do not get large opposite weights.
SPREAD = 0.03

Lessons = dict[str, tuple[pa.Table, dict[str, object]]]


def lessons() -> Lessons:
    def early(log: pa.Table, share: float, **settings: object) -> tuple[pa.Table, dict]:
        log = log[: len(log) * 4 // 5]
        likes = np.count_nonzero(log["kind"].to_numpy() == 0)
        every = max(int(likes / (LESSONS_PER_LOG * share)), 1)
        return log, {"blend.sample_every": every, **settings}

    shop = pa.Table.from_batches(Shop(ShopPlan(users=5000, items=1500, likes=60_000)).season())
    return {name: early(logs.first_likes(name), 1) for name in logs.TIMESTAMPED} | {
        "shop": early(shop, 0.15),
        "repeats": early(logs.load("online-retail"), 0.2, **{"lists.repeats": True}),
    }


def fit(taught: Lessons) -> np.ndarray:
    shared = new_weights(1)
    shared.values[:] = 0
    shared.starting_variance[:] = 0
    shared.covariance[:] = np.eye(len(shared.values)) * SPREAD**2
    learners = [(_learner(shared, settings), log) for log, settings in taught.values()]
    for turn in range(TURNS):
        shared.lessons[0] = 0  # Keeps the lessons evenly spaced.
        for learner, log in learners:
            start, stop = len(log) * turn // TURNS, len(log) * (turn + 1) // TURNS
            learner.apply(log[start:stop].to_batches(), from_the_past=True)
    return shared.values.reshape(SIGNALS, CONTEXTS)


def _learner(shared: Weights, overrides: dict[str, object]) -> Learner:
    store = Store(override(ModelSettings(), overrides))
    own = store.tables.weights
    weights = shared._replace(waits=own.waits, teachers=own.teachers, sample_every=own.sample_every)
    store.tables = store.tables._replace(weights=weights)
    return Learner(store)


if __name__ == "__main__":
    for signal, row in zip(Signal, fit(lessons()), strict=True):
        print(f"Signal.{signal.name}: ({', '.join(f'{weight:.2f}' for weight in row)}),")
