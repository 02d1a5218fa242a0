import random
from collections import Counter

import pytest

from antrail.state.core.query import Query
from antrail.state.core.settings import DAY, HOUR, MINUTE
from antrail.state.queries.ranked_lists import ListRequest
from tests.state.support import START, batch, engine_after, event, ids

USERS = [f"u{n}" for n in range(1000)]
NOW = START + 6000 * MINUTE


def site():
    """Even users like tea, and odd ones saws."""
    rng, kinds = random.Random(0), ("tea", "saw")
    events = [
        event("item", item=f"{kind}{n}", title=f"{kind} no{n}", categories=[kind])
        for kind in kinds
        for n in range(40)
    ]
    return events + [
        event("like", USERS[n % 1000], f"{kinds[n % 2]}{rng.randrange(40)}", START + n * MINUTE)
        for n in range(6000)
    ]


def publish(item="new", **fields):
    return event("item", item=item, **{"title": "fine tea", "categories": ["tea"]} | fields)


def audience(engine, item="new"):
    lists = engine.recommend_many(USERS)
    return [n for n, one in enumerate(lists) if item in ids(one)]


@pytest.mark.parametrize("published", [None, NOW - HOUR, NOW + 3000 * DAY])
def test_a_new_item_goes_to_a_bounded_share_of_those_whom_it_suits(published):
    by_camp = Counter(
        n % 2 for n in audience(engine_after([*site(), publish(published=published)]))
    )
    assert 50 < by_camp[0] < 100
    assert by_camp[1] < 20


def test_it_takes_one_place_and_is_explained_as_a_trial():
    engine = engine_after([*site(), publish(), publish("newer")])
    user = USERS[audience(engine)[0]]
    listed = engine.ranked_list(ListRequest("user", explain=True), user).items
    assert [one.explanation.reason == "new_item" for one in listed] == [n == 4 for n in range(10)]
    assert listed[4].explanation.because == []
    assert engine.recommend(user, Query(3, offset=3)) == engine.recommend(user)[3:6]
    with_trial = ids(engine.recommend(user))
    engine.retune({"lists.exploration": 0})
    assert ids(engine.recommend(user))[:9] == with_trial[:4] + with_trial[5:]


def test_each_of_many_gets_its_turn():
    engine = engine_after([*site(), *(publish(f"new{n}") for n in range(8))])
    counts = Counter(item for one in engine.recommend_many(USERS) for item in ids(one))
    assert all(counts[f"new{n}"] for n in range(8))
    assert sum(counts[f"new{n}"] for n in range(8)) < 0.18 * len(USERS)


@pytest.mark.parametrize(
    "events",
    [
        [publish(published=NOW - 30 * DAY)],
        [publish(available=False)],
        [event("like", "u0", "new", NOW)],
    ],
)
def test_no_trial_for_what_is_old_unavailable_or_not_in_the_catalogue(events):
    assert audience(engine_after(site() + events)) == []


def test_a_catalogue_that_came_first_is_tried_from_each_date_on():
    dates = {"new": NOW - HOUR, "later": NOW + DAY, "undated": None}
    engine = engine_after([publish(item, published=date) for item, date in dates.items()] + site())
    assert [bool(audience(engine, item)) for item in dates] == [True, False, False]
    assert "later" not in ids(engine.similar("new", Query(5)))


def test_it_sinks_if_it_is_passed_over_and_rises_if_it_is_liked():
    engine = engine_after([*site(), publish("dull"), publish("good")])
    passes = [event("impression", user, "dull", NOW) for user in USERS[:60]]
    hits = [event("like", user, "good", NOW) for user in USERS[:60:2]]
    engine.apply(batch(passes + hits))
    assert audience(engine, "dull") == []
    assert len(audience(engine, "good")) > 300


def test_one_like_does_not_widen_a_trial():
    engine = engine_after([*site(), publish(), publish("rival")])
    before = set(audience(engine))
    engine.apply(batch([event("like", "u0", "new", NOW)]))
    assert len(set(audience(engine)) - before) <= 0.02 * len(USERS)
