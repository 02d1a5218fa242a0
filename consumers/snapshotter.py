"""The snapshotter: ranks this worker's share of the lists and publishes those that changed."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.consumers.list_queue import AT_ONCE, ListQueue
from antrail.consumers.metrics import Metrics
from antrail.consumers.published import Published
from antrail.consumers.sweep import Sweep
from antrail.eventlog.batch import Kind
from antrail.eventlog.events import now
from antrail.eventlog.lists import ListKind, RankedList, as_datetime, entries
from antrail.eventlog.log import Ownership
from antrail.state.engine import Engine
from antrail.state.query import Query, Scored

_SECOND = 1_000_000
# A popular item has events all the time, so its list waits to gather them: one to ten seconds,
# the longer the more lists are waiting. That leaves the time under load to users' lists.
_ITEM_LISTS_A_SECOND = 400
_BULK_EVENTS = 4000
# How long to remember the work of other workers, in case one of them has died.
_TAKEOVER_WINDOW = 30 * _SECOND
# Seconds that one call should take, and so by which a turn may overrun.
_SLICE = 0.005

Change = tuple[str, RankedList | None]


class Snapshotter:
    """It runs on the worker's thread, so the state never changes in the middle of a step."""

    def __init__(
        self,
        engine: Engine,
        published: Published,
        metrics: Metrics,
        ownership: Callable[[], Ownership],
    ) -> None:
        self._engine = engine
        self._lists = engine.writer_lists()
        self._published = published
        self._metrics = metrics
        self._ownership = ownership
        self._live = ListQueue()
        # What a bulk load leaves behind must not hold up the user who clicks after it.
        self._bulk = ListQueue()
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
        """Queue the lists that these applied rows touch."""
        self._fresh.clear()
        self.sweep.note_change()
        kinds, moment = batch["kind"].to_numpy(), now()
        self._live.add(_keys(batch, "user", kinds == Kind.FORGET), AT_ONCE)
        queue = self._bulk if len(batch) >= _BULK_EVENTS else self._live
        queue.add(_keys(batch, "user", kinds != Kind.ITEM), min(arrived, moment), arrived)
        items = _keys(batch, "item", (kinds != Kind.IMPRESSION) & (kinds != Kind.FORGET))
        delay = min(max(1, len(queue) // _ITEM_LISTS_A_SECOND), 10)
        queue.add(items, moment + delay * _SECOND)
        self._live.add(["trending"], moment + _SECOND)
        if batch["available"].null_count < len(batch):
            self._withdrawn.update(batch["item"].filter(pc.invert(batch["available"])).to_pylist())

    @property
    def waiting(self) -> int:
        return len(self._live) + len(self._bulk)

    @property
    def is_behind_published(self) -> bool:
        return self._published.loaded and self._engine.events < self._published.floor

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
        self._live.add(for_repair, AT_ONCE)
        if not self._published.loaded or self.is_behind_published:
            return not self._published.loaded
        self._ready = True
        self._search_withdrawn()
        self._serve_queue(budget)
        return self._due_queue() is not None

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
            self._live.add(keys, now())
            self._withdrawn |= withdrawn
        self._left_to_others.clear()

    def _leave_to_others(self, keys: list[str], withdrawn: set[str]) -> None:
        self._left_to_others.append((now(), keys, withdrawn))
        while self._left_to_others[0][0] < now() - _TAKEOVER_WINDOW:
            self._left_to_others.popleft()

    def _search_withdrawn(self) -> None:
        """The search reads every list, so it gets at most a tenth of the time."""
        started = time.monotonic()
        if self._withdrawn and started >= self._next_search:
            self._live.add(self._published.holding(self._withdrawn), AT_ONCE)
            self._leave_to_others([], self._withdrawn)
            self._withdrawn = set()
            self._next_search = started + 10 * (time.monotonic() - started)

    def _due_queue(self) -> ListQueue | None:
        return next((queue for queue in (self._live, self._bulk) if queue.is_due(now())), None)

    def _serve_queue(self, budget: float) -> None:
        deadline, changes = time.monotonic() + budget, []
        arrivals: list[int] = []
        while time.monotonic() < deadline and (queue := self._due_queue()) is not None:
            _, arrived, keys = queue.take(self._chunk)
            own = [key for key in keys if self._published.owns(key)]
            if len(own) < len(keys):
                self._leave_to_others([key for key in keys if key not in own], set())
            changes += self._changes(own)
            arrivals += [arrived] * len(own) if arrived else []
        self._publish(changes)
        if arrivals:
            self._metrics.observe_freshness((now() - np.array(arrivals)) / _SECOND)

    def _changes(self, keys: Sequence[str]) -> list[Change]:
        keys = [key for key in keys if key not in self._fresh]
        started = time.monotonic()
        changes: list[Change] = []
        for key, kind, scored in self._rank(keys):
            items = None if scored is None else tuple([item for item, _ in scored])
            if self._published.differs(key, items):
                changes.append((key, None if scored is None else self._wrap(key, kind, scored)))
        if len(keys) > self._chunk // 8:
            each = (time.monotonic() - started) / len(keys)
            self._chunk = max(1, min(int(_SLICE / max(each, 1e-6)), 2 * self._chunk, 256))
        self._fresh.update(keys)
        self.ranked += len(keys)
        return changes

    def _rank(self, keys: Sequence[str]) -> Iterator[tuple[str, ListKind, list[Scored] | None]]:
        """None for a user or an item that the engine does not have."""
        engine = self._engine
        query = Query(engine.settings.lists.length)
        if "trending" in keys:
            yield "trending", "trending", engine.trending(query)
        kind: ListKind
        for kind, has, rank in (
            ("user", engine.has_user, self._lists.recommend_many),
            ("item", engine.has_item, self._lists.similar_many),
        ):
            names = [key[5:] for key in keys if key.startswith(kind)]
            live = [name for name in names if has(name)]
            lists = dict(zip(live, rank(live, query), strict=True)) if live else {}
            yield from ((f"{kind}:{name}", kind, lists.get(name)) for name in names)

    def _wrap(self, key: str, kind: ListKind, scored: list[Scored]) -> RankedList:
        engine = self._engine
        model = engine.default_model(kind) if kind == "user" or kind == "item" else kind
        as_of = as_datetime(engine.clock)
        return RankedList(
            kind, key.partition(":")[2] or None, model, entries(scored), as_of, engine.events
        )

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
                self._live.add(keys, AT_ONCE)
                self.sweep.restart()
        return written


def _keys(batch: pa.RecordBatch, column: str, rows: np.ndarray) -> list[str]:
    if not rows.any():
        return []
    names = batch[column] if rows.all() else batch[column].filter(pa.array(rows))
    return [f"{column}:{name}" for name in names.unique().to_numpy(zero_copy_only=False)]
