import json

import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.serving.api import ENDPOINTS
from antrail.serving.security.access import check_exposure
from antrail.serving.server import listen
from antrail.settings import build_settings
from tests.servers import TOKENS, WITH_TOKENS, bearer, serving
from tests.sites import eventually

LIKE = {"user": "ann", "item": "tea"}
SHOP = "https://shop.example"
EVENT_FOR = {
    "ingest": LIKE,
    "catalogue": {"type": "item", "item": "tea", "title": "Tea"},
    "erase": {"type": "Close Account", "user": "bob"},
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    settings = {"http.origins": [SHOP], "events.types": {"close_account": "forget"}}
    with serving(tmp_path_factory.mktemp("locked"), WITH_TOKENS | settings) as server:
        yield server


def http_settings(**tokens):
    return build_settings({f"http.tokens.{right}": text for right, text in tokens.items()}).http


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_only_loopback_is_open_without_a_token(host):
    check_exposure("127.0.0.1", http_settings())
    check_exposure(host, http_settings(read=TOKENS["read"]))
    with pytest.raises(AntrailError, match="ANTRAIL_HTTP_TOKENS_ADMIN"):
        check_exposure(host, http_settings())


@pytest.mark.parametrize("token", ["short", " ", TOKENS["read"] + ","])
def test_a_weak_token_is_refused_and_not_shown(token):
    with pytest.raises(AntrailError, match=r"http\.tokens\.read") as error:
        check_exposure("127.0.0.1", http_settings(read=token))
    assert TOKENS["read"] not in str(error.value)


def test_a_port_in_use_is_one_clear_error(locked):
    with pytest.raises(AntrailError, match="--port"):
        listen("127.0.0.1", locked.base_url.port, http_settings())


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", TOKENS["admin"]])
def test_everything_but_the_probes_needs_a_token(locked, authorization):
    headers = {"Authorization": authorization}
    open_paths = {
        endpoint.path
        for endpoint in ENDPOINTS
        if locked.request(endpoint.method, endpoint.path, headers=headers).status_code != 401
    }
    assert open_paths == {"/healthz", "/readyz"}


@pytest.mark.parametrize("right", TOKENS)
def test_each_right_allows_only_its_own_requests(locked, right):
    replies = {
        needed: locked.post("/v1/events", json=event, headers=bearer(right))
        for needed, event in EVENT_FOR.items()
    }
    replies["read"] = locked.get("/v1/trending", headers=bearer(right))
    deletion = locked.delete("/v1/users/cy", headers=bearer(right))
    ranking = locked.post("/v1/users/ann/rank", json={"items": ["tea"]}, headers=bearer(right))
    for needed, reply in [*replies.items(), ("erase", deletion), ("read", ranking)]:
        assert reply.status_code == (200 if right in (needed, "admin") else 403)


def test_rights_are_checked_for_each_event(locked):
    events = [{"user": "dee", "item": "jam"}, {"user": "dee", "type": "forget"}]
    reply = locked.post("/v1/events?wait=true", json=events, headers=bearer("ingest"))
    assert reply.json()["refused"] == [{"index": 1, "reason": "the token lacks the erase right"}]
    assert locked.service.engine.has_user("dee")


def test_a_resend_cannot_apply_what_the_token_could_not(locked):
    forget = {"type": "forget", "user": "eve"}
    mistyped = {"type": "follow", "user": "fay", "item": "tea"}
    events = [forget, forget | {"time": "2999-01-01"}, [forget], mistyped]
    locked.post("/v1/events", json=events, headers=bearer("ingest"))

    def kept():
        return [json.loads(each.event) for each in locked.service.recent_rejects() if each.event]

    assert eventually(kept) == [mistyped]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example", "Sec-Fetch-Site": "same-origin"},
    ],
)
def test_another_origin_can_neither_post_nor_read(shop_server, headers):
    assert shop_server.post("/v1/events", json=LIKE, headers=headers).status_code == 403
    assert shop_server.get("/v1/trending", headers=headers).status_code == 403


@pytest.mark.parametrize("host", ["localhost:8000", "[::1]:8000", "127.0.0.1"])
def test_its_own_origin_is_served_under_any_loopback_name(shop_server, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert shop_server.get("/v1/trending", headers=headers).status_code == 200


def test_a_listed_origin_may_call_with_a_token(locked):
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type",
    }
    assert locked.options("/v1/events", headers=asking | {"Origin": SHOP}).status_code == 200
    headers = {"Origin": SHOP, "Host": "recs.example", "Sec-Fetch-Site": "cross-site"}
    reply = locked.post("/v1/events", json=LIKE, headers=headers | bearer("ingest"))
    assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (200, SHOP)
    assert locked.post("/v1/events", json=LIKE, headers=headers).status_code == 401
