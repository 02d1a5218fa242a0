import numpy as np
import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.state.models.lcf import feed
from tests.state.support import START, engine_after, event, likes


def rating(user, item, value, time=None):
    return event("rating", user, item, time, value=value)


@pytest.fixture(scope="module")
def two_tastes():
    """Even users give even items 5 and odd items 1, and odd users the reverse."""
    pairs = [(user, item) for user in range(60) for item in range(20) if user > 1 or item > 1]
    np.random.default_rng(0).shuffle(pairs)
    return engine_after([rating(f"u{u}", f"i{i}", 1 if (u + i) % 2 else 5) for u, i in pairs])


@pytest.mark.parametrize("model", [None, "acf"])
def test_neighbours_find_what_biases_cannot(two_tastes, model):
    loved, hated = two_tastes.predict_many(["u0", "u0"], ["i0", "i1"], model)
    assert 1 <= hated < 2
    assert 4 < loved <= 5


def test_unknown_users_and_items_get_the_known_sides_bias():
    ratings = [
        rating(f"u{n}", item, value) for n in range(30) for item, value in (("good", 5), ("bad", 1))
    ]
    engine = engine_after(ratings)
    assert engine.predict("new", "new") == 3
    assert engine.predict("new", "good") == pytest.approx(5, abs=0.3)
    assert engine.predict("u0", "new") == pytest.approx(3, abs=0.3)


def test_the_newest_rating_stands():
    engine = engine_after(
        [
            rating("u", "i", 2, START),
            rating("u", "i", 4.1, START + 2),
            rating("u", "i", 1, START + 1),
        ]
    )
    assert [one.rating for one in engine.history("u")] == [4.1]
    assert engine.predict("new", "new") == pytest.approx(4.1)


def test_without_ratings_only_a_scale_gives_an_answer():
    assert engine_after(rating__scale=[0, 10]).predict("u", "i") == 5
    with pytest.raises(AntrailError, match="No ratings"):
        engine_after(likes({"u": "i"})).predict("u", "i")


def test_a_feed_flattens_a_power_law():
    scores = 0.001 * (1 + np.random.default_rng(0).pareto(1.2, 3_000_000))
    scores = scores[(scores > 0.01) & (scores < 1)]
    assert feed.fit_exponent(scores, 0.01) == pytest.approx(2.2, abs=0.05)
    counts, _ = np.histogram(scores, np.linspace(0.1, 0.9, 5), weights=feed.acceptance(scores, 0))
    assert counts / counts.mean() == pytest.approx(np.ones(4), abs=0.15)


def test_a_feed_is_seeded_unseen_and_leans_to_likely_items():
    histories = {f"u{n}": "tea cup" if n < 30 else f"rare{n}" for n in range(60)}
    engine = engine_after(likes(histories | {"me": "tea"}))
    assert (
        engine.feed("me", 5, seed=1) == engine.feed("me", 5, seed=1) != engine.feed("me", 5, seed=2)
    )
    assert sorted(item for item, _ in engine.feed("me", 99)) == sorted(
        set(engine.items()) - {"tea"}
    )
    assert sum(engine.feed("me", 1, seed)[0].item == "cup" for seed in range(20)) > 15
