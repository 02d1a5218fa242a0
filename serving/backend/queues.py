"""Lets the event loop use the service without ever waiting for it."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request

from antrail.serving.backend.pipeline import Pipeline
from antrail.serving.transport.uploads import Uploads
from antrail.state.queries.reader import StateReader

# Gives one answer for each subject, such as a user.
type Ask[T] = Callable[[StateReader, list[str]], list[T]]

_BODIES_IN_MEMORY = 16
_WAITING_CALLS = 1000
_LONGEST_ROUND = 0.005
_MOST_TOGETHER = 32


class Budget:
    """Sheds load once too much of something is in use. Only the event loop touches it."""

    def __init__(self, limit: int, what: str) -> None:
        self._left = limit
        self._what = what

    def take(self, amount: int) -> None:
        if amount > self._left:
            raise HTTPException(429, f"Too many {self._what} are waiting. Try again shortly.")
        self._left -= amount

    def give_back(self, amount: int) -> None:
        self._left += amount


class WorkQueue:
    """Threads with a bounded queue. Each kind of work has its own, so none starves another."""

    def __init__(self, name: str, threads: int) -> None:
        self._executor = ThreadPoolExecutor(threads, name)
        self._places = Budget(_WAITING_CALLS, name)

    async def run[T](self, work: Callable[[], T]) -> T:
        self._places.take(1)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._executor, work)
        finally:
            self._places.give_back(1)


@dataclass(eq=False)
class _Read:
    ask: Ask[Any]
    subject: str
    is_slow: bool
    answer: asyncio.Future[Any]


class Reads:
    """Runs queries between two batches: on the event loop if the engine is free and none is
    slow, or else on a thread. Those that wait with the same question share one call, so a queue
    gets cheaper."""

    def __init__(self, engine: StateReader) -> None:
        self._engine = engine
        self._places = Budget(_WAITING_CALLS, "reads")
        self._thread = ThreadPoolExecutor(1, "reads")
        self._waiting: deque[_Read] = deque()
        self._answering: asyncio.Task[None] | None = None

    async def run[T](self, query: Callable[[StateReader], T], is_slow: bool) -> T:
        return await self.run_together(lambda engine, _: [query(engine)], "", is_slow)

    async def run_together[T](self, ask: Ask[T], subject: str, is_slow: bool) -> T:
        self._places.take(1)
        try:
            answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
            self._waiting.append(_Read(ask, subject, is_slow, answer))
            if self._answering is None or self._answering.done():
                self._answering = asyncio.create_task(self._answer_all())
            return await answer
        finally:
            self._places.give_back(1)

    async def _answer_all(self) -> None:
        while self._waiting:
            are_quick = not any(read.is_slow for read in self._waiting)
            with self._engine.frozen(wait=False) as is_free:
                outcomes = self._answer_some() if are_quick and is_free else None
            if outcomes is None:
                loop = asyncio.get_running_loop()
                outcomes = await loop.run_in_executor(self._thread, self._answer_some)
            for read, outcome in outcomes:
                _settle(read.answer, outcome)
            if self._waiting:
                await asyncio.sleep(0)

    def _answer_some(self) -> list[tuple[_Read, Any]]:
        """Answer all that wait. With one query at a time, a busy worker would starve them."""
        outcomes: list[tuple[_Read, Any]] = []
        with self._engine.frozen():
            deadline = time.monotonic() + _LONGEST_ROUND
            while self._waiting and not (outcomes and time.monotonic() > deadline):
                # One call copies it, as the event loop may add to it between two.
                first, *others = list(self._waiting)[:_MOST_TOGETHER]
                reads = [first, *(read for read in others if read.ask == first.ask)]
                for read in reads:
                    self._waiting.remove(read)
                try:
                    answers = first.ask(self._engine, [read.subject for read in reads])
                except Exception as error:
                    answers = [error] * len(reads)
                outcomes += zip(reads, answers, strict=True)
        return outcomes


def _settle(answer: asyncio.Future[Any], outcome: Any) -> None:
    if answer.cancelled():
        return
    if isinstance(outcome, Exception):
        answer.set_exception(outcome)
    else:
        answer.set_result(outcome)


class Backend:
    def __init__(self, service: Pipeline, max_body: int) -> None:
        self.service = service
        # Decoding holds the GIL, so more threads would only slow the queries down.
        self.decoding = WorkQueue("bodies", threads=1)
        self.writes = WorkQueue("writes", threads=32)
        self.searches = WorkQueue("searches", threads=1)
        self.scrapes = WorkQueue("scrapes", threads=1)
        self.reads = Reads(service.engine)
        # Bodies that are still arriving have memory of their own, so they cannot block whole ones.
        self._uploads = Uploads(max_body, _BODIES_IN_MEMORY * max_body)
        self._body_bytes = Budget(_BODIES_IN_MEMORY * max_body, "request bodies")

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[bytes]:
        """The request's body, which counts against the memory budget until the block ends."""
        body = await self._uploads.receive(request)
        self._body_bytes.take(len(body))
        try:
            yield body
        finally:
            self._body_bytes.give_back(len(body))
