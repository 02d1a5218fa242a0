import random

import pytest

from antrail.state.models.acf.update import CEILING
from tests.state.support import batch, engine_after, event, likes


def test_the_papers_rule_is_held_at_the_ceiling():
    rng = random.Random(0)
    events = [
        event("like", f"u{rng.randrange(150)}", f"i{rng.randrange(150)}") for _ in range(20_000)
    ]
    engine = engine_after(events, acf__rule="paper", acf__transmission_rate=0.5)
    amounts = [one.amount for item in engine.items() for one in engine.pheromones("item", item)]
    assert CEILING * 0.99 < max(amounts) < CEILING * 1.01


def test_repeats_deposit_nothing_on_the_item():
    engine = engine_after(likes({"a": "i", "b": "i"}))
    before = engine.pheromones("item", "i")
    engine.apply(batch([event("like", "b", "i")] * 50))
    assert engine.pheromones("item", "i") == before


def test_similar_users_share_a_taste():
    engine = engine_after(
        likes({"seed": "a b", "other": "x y", "one": "a b", "two": "a b", "far": "x y"})
    )
    found = engine.similar_users("two")
    assert [user for user, _ in found] == ["one"]
    assert dict(engine.similar_users("one"))["two"] == pytest.approx(found[0].score)


def test_iacf_answers_as_acf_until_its_warmup_and_then_by_cluster():
    camps = {
        f"{camp}{n}": " ".join(f"{camp}-{k}" for k in range(4)) for n in range(10) for camp in "ab"
    }
    engine = engine_after(likes(camps), iacf__warmup=81, iacf__clusters=2)
    assert engine.similarity("a3", "a-1", "iacf") == engine.similarity("a3", "a-1", "acf") < 0.9
    engine.apply(batch(likes({"a0": "a-9", "late": "b-1 b-2"})))
    assert engine.similarity("a3", "a-1", "iacf") > 0.99 < engine.similarity("late", "b-3", "iacf")
    assert engine.similarity("late", "a-1", "iacf") == 0
