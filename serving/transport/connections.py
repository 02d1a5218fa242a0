"""Decides which connections to close: those whose client is late, and the idlest when full."""

import asyncio
import logging
import math
import sys
import time
from collections import OrderedDict
from enum import IntEnum, auto
from typing import Protocol

# A transfer is moving while it advances by this much. A byte now and then does not count.
PROGRESS_BYTES = 1024

_MOST_CONNECTIONS = 10_000
_SWEEP_SECONDS = 1.0
_SECONDS_BETWEEN_WARNINGS = 60

logger = logging.getLogger(__name__)


class Wait(IntEnum):
    """What the server is waiting for a client to do."""

    HEAD = auto()  # Send a request's head, or the rest of a request that was refused.
    BODY = auto()  # Start to send a body.
    MORE_BODY = auto()  # Go on with a body that has been moving.
    READ = auto()  # Read a reply.
    NEXT_REQUEST = auto()


TIMEOUTS: dict[Wait, float] = {
    Wait.HEAD: 20,
    Wait.BODY: 60,
    Wait.MORE_BODY: 60,
    Wait.READ: 60,
    # Longer than the usual load balancer's, so that it never sends on a connection as we close it.
    Wait.NEXT_REQUEST: 75,
}


class Connection(Protocol):
    def has_read_more(self) -> bool:
        """Whether the client has taken more of its reply since this was last true."""

    def time_out(self) -> None:
        """Close, as the client is late."""

    def evict(self) -> None:
        """Close, to make room for another."""


class Connections:
    """The open connections, queued by what each is awaited for, with the longest wait first.

    One whose request is being worked on is in no queue, so it is neither timed out nor evicted.
    Only the event loop touches this.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._waits: dict[Connection, Wait | None] = {}
        self._queues = {wait: OrderedDict[Connection, float]() for wait in Wait}
        self._warned_at = -math.inf

    def admit(self, connection: Connection) -> bool:
        """Add a connection, evicting another if need be. False if all are being worked on."""
        if len(self._waits) >= self._limit:
            self._warn()
            # A flood is the longest queue, so it displaces its own kind and spares the others.
            queue = max(self._queues.values(), key=len)
            if not queue:
                return False
            idlest = next(iter(queue))
            self.remove(idlest)
            idlest.evict()
        self._waits[connection] = None
        return True

    def remove(self, connection: Connection) -> None:
        if wait := self._waits.pop(connection, None):
            del self._queues[wait][connection]

    def expect(self, connection: Connection, wait: Wait | None, *, restart: bool = False) -> None:
        """Start the clock for this wait, unless it is running already."""
        if connection not in self._waits or (self._waits[connection] is wait and not restart):
            return
        self.remove(connection)
        self._waits[connection] = wait
        if wait:
            self._queues[wait][connection] = time.monotonic()

    def sweep_regularly(self) -> None:
        """Time out late clients for as long as the event loop runs."""
        asyncio.get_running_loop().call_later(_SWEEP_SECONDS, self.sweep_regularly)
        # No event tells of a reply that is being read bit by bit.
        for reader in [each for each in self._queues[Wait.READ] if each.has_read_more()]:
            self.expect(reader, Wait.READ, restart=True)
        for wait, queue in self._queues.items():
            cutoff = time.monotonic() - TIMEOUTS[wait]
            while queue and next(iter(queue.values())) < cutoff:
                late = next(iter(queue))
                self.remove(late)
                late.time_out()

    def _warn(self) -> None:
        if time.monotonic() - self._warned_at > _SECONDS_BETWEEN_WARNINGS:
            self._warned_at = time.monotonic()
            logger.warning(
                "All %d HTTP connections are in use, so the idlest are being closed.%s",
                self._limit,
                " Raise `ulimit -n` to allow more." if self._limit < _MOST_CONNECTIONS else "",
            )


def connection_limit() -> int:
    """Leave a quarter of the file descriptors for the service's own files and Kafka clients."""
    if sys.platform == "win32":
        return _MOST_CONNECTIONS
    import resource

    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if descriptors == resource.RLIM_INFINITY:
        return _MOST_CONNECTIONS
    return min(descriptors * 3 // 4, _MOST_CONNECTIONS)
