"""Without `rating.scale`, the stream's ratings say what is a like."""

import random

import numpy as np
import pytest

from antrail.state.core.rating_scale import lowest_like, scale_of
from tests.state.support import START, engine_after, event, ids, likes


def rated(ratings):
    """Each is (user, item, value)."""
    return [
        event("rating", u, i, START + n, value=value) for n, (u, i, value) in enumerate(ratings)
    ]


def stances(engine):
    return {(u, one.item): one.stance for u in engine.users() for one in engine.history(u)}


def crowd(values, count=300):
    rng = random.Random(0)
    return [(f"u{n % 40}", f"i{n}", rng.choice(values)) for n in range(count)]


@pytest.mark.parametrize("others", [likes({"a": "good"}), rated([("a", "good", 5)])])
def test_fifty_ratings_of_one_star_make_no_trend(others):
    ones = rated((f"u{number}", "bad", 1) for number in range(50))
    for events in (ones + others, others + ones):
        engine = engine_after(events)
        assert (ids(engine.trending())[0], engine.describe("bad").likes) == ("good", 0)


@pytest.mark.parametrize("place", range(4))
def test_a_mistyped_rating_changes_no_other(place):
    values = [5, 2, 5]
    values.insert(place, 45)
    engine = engine_after(rated(("ann", f"i{n}", value) for n, value in enumerate(values)))
    assert [engine.likes("ann", f"i{n}") for n in range(4)] == [value > 2 for value in values]


@pytest.mark.parametrize(
    ("values", "bar"),
    [
        ([1], 0.5),
        ([0, 1], 0.5),
        ([-1, 1], 0.5),
        ([1, 2, 3, 4, 5], 2.5),
        ([0.5, 1, 2.5, 3, 4.5], 2.5),
        ([1, 1, 1, 1, 1, 1, 4], 2.5),
        (list(range(1, 11)), 5),
        ([0, 0, 0, 0, 0, 4, 8, 9], 5),
        ([3, 10, 35, 60, 80, 100], 50),
    ],
)
def test_a_rating_has_one_meaning_in_any_order(values, bar):
    ratings = crowd(values)
    expected = {(u, i): "liked" if value >= bar else "disliked" for u, i, value in ratings}
    for ordered in (ratings, sorted(ratings, key=lambda r: (r[0] > "u12", r[2] * (r[0] <= "u12")))):
        engine = engine_after(rated(ordered))
        assert (engine.lowest_like, stances(engine)) == (bar, expected)
    users = np.array([int(user[1:]) for user, _, _ in ratings])
    assert lowest_like(scale_of(users, np.array([r[2] for r in ratings])), None) == bar


@pytest.mark.parametrize(
    ("values", "users", "strays", "bar"),
    [
        ([0, 1, 1, 1], 2000, [(f"typo{n}", "i1", 11) for n in range(50)], 0.5),
        ([0, 1, 1, 1], 12, [("bot", f"j{n}", 5) for n in range(99)], 0.5),
        ([1], 50, [("bot", f"j{n}", 0) for n in range(99)], 2.5),
    ],
)
def test_stray_ratings_do_not_turn_the_others_around(values, users, strays, bar):
    ratings = [(f"u{u}", f"i{n}", value) for u in range(users) for n, value in enumerate(values)]
    assert engine_after(rated(ratings)).lowest_like == bar
    assert engine_after(rated(ratings + strays)).lowest_like == bar


def test_one_busy_account_does_not_set_the_scale():
    busy = [("busy", f"b{number}", 100) for number in range(3000)]
    assert engine_after(rated(crowd([3, 4, 5], 20) + busy)).lowest_like == 2.5


def test_a_new_scale_leaves_alone_what_was_said_after_a_rating():
    early = rated([("ann", "clicked", 3), ("ann", "dropped", 3), ("ann", "rated", 3)])
    later = [
        event("like", "ann", "clicked", START + 9),
        event("unlike", "ann", "dropped", START + 9),
    ]
    engine = engine_after(early + later + rated(crowd([7, 8, 9], 20)))
    history = {one.item: one.stance for one in engine.history("ann")}
    assert history == {"clicked": "liked", "dropped": "unliked", "rated": "disliked"}
