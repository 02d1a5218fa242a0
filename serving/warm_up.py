"""Compiles or loads the queries' kernels early. A request would do it holding the engine's lock."""

from antrail.producers.shop import Shop, ShopPlan
from antrail.state.engine import Engine
from antrail.state.query import MODELS, Query
from antrail.state.replies import Replies
from antrail.state.settings import ModelSettings


def warm_up() -> None:
    engine = Engine(ModelSettings())
    for batch in Shop(ShopPlan(users=5, items=20, likes=20)).season():
        engine.apply(batch)
    replies, user, item = Replies(engine, explain=True), engine.users()[0], engine.items()[0]
    for model in MODELS:
        query = Query(model=model)
        replies.user(user, query)
        replies.item(item, query)
        replies.visitor([item], query)
    replies.similar_users(user, Query())
