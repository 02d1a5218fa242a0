"""uvicorn's fast HTTP parser keeps headers of any size, before any token is checked."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HEADER_BYTES = 1 << 20


class BoundedProtocol(HttpToolsProtocol):
    _bytes_outside_body = 0

    def data_received(self, data: bytes) -> None:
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
