"""A short list skips most of the catalogue, and must still be the start of the whole list."""

import random

import numpy as np
import pytest

from antrail.state.core.query import Query
from antrail.state.core.settings import HOUR
from antrail.state.engine import Engine
from tests.state import reference
from tests.state.support import START, batch, engine_after, event, ids

USERS = [f"u{number}" for number in range(300)]
ITEMS = [f"i{number}" for number in range(700)]
WHOLE = 10**6


def stream(count, seed=0, impressions=0):
    """What is popular keeps changing, and one like in six is taken back."""
    rng, events, liked = random.Random(seed), [], []
    for number in range(count):
        time = START + number * HOUR // 60
        user = rng.choice(USERS)
        shown = [ITEMS[(number // 50 + int(600 * rng.random() ** 3)) % 700] for _ in range(4)]
        events += [event("impression", user, item, time) for item in shown[:impressions]]
        events.append(event("like", user, shown[0], time, weight=rng.randint(1, 8) / 2))
        liked.append((user, shown[0]))
        if number % 6 == 0:
            events.append(event("unlike", *rng.choice(liked[-200:]), time))
    return events


@pytest.mark.parametrize("half_life", [0.02, 24])
def test_trending_from_its_leaders_is_trending_of_all(half_life):
    engine, events = engine_after(trending__half_life_hours=half_life), stream(4000)
    for start in range(0, len(events), 150):
        engine.apply(batch(events[start : start + 150]))
        restored = Engine(engine.settings, engine.snapshot())
        whole = engine.trending(Query(WHOLE))
        for one in (engine, restored):
            for n, skipped in ((10, 0), (120, 0), (10, 118)):
                found = one.trending(Query(n, exclude=ids(whole[:skipped])))
                assert found == whole[skipped : skipped + n]


def test_an_item_leads_once_the_leaders_have_lost_their_likes():
    leaders = [event("like", "a", f"i{n}", START, weight=5) for n in range(200)]
    lesser = [event("like", "b", f"i{n}", START, weight=1) for n in range(200)]
    engine = engine_after([*leaders, *lesser, event("like", "c", "steady", START, weight=2)])
    restored = Engine(engine.settings, engine.snapshot())
    for one in (engine, restored):
        one.apply(batch([event("unlike", "a", f"i{n}", START) for n in range(200)]))
        assert ids(one.trending(Query(1))) == ["steady"]


@pytest.mark.parametrize("impressions", [0, 4])
@pytest.mark.parametrize("model", [None, "lcf", "acf", "iacf"])
def test_a_short_list_is_the_start_of_the_whole_one(model, impressions):
    engine = engine_after(stream(5000, impressions=impressions), iacf__warmup=1000, lcf__theta1=2)
    for ask, names in ((engine.similar_many, ITEMS[::7]), (engine.recommend_many, USERS[::5])):
        wholes = ask(names, Query(WHOLE, model))
        assert sum(len(whole) > 10 for whole in wholes) > 20
        for n in (1, 10):
            assert ask(names, Query(n, model)) == [whole[:n] for whole in wholes]


@pytest.mark.parametrize("impressions", [0, 4])
def test_lcf_is_the_same_in_a_catalogue_with_many_unseen_items(impressions):
    events = stream(3000, impressions=impressions)
    unseen = [event("item", item=f"x{n}", available=False) for n in range(30_000)]
    small, large = (engine_after(log, lcf__theta1=1) for log in (events, unseen + events))
    query = Query(20, "lcf")
    assert large.recommend_many(USERS[:40], query) == small.recommend_many(USERS[:40], query)
    assert large.similar_many(ITEMS[:200], query) == small.similar_many(ITEMS[:200], query)


def test_similar_users_have_the_highest_cosines():
    engine = engine_after(stream(1500))
    vectors = {
        user: {one.type: one.amount for one in engine.pheromones("user", user)}
        for user in engine.users()
    }
    for user in engine.users()[:30]:
        cosines = {other: reference.cosine(vectors[user], vectors[other]) for other in vectors}
        expected = {other: cosine for other, cosine in cosines.items() if other != user and cosine}
        whole = engine.similar_users(user, Query(WHOLE))
        assert dict(whole) == pytest.approx(expected, abs=1e-5)
        assert np.all(np.diff([score for _, score in whole]) <= 0)
        assert engine.similar_users(user, Query(5, offset=2)) == whole[2:7]


def test_an_item_is_explained_alike_alone_and_among_others():
    # Items are only put down to a user's likes where users have tastes, as these five groups do.
    events = stream(5000)
    for one in events:
        one["item"] = ITEMS[ITEMS.index(one["item"]) // 5 * 5 + USERS.index(one["user"]) % 5]
    engine, with_evidence = engine_after(events), 0
    for user in USERS[:10]:
        items = [*ids(engine.recommend(user)), *engine.items()[-5:]]
        alone = [engine.explain(user, [item])[0] for item in items]
        assert [one.because for one in engine.explain(user, items)] == [o.because for o in alone]
        assert all(evidence.sample for one in alone for evidence in one.because)
        with_evidence += sum(bool(one.because) for one in alone)
    assert with_evidence > 10
