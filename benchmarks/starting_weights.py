"""Fits the blend's starting weights and prints them, for the signals' declarations.

Engines that share one set of weights take turns on the first 80% of each log, so no test span is
seen. A simulated shop teaches the click rate, and a log with repeats allowed the `own` signal.
"""

import numpy as np
import pyarrow as pa

from antrail.eventlog.common.settings_base import override
from antrail.producers.shop import Shop, ShopPlan
from antrail.state.core.settings import ModelSettings
from antrail.state.learning.learner import Learner
from antrail.state.live.store import Store
from antrail.state.models.blend.signal_registry import SIGNALS
from antrail.state.models.blend.weights import Weights, new_weights
from benchmarks import logs

TURNS = 400
EXAMPLES_PER_LOG = 8000
# Small, so that signals which stand in for each other do not get large opposite weights.
SPREAD = 0.03

Training = dict[str, tuple[pa.Table, dict[str, object]]]


def training_logs() -> Training:
    def early(log: pa.Table, share: float, **settings: object) -> tuple[pa.Table, dict]:
        log = log[: len(log) * 4 // 5]
        likes = np.count_nonzero(log["kind"].to_numpy() == 0)
        every = max(int(likes / (EXAMPLES_PER_LOG * share)), 1)
        return log, {"blend.sample_every": every, **settings}

    shop = pa.Table.from_batches(Shop(ShopPlan(users=5000, items=1500, likes=60_000)).season())
    return {name: early(logs.first_likes(name), 1) for name in logs.TIMESTAMPED} | {
        "shop": early(shop, 0.15),
        "repeats": early(logs.load("online-retail"), 0.2, **{"lists.repeats": True}),
    }


def fit(training: Training) -> np.ndarray:
    shared = new_weights()
    shared.values[:] = 0
    shared.starting_variance[:] = 0
    shared.covariance[:] = np.eye(len(shared.values)) * SPREAD**2
    stores = [(_store(shared, settings), log) for log, settings in training.values()]
    learners = [(Learner(store), store.tables.models.blend.sampler, log) for store, log in stores]
    for turn in range(TURNS):
        for learner, sampler, log in learners:
            sampler.examples[0] %= len(sampler.accounts)  # Keeps the examples evenly spaced.
            start, stop = len(log) * turn // TURNS, len(log) * (turn + 1) // TURNS
            learner.apply(log[start:stop].to_batches(), from_the_past=True)
    return shared.values.reshape(len(SIGNALS), -1)


def _store(shared: Weights, overrides: dict[str, object]) -> Store:
    store = Store(override(ModelSettings(), overrides))
    models = store.tables.models
    models = models._replace(blend=models.blend._replace(weights=shared))
    store.tables = store.tables._replace(models=models)
    return store


if __name__ == "__main__":
    for signal, row in zip(SIGNALS, fit(training_logs()), strict=True):
        print(f"{signal.name}: ({', '.join(f'{weight:.2f}' for weight in row)})")
