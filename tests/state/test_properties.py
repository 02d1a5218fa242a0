"""Random mixes of every event type, split at random and saved and loaded on the way."""

import random
import tempfile
from itertools import pairwise
from unittest import mock

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from antrail.state import engine as engine_module
from antrail.state.core.query import Query
from antrail.state.core.settings import HOUR
from antrail.state.live.registry import MODELS, REGISTERED, USER_MODELS
from antrail.state.models.lcf import pair_cache
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter
from tests.state import reference
from tests.state.support import START, batch, engine_after, event

USERS = [f"u{number}" for number in range(7)]
ITEMS = [f"i{number}" for number in range(8)]
KINDS = {
    "like": 12,
    "impression": 6,
    "rating": 3,
    "dislike": 1,
    "unlike": 2,
    "forget": 0.4,
    "item": 0.5,
}
EVERYTHING = len(ITEMS)
HALF_STARS = {"rating__scale": [0, 5]}


@pytest.fixture(autouse=True)
def rows_stored_early(monkeypatch):
    """So that these small logs mix stored rows with tallied ones."""
    monkeypatch.setattr(pair_cache, "FEWEST_LIKES", 2)


@st.composite
def logs(draw, longest=150, users=USERS):
    """Times mostly rise, with ties and late events."""
    rng, events = random.Random(draw(st.integers(0, 2**32))), []
    for number in range(draw(st.integers(1, longest))):
        kind = rng.choices(list(KINDS), KINDS.values())[0]
        time = START + (number // 2 - rng.choice([0, 0, 0, 9])) * HOUR // 2
        user = None if kind == "item" else rng.choice(users)
        item = None if kind == "forget" else rng.choice(ITEMS)
        fields = {
            "like": {"weight": rng.randint(64, 400) / 128},
            "rating": {"value": rng.randint(0, 10) / 2},
            "item": {"available": rng.random() < 0.8},
        }
        events.append(event(kind, user, item, time, **fields.get(kind, {})))
    return events


def learn_in_pieces(data, events, **chosen):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(events)), max_size=5)))
    restart = data.draw(st.integers(0, len(cuts)))
    engine = engine_after(**(HALF_STARS | chosen))
    writer = StateWriter(engine, None)
    for piece, (start, stop) in enumerate(pairwise([0, *cuts, len(events)])):
        engine.apply(batch(events[start:stop]))
        if piece == restart:
            with tempfile.TemporaryDirectory() as folder:
                writer.save(SavedState(folder))
                engine = SavedState(folder).load().engine
    return engine


def read_plainly(engine, events, listener):
    stances = reference.Stances(engine.settings, listener)
    for one in events:
        stances.apply(one)
    return stances


def listable(engine):
    described = map(engine.describe, engine.items())
    return {item.item for item in described if item.available and item.exposures}


windows = st.sampled_from([2, 4, 5000])


@settings(max_examples=80)
@given(
    logs(), st.sampled_from(["everyone", "logged"]), windows, windows, st.integers(0, 2), st.data()
)
def test_lcf_follows_its_formulas(events, exposure, window, impression_window, theta, data):
    engine = learn_in_pieces(
        data,
        events,
        lcf__exposure=exposure,
        lcf__window=window,
        lcf__impression_window=impression_window,
        lcf__theta1=theta,
        lcf__theta2=theta,
    )
    stances = read_plainly(engine, events, reference.Trending(engine.settings.trending))
    lcf, query, items = reference.Lcf(stances), Query(EVERYTHING, "lcf"), listable(engine)
    assert set(engine.users()) == lcf.users
    for source in ITEMS:
        found = {item: r for item, r in engine.similar(source, query) if item in items}
        others = [item for item in items - {source} if lcf.sample(source, item) > theta]
        assert found == pytest.approx({item: float(lcf.r(source, item)) for item in others})
    for user in filter(stances.liked.get, USERS):
        found = dict(engine.recommend(user, query))
        assert found == pytest.approx({item: lcf.score(user, item) for item in found}, abs=1e-9)
        opinions = {
            e["item"] for e in events if e["user"] == user and e["type"] in ("rating", "dislike")
        }
        assert items - opinions - set(stances.liked[user]) <= set(found)
        assert not set(found) & set(stances.liked[user])


