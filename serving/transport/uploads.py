"""Receives request bodies in bounded memory, which stalled uploads give up to moving ones."""

import asyncio
import time
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException
from starlette.requests import Request

from antrail.serving.transport.connections import PROGRESS_BYTES

# The limit on connections bounds this part of each body, so a small one never waits for memory.
_FREE_BYTES = 64 << 10
_STALLED_SECONDS = 1.0


@dataclass(eq=False)
class _Upload:
    interruption: asyncio.Timeout
    body: bytearray = field(default_factory=bytearray)
    moved_at: float = field(default_factory=time.monotonic)


class Uploads:
    """Only the event loop touches this."""

    def __init__(self, max_body: int, memory: int) -> None:
        self._max_body = max_body
        self._memory_left = memory
        self._charges: dict[_Upload, int] = {}

    async def receive(self, request: Request) -> bytes:
        self._check_size(int(request.headers.get("content-length", 0)))
        upload = _Upload(asyncio.timeout(None))
        try:
            async with upload.interruption:
                async for chunk in request.stream():
                    await self._append(upload, chunk)
            return bytes(upload.body)
        except TimeoutError:
            message = "The body stalled while others needed its memory. Send it again."
            raise HTTPException(429, message) from None
        finally:
            self._release(upload)

    async def _append(self, upload: _Upload, chunk: bytes) -> None:
        size = len(upload.body) + len(chunk)
        self._check_size(size)
        if size // PROGRESS_BYTES > len(upload.body) // PROGRESS_BYTES:
            upload.moved_at = time.monotonic()
        if chunk and size > _FREE_BYTES:
            await self._charge(upload, min(len(chunk), size - _FREE_BYTES))
        upload.body += chunk

    async def _charge(self, upload: _Upload, amount: int) -> None:
        if not self._make_room(upload, amount):
            # By then those that have only just stopped count as stalled, and this one does not.
            upload.moved_at = time.monotonic() + _STALLED_SECONDS
            await asyncio.sleep(_STALLED_SECONDS)
            if not self._make_room(upload, amount):
                raise HTTPException(429, "Too many request bodies are arriving. Try again shortly.")
        self._memory_left -= amount
        self._charges[upload] = self._charges.get(upload, 0) + amount

    def _make_room(self, upload: _Upload, amount: int) -> bool:
        while amount > self._memory_left:
            others = (other for other in self._charges if other is not upload)
            idlest = min(others, key=lambda other: other.moved_at, default=None)
            if idlest is None or time.monotonic() - idlest.moved_at < _STALLED_SECONDS:
                return False
            self._release(idlest)
            if not idlest.interruption.expired():
                idlest.interruption.reschedule(0)
        return True

    def _release(self, upload: _Upload) -> None:
        self._memory_left += self._charges.pop(upload, 0)

    def _check_size(self, size: int) -> None:
        if size > self._max_body:
            raise HTTPException(
                413, f"The body is over {self._max_body} bytes. Split it, or raise http.max_body."
            )
