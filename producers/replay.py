"""Sends files' events to a destination, which drops those that it has had before."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import pyarrow as pa

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import is_interaction
from antrail.eventlog.formats.times import DAY
from antrail.producers.files.fingerprints import with_content
from antrail.producers.files.reader import EventFiles
from antrail.producers.files.sorting import sort_keys
from antrail.producers.files.summary import counted, moment
from antrail.producers.pacing import Pace
from antrail.state.arrays.jit import Array

BACKFILL_DAYS = 30


class Destination(Protocol):
    def clock(self) -> int:
        """The time of the newest event that it has, or 0."""

    def is_new(self, events: pa.RecordBatch) -> Array:
        """Which of these events would change the state."""

    def send(self, events: pa.RecordBatch) -> None: ...

    def send_catalogue(self, entries: pa.RecordBatch) -> None: ...


def refuse_backfill(files: EventFiles, destination: Destination) -> None:
    """The models that follow time would take a distant past for the latest news."""
    clock, first = destination.clock(), files.summary.first_time
    horizon = clock - BACKFILL_DAYS * DAY
    if first is None or first >= horizon:
        return
    count = 0
    for batch in files.batches():
        old = batch[: np.searchsorted(sort_keys(batch), horizon)]
        interactions = is_interaction(old["kind"].to_numpy())
        count += int((destination.is_new(old) & interactions).sum())
        if len(old) < len(batch):
            break
    if count:
        raise AntrailError(
            f"This is a backfill: it holds {counted(count, 'new event')} from over"
            f" {BACKFILL_DAYS} days before the state's newest, {moment(clock)}. Nothing was"
            " applied. Add --backfill to apply them, and then run `antrail rebuild` to learn all"
            f" events in time order. Or add --from {moment(horizon)} to leave them out."
        )


def replay(
    files: EventFiles,
    destination: Destination,
    pace: Pace | None,
    progress: Callable[[int], None],
    stopped: Callable[[], bool],
) -> bool:
    """Return whether all was sent."""
    batches = files.batches()
    first, last = files.summary.first_time, files.summary.last_time
    if pace and first is not None and last is not None:
        # A resumed replay hurries to where it had come.
        clock = destination.clock()
        batches = pace.release(batches, clock if first <= clock <= last else first)
    sent = 0
    for batch in batches:
        if stopped():
            return False
        if len(batch):
            destination.send(with_content(batch, destination.is_new))
            sent += len(batch)
            progress(sent)
    return True