@settings(max_examples=80)
@given(
    logs(80), st.sampled_from(["stable", "paper"]), st.sampled_from([2, 3, 64]), windows, st.data()
)
def test_acf_follows_its_formulas(events, rule, max_types, window, data):
    engine = learn_in_pieces(
        data, events, acf__rule=rule, acf__max_types=max_types, acf__cutoff=0.03, lcf__window=window
    )
    acf = reference.Acf(engine.settings.acf)
    read_plainly(engine, events, acf)
    assume(not acf.close_call)
    for side, names, vectors in (("user", USERS, acf.users), ("item", ITEMS, acf.items)):
        for name in names:
            found = {one.type: one.amount for one in engine.pheromones(side, name)}
            assert found == pytest.approx(vectors[name], rel=1e-3)
    items, users = listable(engine), len(engine.users())
    engine.retune({"lists.repeats": True})
    for user in USERS:
        cosines = {item: reference.cosine(acf.users[user], acf.items[item]) for item in ITEMS}
        assert {item: engine.similarity(user, item) for item in ITEMS} == pytest.approx(
            cosines, abs=1e-4
        )
        stances = {one.item: one.stance for one in engine.history(user)}
        expected = {
            item: cosines[item]
            * (engine.describe(item).likes / users) ** engine.settings.acf.support
            for item in items
            if cosines[item] and engine.describe(item).likes and stances.get(item) != "disliked"
        }
        if expected and "liked" in stances.values():
            found = dict(engine.recommend(user, Query(EVERYTHING, "acf")))
            assert found == pytest.approx(expected, abs=1e-4)


@settings(max_examples=40)
@given(logs(250, [f"u{n}" for n in range(15)]), st.sampled_from([0.02, 24]), windows, st.data())
def test_trending_is_the_decayed_sum_of_counted_likes(events, half_life, window, data):
    engine = learn_in_pieces(data, events, trending__half_life_hours=half_life, lcf__window=window)
    trending = reference.Trending(engine.settings.trending)
    read_plainly(engine, events, trending)
    found = dict(engine.trending(Query(EVERYTHING)))
    assert set(found) >= listable(engine)
    assert found == pytest.approx({i: trending.score(i) for i in found}, abs=1e-5)


@settings(max_examples=60)
@given(logs(300), st.sampled_from([None, 0.5]), st.booleans(), windows, st.data())
def test_the_state_depends_on_the_events_alone(events, retention, repeats, window, data):
    for number, one in enumerate(events):
        one["id"] = f"retry-{number % 40}" if number % 3 == 0 else None
    chosen = {
        "blend__sample_every": 2,
        "iacf__warmup": 12,
        "iacf__clusters": 3,
        "retries__horizon": 25,
        "retention__days": retention,
        "lists__repeats": repeats,
        "lcf__window": window,
        "rating__scale": None,
    }
    whole = engine_after(events, **chosen)
    # Several chunks in one call are learned on two threads.
    with mock.patch.object(engine_module, "_ROWS_AT_ONCE", data.draw(st.sampled_from([9, 1000]))):
        pieces = learn_in_pieces(data, events, **chosen)
    before = pieces.snapshot()
    for model in (None, *MODELS):
        query = Query(4, model)
        if model is None or model in USER_MODELS:
            assert pieces.recommend_many(USERS, query) == whole.recommend_many(USERS, query)
            assert pieces.recommend_for(ITEMS[:3], query) == whole.recommend_for(ITEMS[:3], query)
            pieces.explain(USERS[0], pieces.items(), model)
        if model is None or REGISTERED[MODELS.index(model)].score_for_item:
            assert pieces.similar_many(ITEMS, query) == whole.similar_many(ITEMS, query)
    assert before.differences(whole.snapshot()) == []
    assert before.differences(pieces.snapshot()) == []


@settings(max_examples=40)
@given(logs(), st.sampled_from(["auto", "everyone", "logged"]))
def test_after_a_forget_lcf_is_as_if_the_user_never_came(events, exposure):
    # What another forget refuses depends on the clock, which this user has moved.
    events = [one for one in events if one["type"] != "forget" or one["user"] == "u0"]
    chosen = HALF_STARS | {"lcf__exposure": exposure, "lcf__theta1": 0}
    erased = engine_after([*events, event("forget", "u0")], **chosen)
    absent = engine_after([one for one in events if one["user"] != "u0"], **chosen)
    query = Query(EVERYTHING, "lcf")
    active = [user for user in absent.users() if any(absent.likes(user, item) for item in ITEMS)]
    assert erased.recommend_many(active, query) == absent.recommend_many(active, query)
    assert erased.similar_many(ITEMS, query) == absent.similar_many(ITEMS, query)
    assert "u0" not in erased.snapshot().texts.users
