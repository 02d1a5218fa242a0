"""What the HTTP server needs of the service that it runs beside."""

import threading
from collections.abc import Sequence
from typing import Protocol

import pyarrow as pa

from antrail.consumers.monitoring.metrics import Metrics
from antrail.consumers.monitoring.status import Status
from antrail.eventlog.codecs.decoding import EventDecoder, Refusal
from antrail.eventlog.logs.rejects import Reject
from antrail.state.queries.reader import StateReader


class Pipeline(Protocol):
    """`Service` says what each of these does."""

    decoder: EventDecoder
    metrics: Metrics
    stopping: threading.Event

    @property
    def engine(self) -> StateReader: ...
    @property
    def is_restored(self) -> bool: ...
    def status(self) -> Status: ...
    def recent_rejects(self) -> list[Reject]: ...
    def submit(self, batch: pa.RecordBatch, refusals: Sequence[Refusal] = ()) -> int: ...
    def wait_applied(self, ticket: int, timeout: float) -> bool: ...
