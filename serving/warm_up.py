"""Work that is done at the start, since it would otherwise stall requests."""

import gc
import threading
from collections.abc import Iterator

from antrail.producers.shop import Shop, ShopPlan
from antrail.state.engine import Engine
from antrail.state.query import MODELS, Query
from antrail.state.replies import Replies
from antrail.state.settings import ModelSettings


def warm_up(stopping: threading.Event) -> None:
    for _ in _first_calls():
        if stopping.is_set():
            return
    # A full collection takes 0.1 s over the objects of numba and the libraries, which never die.
    gc.collect()
    gc.freeze()


def _first_calls() -> Iterator[object]:
    """On a spare engine. A request would compile the kernels while it holds the live one's lock."""
    engine = Engine(ModelSettings())
    for batch in Shop(ShopPlan(users=5, items=20, likes=20)).season():
        yield engine.screen(batch)
        yield engine.apply(batch)
    replies, user, item = Replies(engine, explain=True), engine.users()[0], engine.items()[0]
    for model in MODELS:
        query = Query(model=model)
        yield replies.user(user, query)
        yield replies.item(item, query)
        yield replies.visitor([item], query)
    yield replies.similar_users(user, Query())
    yield replies.feed(user, 1, seed=0)
