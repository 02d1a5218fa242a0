"""What one account, a few new ones, or a quiet gap can do to everyone else's lists."""

import random
from collections import Counter

import pytest

from antrail.eventlog.formats.event_types import EventSettings
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.reader import read_events
from antrail.state.core.query import Query
from antrail.state.core.settings import DAY, HOUR, MINUTE, ModelSettings
from antrail.state.engine import Engine
from tests.state.support import START, batch, engine_after, event, ids, likes

YEARS_LATER = 900 * DAY
LOGS = {
    "movielens-small": "ratings.csv",
    "movietweetings": "ratings.dat",
    "deskdrop": "users_interactions.csv.gz",
    "online-retail": ".",
    "yoochoose": ".",
}


def site_events(users=300, items=150, visits=1500):
    """A visit every twenty minutes, to items whose popularity follows Zipf's law."""
    rng, events = random.Random(0), []
    odds = [1 / (rank + 2) for rank in range(items)]
    for visit in range(visits):
        user, time = f"u{rng.randrange(users)}", START + visit * 20 * MINUTE
        for step, item in enumerate(rng.choices(range(items), odds, k=3)):
            events.append(event("like", user, f"i{item}", time + step * MINUTE))
    return events


def copy_of(engine):
    return Engine(engine.settings, engine.snapshot())


def places(engine, users):
    return Counter(item for listed in engine.recommend_many(users) for item in ids(listed))


