"""An HTTP load generator light enough to share two cores with the server."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import httptools
import uvloop


def get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def post(path: str, body: bytes) -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def send(
    port: int, requests: Sequence[bytes], rate: float, connections: int, patience: float
) -> list[float]:
    """Each request's latency in seconds, counted from when it was due, so that a stall in the
    server shows in every request that it held up. It is infinite for one still unanswered
    `patience` seconds after the last was due. Any status but 200 is an error."""
    return uvloop.run(_Load(requests).run(port, rate, connections, patience))


def in_turn(port: int, requests: Sequence[bytes]) -> list[float]:
    """The latencies of one client, which sends each request once it has the last reply."""
    ends = send(port, requests, math.inf, connections=1, patience=600)
    return [end - start for start, end in pairwise([0, *ends])]


class _Load:
    def __init__(self, requests: Sequence[bytes]) -> None:
        self._requests = requests
        self._due: deque[tuple[float, bytes]] = deque()
        self._idle: list[_Connection] = []
        self._latencies: list[float] = []

    async def run(self, port: int, rate: float, connections: int, patience: float) -> list[float]:
        loop = asyncio.get_running_loop()
        self._done = loop.create_future()
        for _ in range(connections):
            _, connection = await loop.create_connection(
                lambda: _Connection(self), "127.0.0.1", port
            )
            self._idle.append(connection)
        start = time.perf_counter()
        for number, request in enumerate(self._requests):
            due = start + number / rate
            while (early := due - time.perf_counter()) > 0:
                await asyncio.sleep(max(early, 0.001))
            self._due.append((due, request))
            self._dispatch()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._done, patience)
        return self._latencies + [math.inf] * (len(self._requests) - len(self._latencies))

    def answered(self, connection: _Connection, status: int) -> None:
        self._latencies.append(time.perf_counter() - connection.due)
        self._idle.append(connection)
        self._dispatch()
        if self._done.done():
            return
        if status != 200:
            self._done.set_exception(RuntimeError(f"The server answered {status}."))
        elif len(self._latencies) == len(self._requests):
            self._done.set_result(None)

    def _dispatch(self) -> None:
        while self._idle and self._due:
            self._idle.pop().send(*self._due.popleft())


class _Connection(asyncio.Protocol):
    def __init__(self, load: _Load) -> None:
        self._load = load
        self._parser = httptools.HttpResponseParser(self)

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def send(self, due: float, request: bytes) -> None:
        self.due = due
        self._transport.write(request)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_message_complete(self) -> None:
        self._load.answered(self, self._parser.get_status_code())
