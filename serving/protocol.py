"""Limits on a request's head. uvicorn keeps headers of any size, before any token is checked."""

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from antrail.serving.replies import Problem, json_reply

_MAX_URL_BYTES = (1 << 16) - 1  # The parser's own limit.
_MAX_HEADER_BYTES = 1 << 20


class BoundedProtocol(HttpToolsProtocol):
    _bytes_outside_body = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._bytes_outside_body += len(data)
        super().data_received(data)
        if self._bytes_outside_body > _MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over {_MAX_HEADER_BYTES} bytes.")

    def on_body(self, body: bytes) -> None:
        self._bytes_outside_body -= len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._bytes_outside_body = 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        """uvicorn's own reply is plain text, and does not say what is wrong with a long URL."""
        if len(getattr(self, "url", b"")) > _MAX_URL_BYTES:
            msg = f"The URL is over {_MAX_URL_BYTES} bytes."
        reply = json_reply(Problem(msg), headers={"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
        self.transport.write(STATUS_LINE[400] + headers + b"\r\n" + reply.body)
        self.transport.close()
