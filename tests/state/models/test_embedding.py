import random

from antrail.state.core.query import Query
from tests.state.support import batch, engine_after, event, ids, likes


def camps():
    rng = random.Random(0)
    histories = {
        f"u{n}": " ".join(f"{'abcd'[n % 4]}{item}" for item in rng.sample(range(25), 8))
        for n in range(600)
    }
    return likes(histories)


def test_what_is_liked_together_lies_together():
    engine, query = engine_after(camps()), Query(model="embedding")
    for number, camp in enumerate("abcd"):
        assert {item[0] for item in ids(engine.similar(f"{camp}3", query))} == {camp}
        assert {item[0] for item in ids(engine.recommend(f"u{number}", query))} == {camp}


def test_liking_and_unliking_over_and_over_moves_nothing_more():
    engine = engine_after(camps() + likes({"bot": "a1 a2"}))
    cycle = [event("like", "bot", "b1"), event("unlike", "bot", "b1")]
    engine.apply(batch(cycle * 5))
    before = engine.snapshot().arrays["models.embedding.vectors"]
    engine.apply(batch(cycle * 500))
    assert (engine.snapshot().arrays["models.embedding.vectors"] == before).all()


def test_an_erased_item_leaves_no_vector_and_no_place_among_the_recent():
    engine = engine_after(camps() + likes({"gone": "a1 secret"}))
    row, state = engine._store.items.rows["secret"], engine._store.tables.models.embedding
    assert state.vectors[row].any()
    engine.apply(batch([event("forget", "gone")]))
    assert not state.vectors[row].any()
    assert row not in state.recent
