"""Limits on one connection. uvicorn keeps headers of any size and waits for them without end,
before any token is checked."""

import asyncio
import time
from typing import Any

from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from antrail.serving.transport.connections import PROGRESS_BYTES, Connections, Wait
from antrail.serving.transport.replies import Problem, json_reply

_MAX_URL_BYTES = (1 << 16) - 1  # The parser's own limit.
_MAX_HEADER_BYTES = 1 << 20
_MAX_PIPELINED = 128
# What comes this soon is sent along with the head, and does not show that a body keeps moving.
_FIRST_BURST_SECONDS = 0.5


class BoundedProtocol(HttpToolsProtocol):
    """Tells `connections` what it is waiting for, each time that may have changed."""

    def __init__(self, connections: Connections, **arguments: Any) -> None:
        super().__init__(**arguments)
        # Each request gets a shallow copy, so the inner dict lasts as long as the connection.
        self.app_state = {"connection": {}}
        self._connections = connections
        # With pipelining, `self.cycle` is the newest request and not the one being answered.
        self._current: RequestResponseCycle | None = None
        self._is_mid_request = False
        self._request_began = 0.0
        self._bytes_outside_body = 0
        self._bytes_since_progress = 0
        self._body_wait = Wait.BODY
        self._unsent_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Any reply that the kernel cannot take then calls `pause_writing`.
        transport.set_write_buffer_limits(0)
        if self._connections.admit(self):
            self._report()
        else:
            self._refuse(503, "Every connection is busy. Try again shortly.")

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.remove(self)
        if self._current and not self._current.response_complete:
            self._current.disconnected = True
            self._current.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._bytes_outside_body += len(data)
        super().data_received(data)
        if self._bytes_outside_body > _MAX_HEADER_BYTES:
            self.send_400_response(f"The headers are over {_MAX_HEADER_BYTES} bytes.")
        has_moved = self._bytes_since_progress >= PROGRESS_BYTES
        if has_moved:
            self._bytes_since_progress = 0
            if time.monotonic() - self._request_began > _FIRST_BURST_SECONDS:
                self._body_wait = Wait.MORE_BODY
        wait = self._wait()
        self._connections.expect(self, wait, restart=has_moved and wait is Wait.MORE_BODY)

    def on_message_begin(self) -> None:
        if len(self.pipeline) >= _MAX_PIPELINED:
            self.transport.abort()
            # An exception is the only way to stop the parser.
            raise ConnectionAbortedError
        self._is_mid_request = True
        self._request_began = time.monotonic()
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._bytes_outside_body -= len(body)
        self._bytes_since_progress += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_mid_request = False
        self._bytes_outside_body = self._bytes_since_progress = 0
        self._body_wait = Wait.BODY
        super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._current = cycle
        super()._start_asgi_task(cycle, app)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._report()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._unsent_bytes = self.transport.get_write_buffer_size()
        self._report()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._report()

    def shutdown(self) -> None:
        super().shutdown()
        # Just before uvicorn would cancel the request, with a 500 and a traceback in the log.
        if seconds := self.config.timeout_graceful_shutdown:
            self.loop.call_later(0.9 * seconds, self._drop_if_waiting)

    def has_read_more(self) -> bool:
        unsent = self.transport.get_write_buffer_size()
        has_moved = self._unsent_bytes - unsent >= PROGRESS_BYTES
        if has_moved:
            self._unsent_bytes = unsent
        return has_moved

    def time_out(self) -> None:
        self._drop(408, "The request took too long to arrive.")

    def evict(self) -> None:
        self._drop(503, "The connection was needed for another client. Try again shortly.")

    def send_400_response(self, msg: str) -> None:
        """uvicorn's own reply is plain text, and does not say what is wrong with a long URL."""
        if len(getattr(self, "url", b"")) > _MAX_URL_BYTES:
            msg = f"The URL is over {_MAX_URL_BYTES} bytes."
        self._refuse(400, msg)

    def _report(self) -> None:
        self._connections.expect(self, self._wait())

    def _wait(self) -> Wait | None:
        if self.flow.write_paused:
            return Wait.READ
        if self._current is None:
            return Wait.HEAD
        if not self._current.response_complete:
            return self._body_wait if self._current.more_body else None
        return Wait.HEAD if self._is_mid_request else Wait.NEXT_REQUEST

    def _drop_if_waiting(self) -> None:
        if self._wait():
            self._drop(503, "The server is stopping. Try again shortly.")

    def _drop(self, status: int, message: str) -> None:
        """Close without waiting for the client, and tell it why if it is owed a reply."""
        is_answered = self.cycle and self.cycle.scope is self.scope and self.cycle.response_started
        if self._is_mid_request and not is_answered and not self.flow.write_paused:
            self._refuse(status, message)
        self.transport.abort()

    def _refuse(self, status: int, message: str) -> None:
        if self.transport.is_closing():
            return
        reply = json_reply(Problem(message), status, {"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
        self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + reply.body)
        self.transport.close()
