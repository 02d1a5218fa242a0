"""Calls each kernel on a tiny state, so that it is compiled. `precompile` runs the two parts."""

import sys

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.state.arrays.jit import start_numba
from antrail.state.core.query import Query
from antrail.state.core.settings import IacfSettings, ModelSettings
from antrail.state.engine import Engine
from antrail.state.live.registry import REGISTERED
from antrail.state.live.store import Store
from antrail.state.models.content.index import indexed, remove_items
from antrail.state.models.lcf.user_scores import GROUP_SIZE, sum_for_group


def learning() -> None:
    engine = Engine(ModelSettings(iacf=IacfSettings(warmup=1)))
    users = [str(number) for number in range(20)]
    ratings = event_batch(kind=[Kind.RATING] * 20, user=users, item=["a"] * 20, value=[5] * 20)
    engine.screen(ratings)
    engine.apply(ratings)
    engine.apply(event_batch(kind=[Kind.FORGET], user=["0"]))
    remove_items(indexed(0, {}), np.zeros(0, np.int64))
    engine.predict("1", "a")
    engine.snapshot()
    start_numba()


def ranking() -> None:
    """Starts from ids alone, since learning is being compiled beside it."""
    store = Store(ModelSettings())
    store.users.intern(pa.array(["user"]))
    store.take_in(store.items.intern(pa.array(["a"]))[1])
    store.tables.history.likes[0] = 1
    engine = Engine(store.settings, store.snapshot())
    for model in REGISTERED:
        if model.score_for_user:
            engine.recommend_for(["a"], Query(model=model.name))
            engine.explain_for(["a"], ["a"], model.name)
    engine.similar("a")
    engine.explain_similar("a", ["a"])
    engine.similarity("user", "a")
    engine.feed("user")
    votes, sums = np.zeros((1, GROUP_SIZE)), np.zeros((GROUP_SIZE, 0))
    sum_for_group(store.tables.history, 0, np.zeros(0, np.int64), votes, sums)


if __name__ == "__main__":
    {"learning": learning, "ranking": ranking}[sys.argv[1]]()