@pytest.fixture(scope="module", params=["made up", *LOGS])
def state(request):
    if request.param == "made up":
        rare = [event("like", f"u{n}", f"rare{n // 2}", START + n * DAY // 10) for n in range(40)]
        return engine_after(sorted(site_events() + rare, key=lambda one: one["time"]))
    path = request.getfixturevalue("real_logs") / request.param / LOGS[request.param]
    types = EventSettings(types={"follow": "like", "comment created": "like"})
    engine = Engine(ModelSettings())
    engine.apply(read_events([path], ReadOptions(events=types)).table())
    return engine


def attacks(engine, account, target, leaders):
    """Each is a list of events from one account."""
    today, popular = engine.clock + YEARS_LATER, ids(engine.recommend("", Query(3000, "popular")))

    def sent(items, times=None, kind="like"):
        pairs = zip(items, times or [today] * len(items), strict=True)
        return [event(kind, account, item, time) for item, time in pairs]

    def hourly(items):
        return sent(items, [today - HOUR * back for back in range(len(items), 0, -1)])

    return {
        "one like today": sent([target]),
        "one like at the log's end": sent([target], [engine.clock]),
        "back-dated repeats": hourly([target] * 100),
        "likes and unlikes": (sent([target]) + sent([target], kind="unlike")) * 50 + sent([target]),
        "among the leaders": sent([*popular[:200], *leaders, target, *popular[:8]]),
        "everything, hourly": hourly([*popular, target]),
        "made-up ids": sent([*(f"made up {number}" for number in range(3000)), target]),
        "leaders a year ago": sent(leaders, [engine.clock - 365 * DAY] * len(leaders)),
        "leaders disliked": sent(leaders * 50, kind="impression") + sent(leaders, kind="dislike"),
    }


@pytest.mark.parametrize("is_established", [False, True])
def test_one_account_neither_lifts_an_obscure_item_nor_sinks_a_leader(state, is_established):
    rng = random.Random(1)
    spare = rng.choice([user for user in state.users() if len(state.history(user, 5)) == 5])
    others = [user for user in state.users() if user != spare]
    users = [*rng.sample(others, min(len(others), 600)), "a stranger"]
    before = places(state, users)
    leaders = [item for item, _ in before.most_common(3)]
    obscure = [item for item in state.items() if 1 <= state.describe(item).likes <= 5]
    for target in ("unknown", *rng.sample([item for item in obscure if not before[item]], 2)):
        account = spare if is_established else "newcomer"
        for name, events in attacks(state, account, target, leaders).items():
            engine = copy_of(state)
            engine.apply(batch(events))
            after = places(engine, users)
            assert after[target] <= 0.02 * len(users), (name, target)
            assert min(after[item] / before[item] for item in leaders) > 0.9, (name, target)
            assert target not in ids(engine.trending()), (name, target)


def test_one_like_does_not_make_an_old_item_trend(state):
    engine, by_trend = copy_of(state), ids(state.trending(Query(10**6)))
    target = [item for item in by_trend if state.describe(item).likes > 8][-1]
    regular = max(state.users(), key=lambda user: len(state.history(user, 9)))
    engine.apply(batch([event("like", regular, target, state.clock + HOUR)]))
    assert target not in ids(engine.trending())


def test_a_quiet_gap_washes_nothing_out(state):
    engine, before = copy_of(state), dict(state.trending())
    for number, user in enumerate(state.users()[:3]):
        engine.apply(batch([event("like", user, f"new {number}", state.clock + YEARS_LATER)]))
    after = dict(engine.trending())
    assert after.keys() == before.keys()
    assert all(0.9 < after[item] / before[item] <= 1 for item in before)


@pytest.mark.parametrize("claims", [1, 50])
def test_one_account_cannot_walk_the_clock_through_a_gap(state, claims):
    engine, before, today = copy_of(state), dict(state.trending()), state.clock + YEARS_LATER
    events = [event("like", "bot", "junk", state.clock + n * HOUR) for n in range(1, 2001)]
    for number in range(claims):
        events.insert(40 * number, event("like", "honest", f"new {number}", today + number))
    engine.apply(batch(events))
    after = dict(engine.trending(Query(20)))
    assert all(after[item] > 0.9 * before[item] for item in before)


@pytest.mark.parametrize("users", [50, 150])
@pytest.mark.parametrize("likers", [1, 2])
def test_a_crowd_with_few_supported_items_is_not_tiny(users, likers):
    histories = {f"u{n}": f"own{n} shared{n // likers}" for n in range(users)}
    engine = engine_after(likes(histories | {"bot": "!junk"}))
    found = places(engine, list(histories))
    assert (found["!junk"], found.total()) == (0, 10 * users)


def test_likes_fade_while_people_come_and_go():
    later = [event("like", f"u{n % 5}", f"other {n}", START + n * HOUR) for n in range(1, 26)]
    engine = engine_after([*likes({"a": "old", "b": "old"}, START), *later])
    assert dict(engine.trending(Query(99)))["old"] == pytest.approx(1)


def test_new_accounts_count_for_less_than_established_ones():
    engine = engine_after(site_events())
    regulars = [user for user in engine.users() if len(engine.history(user)) > 5][:5]
    for accounts, item in ((regulars, "by-regulars"), ("abcde", "by-newcomers")):
        engine.apply(batch(likes(dict.fromkeys(accounts, f"i1 i2 {item}"))))
    trends = dict(engine.trending(Query(999)))
    assert trends["by-regulars"] == pytest.approx(5)
    assert trends["by-newcomers"] == 0
    engine.apply(batch(likes({"f": "by-newcomers"})))
    assert dict(engine.trending(Query(999)))["by-newcomers"] == pytest.approx(3)


def test_one_account_gives_the_blend_one_example_at_most():
    state = engine_after(site_events())
    weights = []
    for count in (1000, 5000):
        engine = copy_of(state)
        for number in range(count // 100):
            spam = [
                event("like", "bot", f"i{n}", state.clock + 100 * number + n) for n in range(100)
            ]
            engine.apply(batch(spam + [one | {"type": "unlike"} for one in spam]))
        weights.append(engine.blend_weights())
    assert weights[0] == weights[1]


@pytest.mark.parametrize(
    ("catalogued", "setting", "is_listed"),
    [(150, "auto", False), (100, "auto", True), (150, "never", True), (100, "always", False)],
)
def test_an_id_outside_a_covering_catalogue_is_not_listed(catalogued, setting, is_listed):
    stray = likes({f"u{number}": "stray" for number in range(200)})
    entries = [event("item", item=f"i{number}") for number in range(catalogued)]
    for events in (entries + site_events() + stray, site_events() + stray + entries):
        engine = engine_after(events, lists__catalogue_only=setting)
        for model in (None, "blend", "lcf", "acf", "iacf", "embedding", "trending", "popular"):
            query = Query(999, model)
            listed = ids(engine.recommend("u250", query) + engine.similar("i0", query))
            assert ("stray" in listed) == is_listed, model
        assert ("stray" in ids(engine.feed("u250", 999))) == is_listed


def test_one_like_does_not_fill_the_short_lists_of_a_crowd():
    engine = engine_after(site_events(items=8) + likes({"x": "pair lone", "y": "pair"}))
    listed = ids(engine.recommend("a stranger"))
    assert (len(listed), listed[-1]) == (9, "pair")


def test_a_tiny_state_lists_what_one_user_liked():
    engine = engine_after(likes({"ann": "tea cup", "bob": "tea"}))
    assert [(item, score > 0) for item, score in engine.recommend("bob")] == [("cup", True)]
