import pyarrow as pa
import pytest

from antrail.producers.shop import Shop, ShopPlan
from antrail.state.core.query import Query
from antrail.state.core.settings import DAY
from antrail.state.engine import Engine
from antrail.state.learning.shrinking import shrink
from antrail.state.live.registry import USER_MODELS
from tests.state.support import START, batch, engine_after, event, likes

OLD = [
    *likes({"gone": "old shared", "stays": "old"}, START),
    event("rating", "gone", "rated", START, value=3),
    event("impression", "stays", "shown", START),
]
NEW = [
    *likes({"stays": "shared new", "other": "new third", "last": "shared"}, START + 20 * DAY),
    event("rating", "other", "new", START + 20 * DAY, value=4),
    event("item", item="third", title="Third"),
]


def assert_same_counts(one, other):
    assert (set(one.users()), set(one.items())) == (set(other.users()), set(other.items()))
    for user in one.users():
        assert one.history(user) == other.history(user)
        assert one.recommend(user, Query(model="lcf")) == other.recommend(user, Query(model="lcf"))
    # The activity clock keeps the hour for which the quiet gap counted.
    assert dict(one.trending()) == pytest.approx(dict(other.trending()), rel=0.03)


def test_expiry_subtracts_exactly():
    assert_same_counts(engine_after(OLD + NEW, retention__days=10), engine_after(NEW))


def test_shrinking_expires_and_gives_the_rows_back():
    snapshot = shrink(engine_after(OLD + NEW).snapshot(), 10)
    assert (snapshot.texts.users[1:], snapshot.texts.items) == (
        ["stays", "other", "last"],
        ["shared", "new", "third"],
    )
    engine = Engine(snapshot.settings, snapshot)
    assert_same_counts(engine, engine_after(NEW))
    assert {one.type for one in engine.pheromones("item", "new")} == {"stays", "other"}
    assert (engine.title("third"), engine.settings.retention.days) == ("Third", 10)
    engine.apply(batch(likes({"fresh": "new"})))
    for model in USER_MODELS:
        assert {item for item, _ in engine.recommend("fresh", Query(model=model))} <= {
            "shared",
            "third",
        }


def test_a_forgotten_user_leaves_no_trace_and_passes_nothing_to_their_rows_next_owner():
    engine = engine_after([*OLD, *NEW, event("forget", "gone"), event("like", "heir", "third")])
    vectors = [engine.pheromones("user", user) for user in engine.users()]
    vectors += [engine.pheromones("item", item) for item in engine.items() if item != "third"]
    assert {one.type for vector in vectors for one in vector} == {"stays", "other", "last"}
    assert [one.item for one in engine.history("heir")] == ["third"]
    assert "rated" not in engine.items()


def test_memory_stays_flat_as_users_and_items_come_and_go():
    shop = Shop(ShopPlan(users=1500, items=300, likes=6000, days=10, churn=1.0))
    engine, sizes = engine_after(retention__days=10), []
    for _ in range(12):
        engine.apply(pa.Table.from_batches(shop.season()))
        sizes.append(sum(array.nbytes for array in engine.snapshot().arrays.values()))
    assert max(sizes[7:]) < 1.1 * max(sizes[2:5])


def test_an_expired_item_stays_unavailable():
    withdrawn = event("item", item="old", available=False, title="Old")
    snapshot = engine_after([withdrawn, *OLD, *NEW], retention__days=10).snapshot()
    engine = Engine(snapshot.settings, snapshot)
    assert not engine.has_item("old")
    engine.apply(batch(likes({"stray": "old"})))
    assert "old" not in dict(engine.trending())
    engine.apply(batch([event("item", item="old", available=True)]))
    assert ("old" in dict(engine.trending()), engine.title("old")) == (True, "Old")


def test_an_expired_items_entry_goes_after_ten_retentions():
    withdrawn = event("item", item="old", available=False)
    engine = engine_after([withdrawn, *OLD, *NEW], retention__days=10)
    for day, retired in ((119, ["old"]), (122, [])):
        engine.apply(batch(likes({"later": "new"}, START + day * DAY)))
        assert list(engine.snapshot().texts.retired) == retired
