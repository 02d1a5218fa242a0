"""Sending batches to a running service through its log, and waiting for its lists."""

import logging
import time
from collections.abc import Callable, Iterable

import pyarrow as pa

from antrail.eventlog.codecs.packing import pack, split
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.protocol import (
    Log,
    LogUnavailable,
    Message,
    Progress,
    Role,
    Topic,
    has_reached,
)

# The note on a packed record whose rows must apply in the order given, with their own times.
KEEP_ORDER = b"keep-order"

_SEND_BYTES = 8 << 20

logger = logging.getLogger(__name__)


def event_messages(batch: pa.RecordBatch, note: bytes = b"") -> list[Message]:
    return [Message(Topic.EVENTS, pack(piece, note)) for piece in split(batch) if len(piece)]


class Feed:
    """`patience` is the seconds for which it waits on a log or a service that does not answer."""

    def __init__(self, log: Log, patience: float = 60) -> None:
        self._log = log
        self._patience = patience

    def clock(self) -> int:
        """The newest event time that is sequenced, in microseconds. 0 if there is none."""
        return max((mark.clock for mark in self._progress(Role.SEQUENCER).values()), default=0)

    def send(self, events: pa.RecordBatch | pa.Table) -> None:
        """Store rows durably. They apply in the order sent, whatever their times."""
        for batch in events.to_batches() if isinstance(events, pa.Table) else [events]:
            step = max(1, len(batch) * _SEND_BYTES // max(batch.nbytes, 1))
            for start in range(0, len(batch), step):
                self._log.append(event_messages(batch[start : start + step], KEEP_ORDER))

    def wait_until_current(self) -> None:
        """Return once every published list reflects all events that are in the log now."""
        ends = self._log.inspect(Topic.EVENTS).ends
        shares = self._log.inspect(Topic.LISTS).ends

        def sequenced(marks: dict[int, Progress]) -> bool:
            return has_reached({partition: m.offset for partition, m in marks.items()}, ends)

        commit = _last_commit(self._wait(Role.SEQUENCER, sequenced).values())

        def published(marks: dict[int, Progress]) -> bool:
            return all(share in marks and marks[share].commit >= commit for share in shares)

        self._wait(Role.WORKERS, published)

    def _progress(self, role: Role) -> dict[int, Progress]:
        journal = self._log.inspect(Topic.JOURNAL).id
        marks = self._log.progress(role)
        return {partition: mark for partition, mark in marks.items() if mark.journal == journal}

    def _wait(self, role: Role, done: Callable[[dict[int, Progress]], bool]) -> dict[int, Progress]:
        seen, seen_at = None, time.monotonic()
        while time.monotonic() - seen_at < self._patience:
            try:
                if done(marks := self._progress(role)):
                    return marks
                if (signs_of_life := self._log.progress(Role.WORKERS)) != seen:
                    seen, seen_at = signs_of_life, time.monotonic()
            except LogUnavailable as error:
                logger.debug("%s", error)
            time.sleep(0.2)
        raise AntrailError(
            f"The events are stored, but no worker has answered for {self._patience:g} s."
            " `antrail serve` on this log applies them."
        )


def _last_commit(marks: Iterable[Progress]) -> int:
    return max((mark.commit for mark in marks), default=0)
