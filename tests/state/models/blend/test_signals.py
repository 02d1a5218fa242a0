"""The compiled signals and weight update against `reference`."""

import random

import numpy as np
import pytest

from antrail.state.core.query import Query
from antrail.state.core.settings import MINUTE
from antrail.state.engine import Engine
from antrail.state.models.blend import explanation
from antrail.state.models.blend.signal_registry import SIGNALS
from tests.state.models.blend import reference
from tests.state.support import START, batch, engine_after, event, ids

NAMES = [signal.name for signal in SIGNALS]


def site(items):
    """A few users have histories beyond the newest 64, with repeats and withdrawals."""
    rng = random.Random(0)
    events = [
        event("item", item=f"i{n}", title=f"a{n % 7} b{n % 30} c{n}", categories=[f"k{n % 5}"])
        for n in range(items)
    ]
    for number in range(5000):
        kind = rng.choices(["like", "unlike", "impression"], [12, 1, 1])[0]
        user, item = int(150 * rng.random() ** 3), int(items * rng.random() ** 2)
        weight = {"weight": rng.choice([1, 1, 3])} if kind == "like" else {}
        events.append(event(kind, f"u{user}", f"i{item}", START + number * 7 * MINUTE, **weight))
    return events


def measured(engine, user, items):
    """The signals of each of these items, then of each candidate, and the user's contexts."""
    with engine._scratch.request(Query(novelty=0)) as request:
        count = explanation.measure(request, user, np.array(items, np.uint32), np.zeros((0, 0, 0)))
        scratch = request.scratch.blend
        values, rows = scratch.choice.values.T.tolist(), scratch.candidates.items[:count].tolist()
        candidates = dict(zip(rows, values, strict=False))
        return values[count:][: len(items)], candidates, scratch.choice.contexts.tolist()


@pytest.mark.parametrize("user", ["u0", "u3", "u40", "u149"])
def test_each_signal_follows_its_formula(user):
    engine = engine_after(site(200))
    store = engine._store
    items = store.items.known_rows(ids(engine.recommend("", Query(180, "popular"))))[::3].tolist()
    plain = reference.Signals(store, store.users.rows[user])
    found, _, contexts = measured(engine, plain.user, items)
    assert contexts == pytest.approx(plain.contexts())
    checked = set()
    for item, values in zip(items, found, strict=True):
        expected, own = plain.of(item), dict(zip(NAMES, values, strict=True))
        assert {name: own[name] for name in expected} == pytest.approx(expected, abs=2e-3)
        checked |= {name for name, value in expected.items() if value}
    assert set(NAMES) - {"own", "liked_before", "passed_before"} <= checked


def test_a_like_moves_the_weights_by_one_newton_step():
    engine = engine_after(
        [one for one in site(100) if one["type"] == "like"], blend__sample_every=1
    )
    store, steps = engine._store, 0
    for user in engine.users()[:12]:
        weights = store.tables.models.blend.weights
        before = weights.values.tolist(), weights.covariance.tolist()
        _, candidates, contexts = measured(engine, store.users.rows[user], [])
        examples = int(store.tables.models.blend.sampler.examples[0])
        liked = store.items.name(list(candidates)[2])
        engine.apply(batch([event("like", user, liked, engine.clock + MINUTE)]))
        if store.tables.models.blend.sampler.examples[0] > examples:
            values, covariance = reference.newton_step(*before, candidates.values(), contexts, 2)
            assert weights.values == pytest.approx(values, abs=1e-4)
            assert weights.values != pytest.approx(before[0], abs=1e-3)
            assert weights.covariance == pytest.approx(np.array(covariance), abs=1e-5)
            steps += 1
    assert steps >= 3


def test_saved_weights_are_matched_to_signals_by_name():
    engine = engine_after(site(100), blend__sample_every=5)
    snapshot, prefix = engine.snapshot(), "models.blend.weights."
    # As from a version that had its signals in reverse, and another in place of the first.
    order = np.arange(4 * len(NAMES)).reshape(-1, 4)[::-1].ravel()
    names = "\n".join([*NAMES[:0:-1], "dropped"]).encode()
    snapshot.arrays[f"{prefix}signals"] = np.frombuffer(names, np.uint8)
    snapshot.arrays[f"{prefix}values"] = snapshot.arrays[f"{prefix}values"][order]
    snapshot.arrays[f"{prefix}covariance"] = snapshot.arrays[f"{prefix}covariance"][
        np.ix_(order, order)
    ]
    loaded, starting = Engine(engine.settings, snapshot), engine_after().blend_weights()
    assert engine.blend_weights()[NAMES[0]] != starting[NAMES[0]]
    assert loaded.blend_weights() == engine.blend_weights() | {NAMES[0]: starting[NAMES[0]]}
    own, other = (one.snapshot().arrays[f"{prefix}covariance"] for one in (engine, loaded))
    assert (own[4:, 4:] == other[4:, 4:]).all()
