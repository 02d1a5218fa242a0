import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from antrail.consumers.journal.errors import Overloaded
from antrail.eventlog.logs.protocol import LogUnavailable
from antrail.serving.backend import queues
from tests.servers import serving
from tests.sites import eventually

EVENTS = [{"user": "ann", "item": "tea"}, {"user": "bob", "items": ["tea", "jam"]}]


def test_a_body_is_one_event_an_array_or_lines(server):
    lines = "\r\n".join(map(json.dumps, EVENTS)) + "\r\n"
    for body, count in [(json.dumps(EVENTS[1]), 1), (json.dumps(EVENTS), 2), (lines, 2)]:
        reply = server.post("/v1/events?wait=true", content=body)
        assert reply.json() == {"accepted": count, "applied": True, "refused": []}
    assert server.service.engine.events == 2 + 3 + 3


def test_each_refused_event_is_named_and_kept(tmp_path):
    events = [
        {"user": "ann", "item": "tea", "type": "rating", "value": 9},
        EVENTS[0],
        {"user": "ann", "item": "tea", "type": "remove_from_cart"},
        {"user": "ann", "item": "tea", "time": "2999-01-01"},
        "text",
    ]
    with serving(tmp_path, {"rating.scale": [1, 5]}) as server:
        reply = server.post("/v1/events?wait=true", json=events)
        reasons = {each["index"]: each["reason"] for each in reply.json()["refused"]}
        assert (reply.status_code, reply.json()["accepted"]) == (207, 1)
        for index, cause in {
            0: "rating.scale",
            2: "events.types",
            3: "future",
            4: "object",
        }.items():
            assert cause in reasons[index]
        eventually(lambda: len(server.service.recent_rejects()) == 4)
        kept = server.get("/v1/status").json()["rejects"]
        assert {reject["reason"] for reject in kept} == set(reasons.values())
        assert server.service.engine.events == 1


def test_a_body_with_nothing_acceptable_fails(server):
    for body in (b"", b"{", b"\xff", b"[" * 100_000, b'{"item": "tea"}'):
        reply = server.post("/v1/events", content=body)
        assert (reply.status_code, reply.json()["accepted"]) == (422, 0)


def test_a_retry_with_an_id_applies_once(server):
    server.learn(EVENTS[0] | {"id": "e1"})
    server.learn(EVENTS[0] | {"id": "e1"})
    assert server.service.engine.events == 1


def test_an_unavailable_item_leaves_replies_at_once(server):
    server.learn(EVENTS)
    assert server.ids("/v1/users/ann/recommendations") == ["jam"]
    server.post("/v1/events", json={"type": "item", "item": "jam", "available": False})
    for path in ("/v1/users/ann/recommendations", "/v1/items/tea/similar", "/v1/trending"):
        assert "jam" not in server.ids(path)


def test_delete_erases_a_user(server):
    server.learn(EVENTS)
    server.post("/v1/events", json={"user": "bob", "item": "oil", "time": time.time() + 30})
    assert server.delete("/v1/users/bob/").status_code == 404
    assert server.delete("/v1/users/bob").json()["applied"]
    assert server.get("/v1/users/bob").status_code == 404
    assert server.get("/v1/items/tea").json()["likes"] == 1
    late = server.post("/v1/events", json={"user": "bob", "item": "jam", "time": "2020-01-01"})
    assert "forgotten" in late.json()["error"]


def test_a_large_body_is_refused_with_or_without_a_length(tmp_path):
    body = json.dumps(EVENTS * 100).encode()
    with serving(tmp_path, {"http.max_body": 2000}) as server:
        for _ in range(20):
            for content in (body, iter([body[:1500], body[1500:]])):
                assert server.post("/v1/events", content=content).status_code == 413
        server.learn(EVENTS)
        assert server.service.engine.events == 3


def test_headers_have_a_limit_that_bodies_do_not_count_against(server):
    server.learn([EVENTS[0] | {"note": "x" * 3_000_000}])
    with socket.create_connection(("127.0.0.1", server.base_url.port), timeout=30) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ".ljust((1 << 20) + 1, b"x"))
        assert b"The headers are over" in connection.makefile("rb").read()


def test_a_long_url_is_refused_in_json(server):
    with closing(HTTPConnection("127.0.0.1", server.base_url.port, timeout=30)) as connection:
        for length, status in [(65_535, 200), (65_536, 400)]:
            connection.request("GET", "/v1/trending?exclude=".ljust(length, "x"))
            reply = connection.getresponse()
            body = json.load(reply)
            assert reply.status == status
    assert body == {"error": "The URL is over 65535 bytes."}


@pytest.mark.parametrize(("error", "status"), [(Overloaded, 429), (LogUnavailable, 503)])
def test_an_unwritten_event_is_not_acknowledged(server, monkeypatch, error, status):
    def refuse(*_):
        raise error("Not now.")

    monkeypatch.setattr(server.service, "submit", refuse)
    reply = server.post("/v1/events", json=EVENTS)
    assert (reply.status_code, reply.json()) == (status, {"error": "Not now."})
    assert int(reply.headers["Retry-After"]) > 0


def test_a_stalled_log_sheds_writes_and_still_serves_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(queues, "_WAITING_CALLS", 2)
    resumed = threading.Event()
    with serving(tmp_path) as server, ThreadPoolExecutor(3) as pool:
        submit = server.service.submit
        monkeypatch.setattr(
            server.service, "submit", lambda *both: resumed.wait() and submit(*both)
        )
        posts = [pool.submit(server.post, "/v1/events", json=EVENTS) for _ in range(3)]
        try:
            eventually(lambda: any(post.done() for post in posts))
            assert server.get("/v1/trending").status_code == 200
        finally:
            resumed.set()
        assert sorted(post.result().status_code for post in posts) == [200, 200, 429]


def test_a_query_never_sees_half_a_batch(server):
    def post_pairs():
        for user in range(40):
            server.post("/v1/events", json={"user": user, "items": ["left", "right"] * 50})

    def like_counts():
        ranked = server.get("/v1/users/nobody/recommendations?model=popular").json()
        counts = [entry["score"] for entry in ranked["items"]]
        assert counts in ([], [ranked["events"] / 100] * 2)
        return counts

    with ThreadPoolExecutor(1) as pool:
        pool.submit(post_pairs)
        eventually(lambda: like_counts() == [40, 40])


def test_an_erased_user_leaves_the_recent_rejects(server):
    cut = {"user": 7, "item": "secret", "type": "follow", "padding": "x" * 3000}
    server.post("/v1/events", json=[cut, {"user": "kept"}, {"user": "7"}])
    eventually(lambda: len(server.service.recent_rejects()) == 3)
    assert "secret" in server.get("/v1/status").text
    assert server.delete("/v1/users/7").json()["applied"]
    texts = [reject["event"] for reject in server.get("/v1/status").json()["rejects"]]
    assert [bool(text) for text in texts] == [False, True, False]


def test_a_forget_erases_what_precedes_it_in_its_body(server):
    like = {"user": "ann", "item": "tea"}
    forget = {"user": "ann", "type": "forget"}
    server.learn([like | {"time": time.time() + 30}, forget, like | {"time": time.time() - 30}])
    assert (server.service.engine.events, server.service.engine.users()) == (3, [])
