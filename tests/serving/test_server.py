"""`antrail serve` as a process."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.events import now
from antrail.producers.shop import ShopPlan
from antrail.serving import live_shop
from tests.servers import serve
from tests.sites import eventually


def test_a_kill_loses_no_acknowledged_event(site):
    users, acknowledged = itertools.count(), []

    def post_until_killed(client):
        with suppress(httpx.TransportError):
            for user in users:
                events = [{"user": user, "item": item} for item in range(10)]
                if client.post("/v1/events", json=events).status_code == 200:
                    acknowledged.append(user)

    with serve(site.folder, *site.arguments()) as (process, client), ThreadPoolExecutor(4) as pool:
        for _ in range(4):
            pool.submit(post_until_killed, client)
        try:
            eventually(lambda: len(acknowledged) > 200)
        finally:
            process.kill()
    with site.serving() as service:
        site.settle()
        assert all(len(service.engine.history(str(user))) == 10 for user in acknowledged)
        assert service.engine.events == 10 * service.engine.user_count


def test_the_demo_leaves_nothing_behind_and_stops_cleanly(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serve(tmp_path, "--demo") as (process, client):
        eventually(lambda: client.get("/v1/status").json()["events"] > 1000)
        assert len(client.ids("/v1/users/u1/recommendations")) == 10
        assert list(tmp_path.iterdir())
        process.terminate()
        assert process.wait(30) == 0
    assert not list(tmp_path.iterdir())


def test_the_demo_goes_on_trading(server, monkeypatch):
    monkeypatch.setattr(live_shop, "DEMO_PLAN", ShopPlan(users=10, items=24, likes=20))
    with ThreadPoolExecutor(1) as pool:
        trade = pool.submit(live_shop.run_shop, server.service)
        try:
            eventually(lambda: server.service.engine.events > 3 * 20 * 11)
        finally:
            server.service.stopping.set()
    trade.result()
    assert now() - server.service.engine.clock < 60e6


def test_the_demo_stays_out_of_real_data(server):
    server.learn({"user": "ann", "item": "tea"})
    with pytest.raises(AntrailError, match="real ones"):
        live_shop.run_shop(server.service)
