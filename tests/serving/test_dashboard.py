import http.server
import re
import threading
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from antrail.eventlog.formats.reasons import WORDINGS, in_words
from antrail.state.live.registry import COMPARED_MODELS, USER_MODELS
from tests.servers import TOKENS, WITH_TOKENS, bearer, behind_nginx, program, serving
from tests.sites import eventually

MARKUP = "<img src=x onerror=alert(1)> <b>bold</b>"
STROKES = "(paths) => paths.map((path) => getComputedStyle(path).stroke)"
POST_AND_READ = """async (api) => {
    const body = JSON.stringify({user: "intruder", item: "tea"});
    await fetch(api + "v1/events", {method: "POST", mode: "no-cors", body}).catch(() => {});
    return fetch(api + "v1/trending").then(() => "read", () => "blocked");
}"""

# Under a name that is not localhost, a browser sends no Sec-Fetch-Site over plain HTTP.
NAMES_ON_LOOPBACK = "--host-resolver-rules=MAP *.test 127.0.0.1"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium"), args=[NAMES_ON_LOOPBACK]
        )


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on a request that leaves this machine."""
    faults, local = [], re.compile(r"//(127\.0\.0\.1|\w+\.test):")
    with browser.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: local.search(sent.url) or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("locked"), WITH_TOKENS) as server:
        server.headers.update(bearer("admin"))
        server.learn({"user": "ann", "item": "tea"})
        yield server


@contextmanager
def other_site():
    """Gives the port of a site that is not the service."""
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), http.server.BaseHTTPRequestHandler
    ) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield other.server_port
        finally:
            other.shutdown()


def panel(page, title):
    return page.locator(".panels section", has=page.get_by_role("heading", name=title, exact=True))


def test_charts_follow_the_service(page, shop_server):
    page.goto(str(shop_server.base_url))
    expect(page.locator("#health")).to_have_text("ready")
    expect(page.locator("#charts h2")).to_have_text(
        ["Throughput", "Lag", "Freshness", "Live hit rate"]
    )
    expect(page.locator("#charts .card").last.locator("path")).to_have_count(len(COMPARED_MODELS))
    strokes = page.locator("#charts .card").last.locator("path").evaluate_all(STROKES)
    assert len(set(strokes) - {"none"}) == len(COMPARED_MODELS)
    weights = shop_server.service.engine.blend_weights()
    expect(page.locator("#weights .bar")).to_have_count(len(weights))
    shop_server.learn({"user": "one more", "item": "p1"})
    expect(page.locator("#totals")).to_contain_text("201 users")


def test_a_line_may_start_later_than_its_chart(page, server):
    eventually(lambda: server.get("/v1/status").json()["samples"])
    server.learn({"user": "ann", "item": "tea"})
    page.goto(str(server.base_url))
    line = page.locator("#charts .card").last.locator("path").first
    expect(line).to_have_attribute("d", re.compile(r"^M[\d.]+ 100\.00h0"))


def test_the_explorer_leads_from_a_search_to_lists_with_reasons(page, shop_server):
    page.goto(str(shop_server.base_url))
    page.get_by_role("searchbox").fill("u17")
    page.get_by_role("link", name="User u17", exact=True).click()
    for model in USER_MODELS:
        [best] = shop_server.ids("/v1/users/u17/recommendations", n=1, model=model)
        title = shop_server.service.engine.title(best)
        expect(panel(page, model).get_by_role("link").first).to_have_text(title)
    expect(panel(page, "acf")).to_contain_text("because of")
    expect(panel(page, "trending")).to_contain_text("trending now")
    expect(panel(page, "Strongest pheromones").locator(".bar").first).to_be_visible()
    liked = panel(page, "History").get_by_role("link").first
    title = liked.inner_text()
    liked.click()
    expect(page.locator("#subject h3")).to_have_text(title)
    expect(panel(page, "History").get_by_role("link").first).to_be_visible()
    expect(panel(page, "related").get_by_role("link").first).to_be_visible()


@pytest.mark.parametrize("kind", ["user", "item"])
def test_every_reason_is_worded_as_on_the_command_line(page, shop_server, kind):
    source = {"item": "x", "title": "$& {reason} <b>", "r": 0, "sample": 1, "error": 0}
    reasons = [*filter(None, WORDINGS), "own_signal"]
    whys = [{"model": "m", "reason": r, "because": b} for r in reasons for b in ([], [source])]
    items = [{"item": "i", "score": 1, "explanation": why} for why in whys]
    ranked = {"kind": kind, "model": "m", "items": items}
    page.route(re.compile("model=acf"), lambda route: route.fulfill(json=ranked))
    page.goto(f"{shop_server.base_url}#{kind}={'u17' if kind == 'user' else 'p1'}")
    expect(panel(page, "acf").locator("li > .muted")).to_have_text(
        [
            in_words(reason, title, is_item_list=kind == "item")
            for reason in reasons
            for title in (None, source["title"])
        ]
    )


def test_markup_shows_as_text_and_fits_a_phone(page, server):
    title = MARKUP + "w" * 300
    server.learn(
        [
            {"type": "item", "item": MARKUP, "title": title, "categories": [MARKUP]},
            {"type": "item", "item": MARKUP, "text": title, "published": 1939},
            {"user": MARKUP, "item": MARKUP},
        ]
    )
    server.post("/v1/events", json={"type": MARKUP})
    page.set_viewport_size({"width": 360, "height": 740})
    for kind in ("user", "item"):
        page.goto(f"{server.base_url}#{kind}={quote(MARKUP)}")
        expect(page.locator("#subject h3")).to_have_text(
            title if kind == "item" else f"User {MARKUP}"
        )
        for part in ("#subject", "#matches", "#rejects"):
            expect(page.locator(part)).to_contain_text(MARKUP)
            expect(page.locator(part).locator("img, b")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("#subject")).to_contain_text(f"published 1939-01-01{title[:300]}…")


def test_it_asks_for_a_token(page, locked):
    page.goto(str(locked.base_url))
    for right, health in [("ingest", "lacks the read right"), ("read", "ready")]:
        page.locator("#token").fill(TOKENS[right])
        page.get_by_role("button").click()
        expect(page.locator("#health")).to_contain_text(health)
    expect(page.locator("#sign-in")).to_be_hidden()


@pytest.mark.parametrize("path", ["/", "/antrail/"])
def test_every_page_works_behind_nginx(page, locked, path):
    location = f"location {path} {{ proxy_pass http://127.0.0.1:8000/; }}"
    with behind_nginx(locked, location) as proxy:
        page.goto(f"http://recs.test:{proxy.base_url.port}{path}docs")
        expect(page.locator("#post_events")).to_contain_text("POST /v1/events")
        page.get_by_role("link", name="Dashboard").click()
        page.locator("#token").fill(TOKENS["read"])
        page.get_by_role("button").click()
        page.get_by_role("searchbox").fill("ann")
        page.get_by_role("link", name="User ann", exact=True).click()
        expect(panel(page, "History")).to_contain_text("tea")
        page.get_by_role("link", name="Metrics").click()
        expect(page.locator("body")).to_contain_text("antrail_users 1.0")


def test_the_api_reference_lists_the_routes(page, shop_server):
    page.goto(f"{shop_server.base_url}docs")
    expect(page.locator("#post_events")).to_contain_text("POST /v1/events")


def test_a_page_on_another_origin_can_neither_post_nor_read(page, server):
    with other_site() as port:
        page.goto(f"http://127.0.0.1:{port}/")
        assert page.evaluate(POST_AND_READ, str(server.base_url)) == "blocked"
    server.learn({"user": "ann", "item": "tea"})
    assert server.service.engine.users() == ["ann"]


def test_nor_can_it_through_a_proxy_that_adds_the_token(page, locked):
    location = f"""location / {{
        proxy_pass http://127.0.0.1:8000;
        proxy_set_header Authorization "Bearer {TOKENS["admin"]}";
    }}"""
    with behind_nginx(locked, location) as proxy, other_site() as port:
        page.goto(f"http://other.test:{port}/")
        api = f"http://recs.test:{proxy.base_url.port}/"
        assert page.evaluate(POST_AND_READ, api) == "blocked"
        proxy.learn({"user": "ann", "item": "tea"})
    assert locked.service.engine.users() == ["ann"]
