"""Real HTTP servers on loopback, each with its own service."""

import os
import shutil
import threading
from contextlib import contextmanager

import httpx
import pyarrow as pa
import pytest

from antrail.cli.serve import running_service
from antrail.producers.shop import Shop, ShopPlan
from antrail.serving.server import listen, serve_http, url
from antrail.settings import build_settings
from tests.sites import eventually

TOKENS = {
    right: f"{right}-0123456789abcdef"
    for right in ("read", "ingest", "catalogue", "erase", "admin")
}
WITH_TOKENS = {f"http.tokens.{right}": token for right, token in TOKENS.items()}


class Client(httpx.Client):
    def __init__(self, address, service=None):
        super().__init__(base_url=address, timeout=120, trust_env=False)
        self.service = service

    def learn(self, events):
        reply = self.post("/v1/events?wait=true", json=events)
        assert (reply.status_code, reply.json()["applied"]) == (200, True), reply.text

    def ids(self, path, **parameters):
        reply = self.get(path, params=parameters)
        assert reply.status_code == 200, reply.text
        return [entry["item"] for entry in reply.json()["items"]]


def bearer(right):
    return {"Authorization": f"Bearer {TOKENS[right]}"}


def program(name):
    """The path of a program that a test needs. In CI, a missing one is a failure."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


@contextmanager
def serving(folder, overrides=None, kafka=None):
    overrides = {"order.delay": 0.02} | (overrides or {})
    settings = build_settings(overrides).http
    with (
        listen("127.0.0.1", 0, settings) as listener,
        running_service(folder, overrides, kafka) as service,
        Client(url(listener), service) as client,
    ):
        server = threading.Thread(target=serve_http, args=(service, listener, settings))
        server.start()
        try:
            yield client
        finally:
            service.stopping.set()
            server.join()


def stock(service):
    """Fill a service with a small simulated shop."""
    shop = Shop(ShopPlan(users=200, items=96, likes=2000, skew=0.5))
    assert service.wait_applied(
        service.submit(pa.concat_batches([shop.catalogue(), *shop.season()])), 120
    )


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as client:
        yield client


@pytest.fixture(scope="module")
def shop_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("shop")) as client:
        stock(client.service)
        eventually(lambda: client.service.status().ready)
        yield client
