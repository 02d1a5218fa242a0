"""A replay through a log, to the service that reads it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

import msgspec
import numpy as np
import pyarrow as pa

from antrail.consumers.journal.position import Position
from antrail.eventlog.codecs.packing import PREFIX, unpack
from antrail.eventlog.formats.batch import EVENT_SCHEMA
from antrail.eventlog.formats.lists import RankedList
from antrail.eventlog.logs.protocol import Log, Topic, read_to_end
from antrail.eventlog.logs.replay_client import Feed
from antrail.producers.files.summary import counted
from antrail.state.arrays.jit import Array
from antrail.state.engine import Engine, Outcome
from antrail.state.storage.saved_state import Restored


class LogDestination:
    """It sends everything: only the service knows for sure what it has had before."""

    def __init__(self, log: Log, load_checkpoint: Callable[[], Restored | None]) -> None:
        self._log = log
        self._load_checkpoint = load_checkpoint
        self.feed = Feed(log)
        self._sent = 0

    def clock(self) -> int:
        return self.feed.clock() or (self._checkpointed.clock if self._checkpointed else 0)

    def is_new(self, events: pa.RecordBatch) -> Array:
        """New as far as the log, and the service's checkpoint if it is at hand, can tell."""
        logged, fingerprints = self._logged, events["fingerprint"].to_numpy()
        new: Array = logged.searchsorted(fingerprints) == logged.searchsorted(fingerprints, "right")
        if new.any() and self._checkpointed:
            new &= self._checkpointed.screen(events) < Outcome.DUPLICATE
        return new

    def send(self, events: pa.RecordBatch) -> None:
        self.feed.send(events)
        self._sent += len(events)

    send_catalogue = send

    def report(self) -> Iterator[str]:
        yield f"Sent {counted(self._sent, 'event')}. The service leaves out any that it has had"

    def published_lists(self) -> Iterator[RankedList]:
        latest = {record.key: record.value for _, record in read_to_end(self._log, Topic.LISTS)}
        decode = msgspec.json.Decoder(RankedList).decode
        return (decode(value) for key in sorted(filter(None, latest)) if (value := latest[key]))

    @cached_property
    def _logged(self) -> Array:
        """The sorted fingerprints in the events topic."""
        found = [np.zeros(0, np.uint64)]
        for _, record in read_to_end(self._log, Topic.EVENTS):
            if record.value and record.value.startswith(PREFIX):
                with suppress(ValueError):
                    batch = unpack(record.value, EVENT_SCHEMA).batch
                    found.append(batch["fingerprint"].drop_null().to_numpy().copy())
        return np.sort(np.concatenate(found))

    @cached_property
    def _checkpointed(self) -> Engine | None:
        restored = self._load_checkpoint()
        if restored is None:
            return None
        journal = Position.load(restored.position).journal
        is_ours = not self._log.shared or journal == self._log.inspect(Topic.JOURNAL).id
        return restored.engine if is_ours else None
