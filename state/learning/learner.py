"""Takes events through admission, the catalogue, removals and the fold.

Large inputs keep two cores busy. While another thread folds a run of rows, the caller's moves the
IACF pheromones of the run before, learns this run's ratings and looks up the next one's ids.
Neither reads what the other writes.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import pyarrow as pa

from antrail.eventlog.batch import Kind, filled
from antrail.state.arrays import array_tree
from antrail.state.models import iacf
from antrail.state.arrays import ragged
from antrail.state.core import rating_scale
from antrail.state.learning import removal
from antrail.state.core.admission import Admitted, Outcome, hashed_rows
from antrail.state.arrays.jit import THREADS, Array
from antrail.state.scoring.request import Desk, Terms
from antrail.state.learning.apply_events import fold
from antrail.state.arrays.keylog import NEVER
from antrail.state.models.lcf.pair_cache import PairStore
from antrail.state.core.query import Query
from antrail.state.models.ratings.biases import Ratings, fold_ratings, ready_to_rate
from antrail.state.core.event_rows import EventRows
from antrail.state.live.store import Store
from antrail.state.live.tables import Tables


class Learner:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pair_store = PairStore()
        self._folding: Future[Tables] | None = None
        # The rows whose IACF pheromones have yet to move.
        self._lagging: EventRows | None = None
        self._store_pair_rows()

    def apply(self, batches: Sequence[pa.RecordBatch], from_the_past: bool) -> list[Admitted]:
        with ThreadPoolExecutor(1) if min(len(batches), THREADS) > 1 else nullcontext() as helper:
            try:
                return [self._apply(batch, from_the_past, helper) for batch in batches]
            finally:
                self._settle()
                # After an interruption too, every id needs a row that lists can read.
                self._store.grow()
                self._fit_pair_rows()

    def _apply(
        self, batch: pa.RecordBatch, from_the_past: bool, helper: Executor | None
    ) -> Admitted:
        store = self._store
        clock, arrived = store.gate.clock, hashed_rows(batch, from_the_past)
        outcomes, times, clocks = admitted = store.gate.admit(arrived)
        columns = [times, arrived.times != NEVER, clocks, arrived.kinds, arrived.values]
        applied = outcomes <= Outcome.LATE
        if not applied.all():
            batch, columns = batch.filter(applied), [column[applied] for column in columns]
        for span, oldest in self._runs(arrived.kinds[applied], np.r_[clock, clocks[applied]]):
            run = batch[span]
            times, timed, clocks, kinds, values = (column[span] for column in columns)
            if kinds[0] == Kind.FORGET:
                self._settle()
                removal.forget(store, run["user"].to_pylist())
                continue
            if oldest is not None:
                self._settle()
                removal.expire_before(store, oldest)
            users, _ = store.users.intern(run["user"])
            items, new_items = store.items.intern(run["item"])
            weights = filled(run["weight"], 1)
            joined = np.full(len(run), iacf.IDLE, np.int16)
            rows = EventRows(times, timed, clocks, kinds, users, items, values, weights, joined, True)
            self._await_fold()
            store.take_in(new_items)
            self._update_catalogue(run, rows)
            self._start_fold(rows, helper)
        return admitted

    def _runs(self, kinds: Array, clocks: Array) -> Iterator[tuple[slice, int | None]]:
        """Removals free rows for reuse, so the ids after one cannot be looked up before it.

        Yields the runs between them, each with the time before which all expires first, if any.
        `clocks` starts with the clock before the first row.
        """
        retention = self._store.settings.retention.microseconds
        sweeps, forgets = np.zeros(len(kinds), np.bool_), kinds == Kind.FORGET
        if retention:
            sweeps = np.diff(clocks // (retention // removal.SWEEPS_PER_RETENTION)) > 0
        breaks = np.flatnonzero(sweeps[1:] | (forgets[1:] != forgets[:-1])) + 1
        for start, stop in pairwise([0, *breaks.tolist(), len(kinds)] if len(kinds) else []):
            yield slice(start, stop), int(clocks[start + 1]) - retention if sweeps[start] else None

    def _update_catalogue(self, run: pa.RecordBatch, rows: EventRows) -> None:
        store, listed = self._store, np.flatnonzero(rows.kinds == Kind.ITEM)
        if len(listed):
            events = run.select(["time", "title", "categories", "available"]).take(listed)
            items, times = rows.items[listed].tolist(), rows.times[listed].tolist()
            rows.values[listed] = list(
                map(store.catalogue.upsert, items, events.to_pylist(), times)
            )

    def _start_fold(self, rows: EventRows, helper: Executor | None) -> None:
        store = self._store
        self._fit_pair_rows()
        midpoint = sum(store.settings.rating.scale or [np.nan]) / 2
        work = store.tables, store.terms(Query()), store.desk, rows, midpoint
        if helper:
            self._folding = helper.submit(_folded, *work)
        else:
            self._adopt(_folded(*work))
        self._catch_up()
        self._lagging = rows
        if Kind.RATING in rows.kinds:
            store.tables = store.tables._replace(ratings=_rated(store.tables.ratings, rows))

    def _settle(self) -> None:
        self._await_fold()
        self._catch_up()

    def _catch_up(self) -> None:
        rows, self._lagging = self._lagging, None
        if rows:
            colony = self._store.tables.iacf.colony
            iacf.fold_pheromones(colony, rows.users, rows.items, rows.weights, rows.joined)

    def _await_fold(self) -> None:
        if self._folding:
            self._adopt(self._folding.result())

    def _adopt(self, folded: Tables) -> None:
        self._store.tables = folded._replace(ratings=self._store.tables.ratings)
        self._folding = None
        self._store_pair_rows()

    def _fit_pair_rows(self) -> None:
        tables = self._store.tables
        if tables.history.pairs.liked.shape[1] != len(tables.status):
            self._store_pair_rows()

    def _store_pair_rows(self) -> None:
        store = self._store
        logged = store.terms(Query()).logged
        history = self._pair_store.refreshed(store.tables.history, logged)
        store.tables = store.tables._replace(history=history)


def _folded(tables: Tables, terms: Terms, desk: Desk, rows: EventRows, midpoint: float) -> Tables:
    done = 0
    while done < len(rows.kinds):
        scale = tables.rating_scale.chosen[0]
        done = fold(tables, terms, desk, rows, done, midpoint)
        if iacf.is_due(tables.iacf, tables.history):
            iacf.start(tables.iacf, tables.history)
        if tables.rating_scale.chosen[0] != scale:
            tables = _folded(tables, terms, desk, _misjudged_ratings(tables), midpoint)
        if done < len(rows.kinds):
            tables = tables._replace(history=array_tree.make_room(tables.history))
    return tables


def _misjudged_ratings(tables: Tables) -> EventRows:
    """The ratings that were taken for a like and on the present scale are none, or the reverse."""
    history, parts = tables.history, []
    for lists, were_likes in ((history.liked, True), (history.declined, False)):
        sizes = lists.spans["size"]
        users = np.flatnonzero(sizes)
        positions = ragged.positions(lists, users)
        grades = lists.details["grade"][positions]
        are_likes = rating_scale.is_like(grades, tables.rating_scale.chosen[0])
        wrong = (grades > 0) & (are_likes != were_likes)
        owners, positions = np.repeat(users, sizes[users])[wrong], positions[wrong]
        items = lists.keys[positions].astype(np.int64)
        parts.append((lists.details["time"][positions], owners, items, grades[wrong]))
    times, users, items, grades = map(np.concatenate, zip(*parts, strict=True))
    count = len(times)
    return EventRows(
        times=times,
        timed=np.ones(count, np.bool_),
        clocks=np.zeros(count, np.int64),
        kinds=np.full(count, Kind.RATING, np.uint8),
        users=users,
        items=items,
        values=rating_scale.rating_of(grades),
        weights=np.ones(count, np.float32),
        joined=np.zeros(count, np.int16),
        are_new=False,
    )


def _rated(ratings: Ratings, rows: EventRows) -> Ratings:
    ratings, done = ready_to_rate(ratings), 0
    while (done := fold_ratings(ratings, rows, done)) < len(rows.kinds):
        ratings = array_tree.make_room(ratings)
    return ratings
