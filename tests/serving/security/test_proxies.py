"""`antrail serve` behind real nginx."""

import asyncio
import json
import os
import re
import socket
import struct
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from antrail.serving.security import peers
from tests.servers import TOKENS, bearer, behind_nginx, program, serve

LIKE = {"user": "ann", "item": "tea"}
BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64)", "Accept-Language": "en"}
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="only Linux names a socket's owner")


@pytest.fixture(scope="module")
def tokenless(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("tokenless")) as (_, server):
        server.learn(LIKE)
        yield server


@pytest.mark.parametrize(
    "tuning",
    [
        "",
        "proxy_set_header Host $host; proxy_set_header X-Forwarded-For $remote_addr;",
        pytest.param("proxy_http_version 1.1;", marks=ON_LINUX),
        # The default of newer versions.
        pytest.param('proxy_http_version 1.1; proxy_set_header Connection "";', marks=ON_LINUX),
    ],
)
def test_without_a_token_only_the_probes_pass_nginx(tokenless, tuning):
    location = f"location / {{ proxy_pass http://127.0.0.1:8000; {tuning} }}"
    with behind_nginx(tokenless, location) as proxy:
        replies = [
            proxy.delete("/v1/users/ann"),
            proxy.post("/v1/events", json=LIKE),
            *map(proxy.get, ["/", "/v1/users/ann", "/metrics"]),
        ]
        assert [reply.status_code for reply in replies] == [403] * 5
        assert all("Set a token" in reply.json()["error"] for reply in replies)
        assert [proxy.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    assert tokenless.get("/v1/users/ann").status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Forwarded": "for=192.0.2.1"},
        {"Via": "1.1 Caddy"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"X-Forwarded-Proto": "https"},
        {"X-Real-IP": "192.0.2.1"},
        {"CF-Connecting-IP": "192.0.2.1"},
        BROWSER | {"Connection": "close"},
    ],
    ids=lambda headers: next(iter(headers)),
)
def test_a_header_gives_away_a_proxy_whose_process_is_unknown(tokenless, headers):
    assert tokenless.get("/v1/users/ann", headers=headers).status_code == 403


def test_so_does_http_1_0(tokenless):
    with socket.create_connection(("127.0.0.1", tokenless.base_url.port), timeout=60) as client:
        client.sendall(b"GET /v1/users/ann HTTP/1.0\r\nHost: localhost\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 403"


def test_direct_calls_are_served_while_nginx_runs(tokenless):
    url = f"{tokenless.base_url}v1/trending"
    with behind_nginx(tokenless):
        replies = [
            subprocess.check_output([program("curl"), "--noproxy", "*", "-sf", url]),
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read(),
            tokenless.get(url, headers=BROWSER).content,
        ]
    assert all("items" in json.loads(reply) for reply in replies)


def test_a_probe_through_a_proxy_is_not_told_why_the_service_is_unready(server, monkeypatch):
    status = server.service.status
    unready = {"ready": False, "reason": "broker-7 is down"}
    monkeypatch.setattr(server.service, "status", lambda: status()._replace(**unready))
    assert server.get("/readyz").json() == {"error": "broker-7 is down"}
    with behind_nginx(server) as proxy:
        assert proxy.get("/readyz").json() == {"error": "Not ready."}


@ON_LINUX
@pytest.mark.parametrize("resets", [False, True])
def test_hanging_up_does_not_hide_a_proxy(tokenless, resets):
    with (
        behind_nginx(tokenless),
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as client,
        listener.accept()[0],
    ):
        ends = client.getsockname(), client.getpeername()
        assert asyncio.run(peers.LocalProxies().find(*ends)) is None
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
        client.close()
        assert asyncio.run(peers.LocalProxies().find(*ends)) is not None


@ON_LINUX
@pytest.mark.parametrize(("uid", "is_sign"), [(33, True), (0, False), (1000, False)])
def test_hidden_descriptors_leave_only_a_proxys_own_account_as_a_sign(monkeypatch, uid, is_sign):
    def deny(_):
        raise PermissionError

    with monkeypatch.context() as patch:
        patch.setattr(Path, "iterdir", deny)
        patch.setattr(os, "geteuid", lambda: 1000)
        holds = peers._holds(peers._Proxy("nginx", 1, uid), peers._Socket(1, uid, inode=7))
    assert holds is is_sign


def test_the_documented_configuration_serves_callers_with_a_token(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs/deploy.md").read_text()
    [location] = re.findall(r"```nginx\n(.*?)```", manual, re.DOTALL)
    monkeypatch.setenv("ANTRAIL_HTTP_TOKENS_ADMIN", TOKENS["admin"])
    with serve(tmp_path) as (_, server), behind_nginx(server, location) as proxy:
        assert proxy.delete("/v1/users/ann").status_code == 401
        proxy.headers.update(bearer("admin"))
        body = json.dumps(LIKE | {"user": "a/similar"}).ljust(4 << 20)
        assert proxy.post("/v1/events?wait=true", content=body).json()["applied"]
        assert proxy.get("/v1/users/a%2Fsimilar").json()["user"] == "a/similar"
