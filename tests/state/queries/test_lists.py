"""What goes into a list and what stays out, for every model."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.state.core.query import Query
from antrail.state.core.settings import DAY
from antrail.state.live.registry import USER_MODELS
from antrail.state.queries.ranked_lists import ListRequest
from tests.state.support import START, batch, engine_after, event, ids, likes

TWO_CAMPS = likes(
    {f"reader{n}": "novel poem atlas" for n in range(20)}
    | {f"gardener{n}": "spade seeds hose" for n in range(30)}
    | {"ann": "novel"}
)
every_model = pytest.mark.parametrize(
    "model", [None, *(m for m in USER_MODELS if m != "new_items")]
)


@pytest.mark.parametrize("model", [None, "lcf", "acf", "iacf"])
def test_taste_beats_popularity(model):
    engine = engine_after(TWO_CAMPS, iacf__warmup=150, iacf__clusters=25)
    query = Query(2, model)
    assert set(ids(engine.recommend("ann", query))) == {"poem", "atlas"}
    assert set(ids(engine.recommend_for(["novel", "unheard of"], query))) == {"poem", "atlas"}
    assert set(ids(engine.similar("novel", query))) == {"poem", "atlas"}


@pytest.mark.parametrize("model", ["lcf", "acf", "iacf"])
def test_an_unknown_user_gets_trending(model):
    old, new = likes({"a": "old", "b": "old"}, START), likes({"c": "new", "d": "new"}, START + DAY)
    engine = engine_after(old + new)
    assert engine.recommend("nobody", Query(model=model)) == engine.trending()
    assert ids(engine.trending()) == ids(engine.recommend("nobody")) == ["new", "old"]


@every_model
def test_an_empty_state_gives_empty_lists(model):
    engine, query = engine_after(), Query(model=model)
    assert engine.recommend("u", query) == engine.similar("i", query) == []
    assert engine.recommend_for(["i"], query) == engine.similar_users("u") == engine.feed("u") == []


@every_model
def test_liked_rated_and_disliked_items_are_left_out(model):
    opinions = [
        event("dislike", "ann", "poem"),
        event("unlike", "ann", "poem"),
        event("rating", "ann", "hose", value=5),
        event("unlike", "ann", "hose"),
    ]
    engine = engine_after(TWO_CAMPS + opinions)
    assert not {"novel", "poem", "hose"} & set(ids(engine.recommend("ann", Query(model=model))))
    engine.retune({"lists.repeats": True})
    listed = ids(engine.recommend("ann", Query(model=model)))
    assert "novel" in listed
    assert "poem" not in listed


def test_an_unliked_item_can_come_back():
    engine = engine_after(
        [*TWO_CAMPS, event("like", "ann", "poem"), event("unlike", "ann", "poem")]
    )
    assert "poem" in ids(engine.recommend("ann", Query(2)))


def test_ties_go_by_id_whatever_the_order_of_arrival():
    names = ["b", "ab", "é", "a", "B", "a" * 40 + "2", "a" * 40 + "1"]
    for order in (names, names[::-1]):
        engine = engine_after([event("like", "u", name) for name in order])
        assert ids(engine.trending()) == sorted(names)


def test_pages_join_up_to_every_item_once():
    histories = {f"u{n}": " ".join(f"i{n * k % 701}" for k in range(1, 30)) for n in range(1, 99)}
    engine = engine_after([*likes(histories), event("item", item="never liked")])
    for ask in (
        lambda query: engine.recommend("u5", query),
        lambda query: engine.similar("i5", query),
    ):
        whole = ask(Query(10**9))
        pages = [ask(Query(100, offset=offset)) for offset in range(0, 800, 100)]
        assert [entry for page in pages for entry in page] == whole
        assert [score for _, score in whole] == sorted((score for _, score in whole), reverse=True)
        assert len(set(ids(whole))) == len(whole)
        assert set(engine.items()) - set(ids(whole)) <= set(histories["u5"].split())


def test_bulk_lists_equal_single_ones():
    histories = {f"u{n}": f"i{n % 17} i{n % 29 + 20} i{n % 5 + 60}" for n in range(700)}
    engine, query = engine_after(likes(histories)), Query(exclude=["i3"])
    assert engine.recommend_many(list(histories), query) == [
        engine.recommend(user, query) for user in histories
    ]


@every_model
def test_filters_hold_for_every_model(model):
    listings = [
        event("item", item=item, categories=["Books"]) for item in ("poem", "atlas", "seeds")
    ]
    engine = engine_after([*TWO_CAMPS, *listings, event("item", item="atlas", available=False)])
    found = engine.recommend("ann", Query(model=model, categories=["books"], exclude=["seeds"]))
    assert ids(found) == ["poem"]
    assert "atlas" not in ids(engine.similar("novel", Query(model=model)))
    assert engine.recommend("ann", Query(model=model, categories=["no such"])) == []


def test_a_category_follows_its_items_changes():
    engine = engine_after([*TWO_CAMPS, event("item", item="poem", categories=["Books"])])
    books = Query(categories=["BOOKS"])
    assert ids(engine.trending(books)) == ["poem"]
    engine.apply(batch([event("item", item="atlas", categories=["books"])]))
    assert ids(engine.trending(books)) == ["atlas", "poem"]
    engine.apply(batch([event("item", item="poem", categories=["Verse"])]))
    assert ids(engine.trending(books)) == ["atlas"]


def test_catalogue_fields_resolve_by_event_time():
    engine = engine_after(
        [
            event("item", item="i", time=START + 2, available=False),
            event("item", item="i", time=START + 1, available=True, title="Late title"),
        ]
    )
    assert (engine.describe("i").available, engine.title("i")) == (False, "Late title")
    engine.apply(batch([event("item", item="i", available=True)]))
    assert ids(engine.trending()) == ["i"]
    assert engine.clock == 0


def test_an_item_shown_often_without_a_like_sinks_for_that_user_only():
    engine = engine_after(TWO_CAMPS + likes({"bob": "novel"}))
    first = engine.recommend("ann")[0].item
    engine.apply(batch([event("impression", "ann", first)] * 30))
    assert engine.recommend("ann")[-1].item == first
    assert first in ids(engine.recommend("bob", Query(2)))


def test_a_new_item_has_neighbours_after_two_likes():
    engine = engine_after(TWO_CAMPS + likes({"reader1": "fresh", "reader2": "fresh"}))
    assert engine.similar("fresh", Query(model="lcf")) == []
    assert set(ids(engine.similar("fresh", Query(3)))) == {"novel", "poem", "atlas"}
    assert engine.explain_similar("fresh", ["poem"])[0].model == "related"


def test_a_heavier_like_counts_for_more():
    engine = engine_after([event("like", "a", "viewed"), event("like", "b", "z", weight=3)])
    assert engine.trending() == [("z", 3), ("viewed", 1)]


@pytest.mark.parametrize("arguments", [{"n": -1}, {"offset": -1}, {"model": "magic"}])
def test_a_wrong_query_is_refused(arguments):
    with pytest.raises(AntrailError):
        Query(**arguments)


def test_the_writers_lists_are_not_disturbed_by_other_readers():
    engine = engine_after(TWO_CAMPS)
    users, lists, done = engine.users(), engine.writer_lists(), threading.Event()
    expected = engine.recommend_many(users)

    def read():
        while not done.is_set():
            engine.recommend_for(["spade", "poem"] * 2, Query(exclude=["atlas"]))

    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read)
        try:
            assert all(lists.scored(ListRequest("user"), users) == expected for _ in range(200))
        finally:
            done.set()
        reading.result()
