"""Writing callers' events to the log. Those that come during one write share the next."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future

import pyarrow as pa

from antrail.eventlog.logs.protocol import Log, Message
from antrail.eventlog.logs.replay_client import event_messages

_Request = tuple[pa.RecordBatch, Sequence[Message], Future[int]]


class GroupCommit:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._waiting: list[_Request] = []
        self._writing = False
        self._turn = threading.Condition()

    def write(self, batch: pa.RecordBatch, others: Sequence[Message]) -> int:
        """Return an offset at or past that of the batch's last record, once all is durable."""
        outcome: Future[int] = Future()
        with self._turn:
            self._waiting.append((batch, others, outcome))
            self._turn.wait_for(lambda: outcome.done() or not self._writing)
            if outcome.done():
                return outcome.result()
            group, self._waiting, self._writing = self._waiting, [], True
        self._write_group(group)
        with self._turn:
            self._writing = False
            self._turn.notify_all()
        return outcome.result()

    def _write_group(self, group: list[_Request]) -> None:
        batches, others, outcomes = zip(*group, strict=True)
        try:
            events = event_messages(pa.concat_batches(batches))
            messages = [*(message for some in others for message in some), *events]
            last = self._log.append(messages) if messages else -1
        except Exception as error:
            for outcome in outcomes:
                outcome.set_exception(error)
        else:
            for outcome in outcomes:
                outcome.set_result(last if events else -1)
