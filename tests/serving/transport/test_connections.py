"""Clients that are idle, slow or stalled."""

import json
import re
import resource
import signal
import socket
import threading
import time
from contextlib import ExitStack, suppress
from http.client import HTTPResponse

import psutil
import pytest

from antrail.serving import server
from antrail.serving.transport import connections
from tests.servers import Client, serve, serving
from tests.sites import eventually

LIKE = b'{"user": "ann", "item": "tea"}'
PROBE = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
SCHEMA = PROBE.replace(b"healthz", b"openapi.json")
FLOOD = 1100


def post_head(length, path=b"/v1/events"):
    return b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % (path, length)


def status(client):
    with HTTPResponse(client) as reply:
        reply.begin()
        reply.read()
        return reply.status


def statuses_until_closed(client):
    received = b""
    with suppress(ConnectionResetError):
        while data := client.recv(1 << 16):
            received += data
    return [int(code) for code in re.findall(rb"HTTP/1.1 (\d+)", received)]


def is_held(client):
    """Whether the server, which runs in this process, still has its end open."""
    return any(each.raddr == client.getsockname() for each in psutil.Process().net_connections())


@pytest.fixture
def connect():
    """Opens a connection to a server and sends some bytes. It stays open until the test ends."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2 * FLOOD), limits[1]))

    def connect(to, data=b""):
        client = stack.enter_context(socket.socket())
        client.settimeout(30)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(("127.0.0.1", to.base_url.port))
        client.sendall(data)
        return client

    with ExitStack() as stack:
        yield connect
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.fixture(scope="module")
def confined(tmp_path_factory):
    folder = tmp_path_factory.mktemp("confined")
    arguments = ["--state", "state", "--set", "checkpoint.interval=0.2"]
    with serve(folder, *arguments, open_files=1024) as (process, client):
        client.learn({"user": "ann", "item": "tea"})
        yield process, client, folder / "state"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """In this process, so that a test can shorten a timeout, and with small socket buffers."""

    def listen(*arguments):
        listener = server.listen(*arguments)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        return listener

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(connections, "_SWEEP_SECONDS", 0.02)
        patch.setattr("tests.servers.listen", listen)
        with serving(tmp_path_factory.mktemp("local")) as client:
            client.learn({"user": "ann", "item": "tea"})
            yield client


@pytest.fixture
def shorten(monkeypatch):
    def shorten(*waits, seconds=0.2):
        for wait in waits:
            monkeypatch.setitem(connections.TIMEOUTS, connections.Wait[wait], seconds)

    return shorten


@pytest.mark.parametrize(
    "sent",
    [b"", PROBE[:20], post_head(9000) + b" " * 2000, PROBE],
    ids=["nothing", "half a head", "part of a body", "one request"],
)
def test_a_flood_of_idle_connections_hurts_nobody_else(confined, connect, sent):
    process, client, state = confined
    uploading, pooled = connect(client, post_head(4096)), connect(client, PROBE)
    assert status(pooled) == 200
    # A body counts as moving once more of it comes after a pause.
    time.sleep(1)
    uploading.sendall(b" " * 2048)
    # The whole flood then waits to be accepted at once.
    process.send_signal(signal.SIGSTOP)
    try:
        for _ in range(FLOOD):
            connect(client, sent)
    finally:
        process.send_signal(signal.SIGCONT)

    def checkpoints():
        return {file.name for file in state.rglob("checkpoint*")}

    with Client(client.base_url) as newcomer:
        assert newcomer.get("/healthz").status_code == 200
        before = checkpoints()
        newcomer.learn({"user": "bob", "item": "tea"})
        eventually(lambda: checkpoints() - before)
    assert psutil.Process(process.pid).num_fds() < 900
    uploading.sendall(LIKE.ljust(2048))
    assert status(uploading) == 200
    # Nothing tells an idle pool from a flood that looks the same.
    if sent != PROBE:
        pooled.sendall(PROBE)
        assert status(pooled) == 200


def test_stalled_uploads_give_way(confined, connect):
    _, client, _ = confined
    largest = 4 << 20
    for _ in range(16):
        connect(client, post_head(largest) + b" " * (largest - 1))
    with Client(client.base_url) as newcomer:
        for size in (100, largest):
            assert newcomer.post("/v1/events", content=LIKE.ljust(size)).status_code == 200


@pytest.mark.parametrize(
    ("wait", "sent", "statuses"),
    [
        ("HEAD", b"", []),
        ("HEAD", PROBE[:20], [408]),
        ("HEAD", PROBE + PROBE[:20], [200, 408]),
        ("HEAD", post_head(5 << 20), [413]),
        ("BODY", post_head(100) + b"{", [408]),
        ("NEXT_REQUEST", PROBE, [200]),
    ],
    ids=["nothing", "half a head", "half a second head", "refused body", "body", "keep-alive"],
)
def test_a_client_that_stops_is_timed_out(local, connect, shorten, wait, sent, statuses):
    client = connect(local, sent)
    # Only once the server has read what was sent.
    assert status(connect(local, PROBE)) == 200
    shorten(wait)
    assert statuses_until_closed(client) == statuses


@pytest.mark.parametrize(
    ("wait", "sent", "drop"),
    [
        ("HEAD", PROBE[:-2] + b"Cookie: ", b"x"),
        ("BODY", post_head(9000), b" "),
        ("NEXT_REQUEST", PROBE, b"\n"),
    ],
    ids=["head", "body", "blank lines"],
)
def test_a_trickle_does_not_put_off_the_timeout(local, connect, shorten, wait, sent, drop):
    shorten(wait, seconds=0.5)
    client = connect(local, sent)

    def is_cut_off():
        try:
            client.sendall(drop)
        except ConnectionError:
            return True

    eventually(is_cut_off, timeout=15)


def test_a_moving_upload_outlasts_the_timeout_until_it_stops(local, connect, shorten):
    finishing, stopping = (connect(local, post_head(31 << 10)) for _ in range(2))
    shorten("BODY", "MORE_BODY", seconds=2)
    for _ in range(30):
        for client in (finishing, stopping):
            client.sendall(b" " * 1024)
        time.sleep(0.1)
    finishing.sendall(LIKE.ljust(1024))
    assert status(finishing) == 200
    shorten("MORE_BODY")
    assert statuses_until_closed(stopping) == [408]


def test_a_slow_reader_outlasts_the_timeout_until_it_stops(local, connect, shorten, caplog):
    # The error repeats the parameter's name, which makes for one long reply.
    name = json.dumps({"x" * 1_000_000: 1}).encode()
    shorten("READ", seconds=2)
    client = connect(local, post_head(len(name), b"/v1/recommendations") + name + SCHEMA * 2)
    for _ in range(90):
        assert client.recv(4096)
        time.sleep(0.05)
    assert is_held(client)
    shorten("READ")
    eventually(lambda: not is_held(client), timeout=15)
    assert local.get("/healthz").status_code == 200
    assert "Exception" not in caplog.text


def test_a_stalled_upload_is_told_that_the_server_stops(tmp_path, connect, monkeypatch):
    monkeypatch.setattr(server, "_DRAIN_SECONDS", 1)
    with serving(tmp_path) as stopping:
        client = connect(stopping, post_head(100))
        assert status(connect(stopping, PROBE)) == 200
    assert statuses_until_closed(client) == [503]


def test_pipelining_has_a_limit(local, connect):
    last = PROBE.replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n")
    assert statuses_until_closed(connect(local, PROBE * 128 + last)) == [200] * 129
    assert len(statuses_until_closed(connect(local, PROBE * 1000 + last))) < 1001


def test_a_request_being_worked_on_is_never_cut_off(tmp_path, connect, shorten, monkeypatch):
    monkeypatch.setattr(connections, "_MOST_CONNECTIONS", 1)
    submitted, resumed = threading.Event(), threading.Event()
    with serving(tmp_path) as full:
        submit = full.service.submit

        def slow_submit(*arguments):
            submitted.set()
            resumed.wait(60)
            return submit(*arguments)

        monkeypatch.setattr(full.service, "submit", slow_submit)
        working = connect(full, post_head(len(LIKE)) + LIKE)
        try:
            assert submitted.wait(60)
            shorten(*(wait.name for wait in connections.Wait), seconds=0)
            assert status(connect(full)) == 503
            time.sleep(1.5 * connections._SWEEP_SECONDS)
        finally:
            resumed.set()
        assert status(working) == 200
