"""Real HTTP servers on loopback, each with its own service."""

import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pyarrow as pa
import pytest

from antrail.cli.serve import running_service
from antrail.producers.shop import Shop, ShopPlan
from antrail.serving.server import listen, serve_http, url
from antrail.settings import build_settings
from deploy.broker.local import free_port
from tests.sites import eventually

TOKENS = {
    right: f"{right}-0123456789abcdef"
    for right in ("read", "ingest", "catalogue", "erase", "admin")
}
WITH_TOKENS = {f"http.tokens.{right}": token for right, token in TOKENS.items()}

DEFAULT_NGINX = "location / { proxy_pass http://127.0.0.1:8000; }"
_NGINX_CONFIG = """
daemon off;
master_process off;
pid pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    server { listen 127.0.0.1:%d; %s }
}
"""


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


@contextmanager
def serve(folder, *arguments, open_files=None):
    """`antrail serve` as a process."""
    command = [Path(sys.executable).with_name("antrail"), "serve", "--port", "0", *arguments]
    if open_files:
        command = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh", *command]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(
                filter(None, (re.search(r"http://\S+", line) for line in process.stderr))
            )
            with Client(address[0]) as client:
                yield process, client
        finally:
            process.kill()


@contextmanager
def behind_nginx(server, location=DEFAULT_NGINX):
    """A client of an nginx of its own. Port 8000 in `location` stands for the server's."""
    port = free_port()
    location = location.replace(":8000", f":{server.base_url.port}")

    def is_listening():
        assert process.poll() is None, "nginx did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with TemporaryDirectory() as prefix:
        Path(prefix, "nginx.conf").write_text(_NGINX_CONFIG % (port, location))
        command = [program("nginx"), "-p", prefix, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command) as process, Client(f"http://127.0.0.1:{port}") as client:
            try:
                eventually(is_listening)
                yield client
            finally:
                process.kill()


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
