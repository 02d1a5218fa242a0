import re
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from urllib.parse import quote

import pytest

from antrail.state.core.query import MOST_RANKED, Query
from antrail.state.live.registry import USER_MODELS

USER_LIST = "/v1/users/u1/recommendations"
ITEM_LISTS = [USER_LIST, "/v1/items/p1/similar", "/v1/trending"]
ODD_IDS = [
    "a/b",
    "a/similar",
    "x/ratings/y",
    "similar",
    "two words",
    "50%2F+?#",
    "日本/語",
    "a\nb",
    "/",
]


@pytest.mark.parametrize("model", USER_MODELS)
def test_a_list_is_the_engines(shop_server, model):
    engine = shop_server.service.engine
    ranked = shop_server.get(USER_LIST, params={"model": model, "n": 5}).json()
    assert list(ranked) == ["kind", "id", "model", "items", "as_of", "events"]
    assert (ranked["id"], ranked["model"], ranked["events"]) == ("u1", model, engine.events)
    assert ranked["items"] == [each._asdict() for each in engine.recommend("u1", Query(5, model))]


@pytest.mark.parametrize("path", [*ITEM_LISTS, "/v1/users/u1/similar"])
def test_pages_and_exclusions_keep_the_order_and_the_length(shop_server, path):
    whole = shop_server.ids(path, n=12)
    assert len(whole) == 12
    assert shop_server.ids(path, n=6) + shop_server.ids(path, n=6, offset=6) == whole
    assert shop_server.ids(path, exclude=whole[:2]) == whole[2:]


@pytest.mark.parametrize("path", ITEM_LISTS)
def test_categories_filter_a_list(shop_server, path):
    items = shop_server.ids(path, n=6, category=["Dogs", "Baby"])
    categories = {shop_server.get(f"/v1/items/{item}").json()["categories"][0] for item in items}
    assert len(items) == 6
    assert categories <= {"Dogs", "Baby"}


def test_explanations_name_the_users_own_items(shop_server):
    liked = {entry["item"] for entry in shop_server.get("/v1/users/u1").json()["history"]}
    best = shop_server.get(USER_LIST, params={"explain": "true", "model": "acf"}).json()["items"][0]
    assert best["title"] == shop_server.service.engine.title(best["item"])
    assert best["explanation"]["because"][0]["item"] in liked


def test_a_visitor_gets_a_list_and_leaves_no_trace(shop_server):
    engine = shop_server.service.engine
    before = engine.snapshot()
    body = {"items": ["p1", "p13", 404], "n": 3, "exclude": ["p25"]}
    ranked = shop_server.post("/v1/recommendations", json=body).json()
    expected = engine.recommend_for(["p1", "p13"], Query(3, exclude=["p25"]))
    assert [entry["item"] for entry in ranked["items"]] == [item for item, _ in expected]
    assert engine.snapshot().differences(before) == []


def test_novelty_reaches_the_lists_of_users_and_visitors(shop_server):
    engine, lists = shop_server.service.engine, []
    for novelty in (0, 1):
        query = Query(novelty=novelty)
        lists.append(shop_server.ids(USER_LIST, novelty=novelty))
        assert lists[-1] == [item for item, _ in engine.recommend("u1", query)]
        reply = shop_server.post("/v1/recommendations", json={"items": ["p1"], "novelty": novelty})
        assert reply.json()["items"] == [s._asdict() for s in engine.recommend_for(["p1"], query)]
    assert lists[0] != lists[1]


def test_rank_gives_exactly_the_items_and_leaves_no_trace(shop_server):
    engine = shop_server.service.engine
    before, liked = engine.snapshot(), engine.history("u1")[0].item
    items = ["p9", 404, liked, "p40", "p9"]
    ranked = shop_server.post("/v1/users/u1/rank", json={"items": items, "explain": True}).json()
    scored = [(entry["item"], entry["score"]) for entry in ranked["items"]]
    assert scored == engine.rank("u1", list(map(str, items)))
    assert sorted(dict(scored)) == sorted({"p9", "404", liked, "p40"})
    assert {entry.get("title") for entry in ranked["items"]} > {engine.title("p9"), None}
    assert engine.snapshot().differences(before) == []


@pytest.mark.parametrize("count", [0, MOST_RANKED])
def test_rank_takes_any_number_of_items_up_to_its_limit(shop_server, count):
    items = [f"p{number}" for number in range(count)]
    ranked = shop_server.post("/v1/users/nobody/rank", json={"items": items, "explain": True})
    assert sorted(entry["item"] for entry in ranked.json()["items"]) == sorted(items)


@pytest.mark.parametrize(
    ("body", "cause"),
    [({}, "items"), ({"items": [1] * (MOST_RANKED + 1)}, "10000"), ({"items": [], "n": 1}, "`n`")],
)
def test_a_bad_ranking_request_is_told_why(shop_server, body, cause):
    reply = shop_server.post("/v1/users/u1/rank", json=body)
    assert reply.status_code == 422
    assert cause in reply.json()["error"]


def test_an_items_content_is_shown(server):
    entry = {"type": "item", "item": "oz", "text": "A road", "published": 1939, "vector": [1, 2]}
    server.learn(entry)
    profile = server.get("/v1/items/oz").json()
    assert (profile["text"], profile["vector_size"]) == ("A road", 2)
    assert profile["published"] == "1939-01-01T00:00:00Z"


