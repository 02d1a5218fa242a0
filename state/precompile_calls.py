"""Calls each kernel on a tiny state, so that it is compiled. `warmup` runs the two parts."""

import sys

import pyarrow as pa

from antrail.eventlog.batch import Kind, event_batch
from antrail.state.arrays.jit import start_numba
from antrail.state.engine import Engine
from antrail.state.core.query import Query
from antrail.state.core.settings import IacfSettings, ModelSettings
from antrail.state.live.store import Store


def learning() -> None:
    engine = Engine(ModelSettings(iacf=IacfSettings(warmup=1)))
    users = [str(number) for number in range(20)]
    ratings = event_batch(kind=[Kind.RATING] * 20, user=users, item=["a"] * 20, value=[1] * 20)
    engine.screen(ratings)
    engine.apply(ratings)
    engine.apply(event_batch(kind=[Kind.FORGET], user=["0"]))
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
    engine.recommend_for(["a"], Query())
    engine.similar("a")
    engine.explain_for(["a"], ["a"])
    engine.similarity("user", "a")
    engine.feed("user")
    engine.recommend("user", Query(model="lcf"))


if __name__ == "__main__":
    {"learning": learning, "ranking": ranking}[sys.argv[1]]()
