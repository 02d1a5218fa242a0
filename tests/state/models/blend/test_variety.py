"""Novelty, lasting taste and staleness, on sites where the right lists are known."""

import random
from itertools import pairwise

import numpy as np
import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.state.core.query import Query
from antrail.state.core.settings import DAY, HOUR, MINUTE
from antrail.state.queries.ranked_lists import ListRequest
from tests.state.support import START, batch, engine_after, event, ids

USERS = [f"u{n}" for n in range(200)]


def fashions():
    """For 200 days, most likes go to the week's few hits, and the rest to one of eight tastes.
    Users whose names start with `old` leave after the first month."""
    rng, events = random.Random(0), []
    for number in range(9600):
        time, user = START + number * 30 * MINUTE, rng.randrange(200)
        is_old = number < 1500 and user < 40
        own = is_old or rng.random() < 0.5
        item = (
            f"taste{user % 8}-{rng.randrange(40)}"
            if own
            else f"hit{number // 336}-{rng.randrange(12)}"
        )
        events.append(event("like", f"old{user}" if is_old else f"u{user}", item, time))
    return events


@pytest.fixture(scope="module")
def engine():
    return engine_after(fashions())


def overlap(lists):
    return np.mean([len(set(ids(one)) & set(ids(other))) for one, other in pairwise(lists)])


def test_someone_who_has_been_away_gets_their_taste_and_not_the_trend(engine):
    for n in range(16):
        listed = engine.ranked_list(ListRequest("user", explain=True), f"old{n}").items
        assert sum(one.item.startswith(f"taste{n % 8}") for one in listed) >= 7
        assert listed[0].explanation.reason != "trend"


def test_more_novelty_makes_lists_less_alike(engine):
    none, some, most = (
        overlap(engine.recommend_many(USERS, Query(novelty=n))) for n in (0, 0.5, 1)
    )
    assert none > some > most
    assert most < 0.6 * none


def test_automatic_novelty_keeps_nearly_all_the_expected_hits(engine):
    plain = [dict(one) for one in engine.recommend_many(USERS, Query(300, novelty=0))]
    varied = engine.recommend_many(USERS)
    kept = [
        sum(chances[item] for item in ids(one)) / sum(list(chances.values())[:10])
        for chances, one in zip(plain, varied, strict=True)
    ]
    assert min(kept) > 0.96
    assert overlap(varied) < overlap(engine.recommend_many(USERS, Query(novelty=0)))


@pytest.mark.parametrize("novelty", [-0.1, 1.5, float("nan"), "much"])
def test_a_novelty_out_of_range_is_refused(novelty):
    with pytest.raises(AntrailError, match="from 0 to 1"):
        Query(novelty=novelty)


def test_the_stated_reason_is_the_largest_and_only_a_personal_one_names_items(engine):
    lists = engine.ranked_lists(ListRequest("user", explain=True), [*USERS[:30], "old1"])
    reasons = [one.explanation for each in lists for one in each.items]
    assert all(why.signals[why.reason] == max(why.signals.values()) for why in reasons)
    assert {bool(why.because) for why in reasons if why.reason == "trend"} == {False}
    assert {bool(why.because) for why in reasons if why.reason == "co_likes"} == {True}


def test_on_a_news_site_old_articles_leave_user_and_item_lists():
    """Six articles a day, each read for about a day. `evergreen` is read all along."""
    rng, events = random.Random(0), []
    for number in range(14_400):
        time = START + number * 10 * MINUTE
        article = max(number // 24 - int(rng.expovariate(1 / 4)), 0)
        item = "evergreen" if number % 60 == 0 else f"a{article}"
        events.append(event("like", f"u{number // 50 + rng.randrange(60)}", item, time))
    engine = engine_after(events)
    lists = [
        engine.recommend("u40"),
        engine.recommend("u320", Query(novelty=1)),
        engine.similar("a50"),
    ]
    listed = {item for one in lists for item in ids(one)}
    assert min(int(item[1:]) for item in listed - {"evergreen"}) > 600 - 6 * 21
    assert "evergreen" in ids(engine.similar("a50"))
    engine.apply(batch([event("like", user, "a51", time) for user in ("u300", "u301")]))
    assert "a51" not in ids(engine.recommend("u90") + engine.similar("a50"))


def test_age_counts_from_published():
    events = fashions()[-2000:]
    now = events[-1]["time"]
    dates = {"fresh": now - HOUR, "archive": now - 900 * DAY}
    events += [event("item", item=item, published=date) for item, date in dates.items()]
    events += [
        event("like", user, item, now) for n, item in enumerate(dates) for user in USERS[n:12:2]
    ]
    engine = engine_after(events)
    firsts = [engine.rank(user, ["archive", "fresh"])[0].item for user in USERS[50:100]]
    assert firsts.count("fresh") >= 45


def test_more_items_than_there_are_candidates_are_all_scored(engine):
    given = engine.items()
    scores = dict(engine.rank("u1", given))
    assert len(given) > 500
    assert min(scores.values()) > 0
    assert sum(scores.values()) == pytest.approx(1)
    few = ids(engine.rank("u1", given[::25]))
    assert few == sorted(few, key=lambda item: -scores[item])


def test_with_impressions_it_ranks_by_what_is_liked_when_shown():
    """`common` is shown ten times as often as `rare` and has more likes, at a lower rate."""
    rng, events = random.Random(0), []
    for visit in range(3000):
        user, time = f"u{visit}", START + visit * MINUTE
        rates = {"common": 0.2, f"filler{visit % 20}": 0.1} | ({} if visit % 10 else {"rare": 0.6})
        events += [event("impression", user, item, time) for item in rates]
        events += [event("like", user, item, time) for item in rates if rng.random() < rates[item]]
    engine = engine_after(events)
    assert ids(engine.rank("nobody", ["filler1", "common", "rare"])) == [
        "rare",
        "common",
        "filler1",
    ]
    before = dict(engine.rank("ann", ["common", "rare"]))["rare"]
    engine.apply(batch([event("impression", "ann", "rare")]))
    assert dict(engine.rank("ann", ["common", "rare"]))["rare"] < before
