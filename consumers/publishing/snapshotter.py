"""The snapshotter: ranks this worker's share of the lists and publishes those that changed."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.consumers.monitoring.metrics import Metrics
from antrail.consumers.publishing.due_lists import DueLists
from antrail.consumers.publishing.list_queue import AT_ONCE
from antrail.consumers.publishing.lists_topic import ListsTopic
from antrail.consumers.publishing.sweep import Sweep
from antrail.eventlog.formats.events import now
from antrail.eventlog.formats.lists import RankedList, entries
from antrail.eventlog.formats.times import SECOND
from antrail.eventlog.logs.protocol import Ownership
from antrail.state.core.query import Query, Scored
from antrail.state.engine import Engine
from antrail.state.queries.owners import Side
from antrail.state.queries.ranked_lists import ListRequest

# How long to remember the work of other workers, in case one of them has died.
_TAKEOVER_WINDOW = 30 * SECOND
# Seconds that one call should take, and so by which a turn may overrun.
_SLICE = 0.005
_SEARCH_SHARE = 0.1
# Lists are ranked in chunks that take about `_SLICE`, as timed on those of at least this share.
_LARGEST_CHUNK, _TELLING_SHARE = 256, 1 / 8

Change = tuple[str, RankedList | None]


class Snapshotter:
    """It runs on the worker's thread, so the state never changes in the middle of a step."""

    def __init__(
        self,
        engine: Engine,
        published: ListsTopic,
        metrics: Metrics,
        ownership: Callable[[], Ownership],
    ) -> None:
        self._engine = engine
        self._lists = engine.writer_lists()
        self._published = published
        self._metrics = metrics
        self._ownership = ownership
        self.due = DueLists()
        self.sweep = Sweep(engine, published)
        self.ranked = 0
        self._ready = False
        self._chunk = 8
        # Keys ranked since the last event.
        self._fresh: set[str] = set()
        self._withdrawn: set[str] = set()
        self._next_search = 0.0
        self._left_to_others: deque[tuple[int, list[str], set[str]]] = deque()

    def note(self, batch: pa.RecordBatch, arrived: int) -> None:
        """Take note of rows that were applied."""
        self._fresh.clear()
        self.sweep.note_change()
        self.due.note(batch, arrived)
        if batch["available"].null_count < len(batch):
            self._withdrawn.update(batch["item"].filter(pc.invert(batch["available"])).to_pylist())

    @property
    def is_behind_published(self) -> bool:
        return self._published.loaded and self._engine.events < self._published.floor

    @property
    def has_caught_up_with_published(self) -> bool:
        return self._published.loaded and self._engine.events >= self._published.floor

    def refresh(self, budget: float) -> bool:
        """Serve the queue for up to `budget` seconds. Returns whether more is due already."""
        self._ready = False
        ownership = self._ownership()
        if not ownership.partitions:
            return False
        if ownership != self._published.ownership:
            self._take_over(ownership)
        for_repair = self._published.read_back()
        self._fresh.difference_update(for_repair)
        self.due.live.add(for_repair, AT_ONCE)
        if not self._published.loaded or self.is_behind_published:
            return not self._published.loaded
        self._ready = True
        self._published.close_old_segments(self._engine.events)
        self._search_withdrawn()
        self._serve_queue(budget)
        return self.due.any_due()

    def sweep_on(self, commit: int, budget: float) -> bool:
        """Call it after `refresh`. `commit` is the last that the state holds. Returns whether
        the sweep has more to do."""
        if not self._ready:
            return False
        deadline, changes = time.monotonic() + budget, []
        finished = False
        while self.sweep.has_work(commit) and not finished and time.monotonic() < deadline:
            keys = self.sweep.take(self._chunk, commit)
            changes += self._changes([key for key in keys if key and self._published.owns(key)])
            finished = not keys
        if self._publish(changes) and finished:
            self.sweep.finish()
        return self.sweep.has_work(commit)

    def _take_over(self, ownership: Ownership) -> None:
        self._published.take_over(ownership)
        self._fresh.clear()
        self.sweep.restart()
        for _, keys, withdrawn in self._left_to_others:
            self.due.live.add(keys, now())
            self._withdrawn |= withdrawn
        self._left_to_others.clear()

    def _leave_to_others(self, keys: list[str], withdrawn: set[str]) -> None:
        self._left_to_others.append((now(), keys, withdrawn))
        while self._left_to_others[0][0] < now() - _TAKEOVER_WINDOW:
            self._left_to_others.popleft()

    def _search_withdrawn(self) -> None:
        """The search reads every list, so it gets only a share of the time."""
        started = time.monotonic()
        if self._withdrawn and started >= self._next_search:
            self.due.live.add(self._published.holding(self._withdrawn), AT_ONCE)
            self._leave_to_others([], self._withdrawn)
            self._withdrawn = set()
            self._next_search = started + (time.monotonic() - started) / _SEARCH_SHARE

    def _serve_queue(self, budget: float) -> None:
        deadline, changes = time.monotonic() + budget, []
        arrivals: list[int] = []
        while time.monotonic() < deadline and self.due.any_due():
            _, arrived, keys = self.due.take(self._chunk)
            own = [key for key in keys if self._published.owns(key)]
            if len(own) < len(keys):
                self._leave_to_others([key for key in keys if key not in own], set())
            changes += self._changes(own)
            arrivals += [arrived] * len(own) if arrived else []
        self._publish(changes)
        if arrivals:
            self._metrics.freshness.observe((now() - np.array(arrivals)) / SECOND)

    def _changes(self, keys: Sequence[str]) -> list[Change]:
        keys = [key for key in keys if key not in self._fresh]
        started = time.monotonic()
        changes: list[Change] = []
        for key, request, scored in self._rank(keys):
            items = None if scored is None else tuple([item for item, _ in scored])
            if self._published.differs(key, items):
                changes.append((key, None if scored is None else self._wrap(key, request, scored)))
        if len(keys) > self._chunk * _TELLING_SHARE:
            each = (time.monotonic() - started) / len(keys)
            self._chunk = max(
                1, min(int(_SLICE / max(each, 1e-6)), 2 * self._chunk, _LARGEST_CHUNK)
            )
        self._fresh.update(keys)
        self.ranked += len(keys)
        return changes

    def _rank(self, keys: Sequence[str]) -> Iterator[tuple[str, ListRequest, list[Scored] | None]]:
        """None for a user or an item that the engine does not have."""
        query = Query(self._engine.settings.lists.length)
        if "trending" in keys:
            request = ListRequest("trending", query)
            yield "trending", request, self._lists.scored(request, [""])[0]
        kind: Side
        for kind in ("user", "item"):
            request = ListRequest(kind, query)
            names = [key.partition(":")[2] for key in keys if key.startswith(kind)]
            live = [name for name in names if self._engine.has_exactly(kind, name)]
            lists = dict(zip(live, self._lists.scored(request, live), strict=True)) if live else {}
            yield from ((f"{kind}:{name}", request, lists.get(name)) for name in names)

    def _wrap(self, key: str, request: ListRequest, scored: list[Scored]) -> RankedList:
        return self._lists.wrap(request, key.partition(":")[2], entries(scored))

    def _publish(self, changes: list[Change]) -> bool:
        """Whatever is not surely written is queued again."""
        written = not changes
        try:
            if changes and self._ownership() == self._published.ownership:
                self._published.write(changes, self._engine.events)
                self._metrics.count_published(len(changes))
                written = True
        finally:
            if not written:
                keys = [key for key, _ in changes]
                self._fresh.difference_update(keys)
                self.due.live.add(keys, AT_ONCE)
                self.sweep.restart()
        return written