def test_an_integer_means_its_digits_and_text_keeps_its_zeros(server):
    server.learn({"user": "ann", "items": [1, 2, "02"]})
    ranked = server.post("/v1/recommendations", json={"items": [1], "exclude": [2]}).json()
    assert [entry["item"] for entry in ranked["items"]] == ["02"]
    assert server.ids("/v1/trending", exclude=["1", "02"]) == ["2"]


def test_a_seed_repeats_a_feed(shop_server):
    feeds = [shop_server.ids("/v1/users/u1/feed", seed=seed) for seed in (1, 1, 2)]
    assert feeds[0] == feeds[1] != feeds[2]


def test_search_finds_titles_and_users(shop_server):
    assert shop_server.get("/v1/search?q=ESPRESSO").json()["items"][0]["item"] == "p1"
    assert shop_server.get("/v1/search?q=u17").json()["users"][0] == "u17"


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        (f"{USER_LIST}?n=1001", 422, "1000"),
        (f"{USER_LIST}?n=ten", 422, "Expected `int`"),
        (f"{USER_LIST}?model=svd", 422, "svd"),
        (f"{USER_LIST}?categories=Dogs", 422, "It takes n, offset, exclude, category"),
        (f"{USER_LIST}?novelty=1.5", 422, "novelty"),
        (f"{USER_LIST}?novelty=nan", 422, "novelty"),
        (f"{USER_LIST}?model=related", 422, "no lists for users"),
        ("/v1/items/p1/similar?novelty=1", 422, "no parameter 'novelty'"),
        ("/v1/users/%ff/recommendations", 422, "utf-8"),
        ("/v1/users/u1/ratings/p1", 422, "No ratings"),
        ("/v1/users/nobody", 404, "nobody"),
        ("/v1/events", 405, "/docs"),
        ("/v2/trending", 404, "/docs"),
    ],
)
def test_a_bad_request_is_told_why(shop_server, path, status, cause):
    reply = shop_server.get(path)
    assert reply.status_code == status
    assert cause in reply.json()["error"]


def test_queries_that_wait_for_the_engine_each_get_their_own_answer(shop_server):
    users = ["u1", "nobody", "u2", "u3"]
    with ThreadPoolExecutor(len(users)) as pool:
        with shop_server.service.engine.frozen():
            replies = [pool.submit(shop_server.get, f"/v1/users/{user}") for user in users]
            assert not wait(replies, timeout=0.2).done
            assert shop_server.get("/healthz").status_code == 200
        assert [reply.result().json().get("user") for reply in replies] == ["u1", None, "u2", "u3"]


def test_lists_that_wait_are_ranked_together_and_equal_those_ranked_alone(shop_server, monkeypatch):
    engine, sizes = shop_server.service.engine, []
    paths = [
        f"/v1/users/{user}/recommendations?n={n}" for user in ("u1", "u2", "x") for n in (2, 3)
    ]
    alone = [shop_server.get(path).json() for path in paths]
    rank = engine.ranked_lists
    monkeypatch.setattr(
        engine, "ranked_lists", lambda request, ids: sizes.append(len(ids)) or rank(request, ids)
    )
    with ThreadPoolExecutor(len(paths)) as pool:
        with engine.frozen():
            replies = [pool.submit(shop_server.get, path) for path in paths]
            assert not wait(replies, timeout=1).done
        assert [reply.result().json() for reply in replies] == alone
    assert max(sizes) > 1


@pytest.mark.parametrize(
    "path", ["/v1/users/u1/feed", "/v1/users/u1/similar", USER_LIST + "?model=lcf"]
)
def test_a_slow_query_does_not_hold_up_the_probes(shop_server, monkeypatch, path):
    began, probed = threading.Event(), threading.Event()
    answer = shop_server.service.engine.ranked_lists

    def answer_after_the_probe(*arguments):
        began.set()
        assert probed.wait(5)
        return answer(*arguments)

    monkeypatch.setattr(shop_server.service.engine, "ranked_lists", answer_after_the_probe)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(shop_server.get, path)
        assert began.wait(5)
        assert shop_server.get("/healthz").status_code == 200
        probed.set()
        assert reply.result().json()["items"]


def test_the_docs_requests_give_lists(server):
    page = (Path(__file__).parents[3] / "docs" / "http.md").read_text("utf-8")
    commands = re.findall(r"^curl '?localhost:8000([^' ]+)'?(?: -d '([^']+)')?", page, re.M)
    receipt, *lists = (
        server.request("POST" if body else "GET", path, content=body).json()
        for path, body in commands
    )
    assert receipt["refused"] == []
    assert [[entry["item"] for entry in each["items"]] for each in lists] == [
        ["jam"],
        ["jam"],
        ["jam", "saw"],
    ]


def test_any_text_is_an_id(server):
    server.learn([{"user": id, "item": id, "type": "rating", "value": 4} for id in ODD_IDS])
    for id in ODD_IDS:
        escaped = quote(id, safe="")
        ranked = server.get(f"/v1/users/{escaped}/recommendations").json()
        assert ranked["id"] == id
        assert {entry["item"] for entry in ranked["items"]} == set(ODD_IDS) - {id}
        assert server.get(f"/v1/items/{escaped}/similar").json()["id"] == id
        assert server.get(f"/v1/users/{escaped}").json()["history"][0]["item"] == id
        rating = server.get(f"/v1/users/{escaped}/ratings/{escaped}").json()
        assert rating == {"user": id, "item": id, "rating": pytest.approx(4)}
    assert server.get("/v1/users/a/b/recommendations").json()["id"] == "a/b"
