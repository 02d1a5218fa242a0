"""Which lists are due because of an event, and in what order."""

import numpy as np
import pyarrow as pa

from antrail.consumers.publishing.list_queue import AT_ONCE, Job, ListQueue
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.events import now
from antrail.eventlog.formats.times import SECOND

# A popular item has events all the time, so its list waits to gather them: one to ten seconds,
# the longer the more lists are waiting. That leaves the time under load to users' lists.
_ITEM_LISTS_A_SECOND = 400
_BULK_EVENTS = 4000
_UNQUEUED_EVENTS = 1 << 20


class DueLists:
    """What a bulk load leaves behind must not hold up the user who clicks after it, so it has a
    queue of its own. Its keys mostly repeat, so its rows gather until that queue needs them."""

    def __init__(self) -> None:
        self.live = ListQueue()
        self._bulk = ListQueue()
        # Bulk rows, and when they arrived.
        self._unqueued: list[tuple[pa.RecordBatch, int]] = []

    def __len__(self) -> int:
        return len(self.live) + len(self._bulk)

    def note(self, batch: pa.RecordBatch, arrived: int) -> None:
        """Queue the lists that these applied rows touch."""
        self.live.add(_keys(batch, "user", batch["kind"].to_numpy() == Kind.FORGET), AT_ONCE)
        self.live.add(["trending"], now() + SECOND)
        if len(batch) < _BULK_EVENTS:
            _queue(self.live, batch, arrived)
        else:
            self._unqueued.append((batch, arrived))
            self._queue_bulk()

    def any_due(self) -> bool:
        self._queue_bulk()
        return self.live.is_due(now()) or self._bulk.is_due(now())

    def take(self, count: int) -> Job:
        """Call it after `any_due`."""
        is_live = self.live.is_due(now()) or not self._bulk
        return (self.live if is_live else self._bulk).take(count)

    def _queue_bulk(self) -> None:
        rows = sum(len(batch) for batch, _ in self._unqueued)
        if rows >= _UNQUEUED_EVENTS or (rows and not self._bulk.is_due(now())):
            batches, arrivals = zip(*self._unqueued, strict=True)
            self._unqueued = []
            _queue(self._bulk, pa.Table.from_batches(batches), min(arrivals))


def _queue(queue: ListQueue, rows: pa.RecordBatch | pa.Table, arrived: int) -> None:
    kinds, moment = rows["kind"].to_numpy(), now()
    queue.add(_keys(rows, "user", kinds != Kind.ITEM), min(arrived, moment), arrived)
    items = _keys(rows, "item", (kinds != Kind.IMPRESSION) & (kinds != Kind.FORGET))
    delay = min(max(1, len(queue) // _ITEM_LISTS_A_SECOND), 10)
    queue.add(items, moment + delay * SECOND)


def _keys(rows: pa.RecordBatch | pa.Table, column: str, wanted: np.ndarray) -> list[str]:
    if not wanted.any():
        return []
    names = rows[column] if wanted.all() else rows[column].filter(pa.array(wanted))
    return [f"{column}:{name}" for name in names.unique().to_numpy(zero_copy_only=False)]
