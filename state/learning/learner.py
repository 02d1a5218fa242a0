"""Takes events through admission, the catalogue, removals and `apply_rows`.

Large inputs keep two cores busy. While another thread applies a run of rows, the caller's lets the
models finish the run before, learns this run's ratings and looks up the next one's ids. Neither
reads what the other writes.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import Kind, filled
from antrail.state.arrays import array_tree, ragged
from antrail.state.arrays.array_tree import Mark
from antrail.state.arrays.jit import THREADS, Array
from antrail.state.arrays.keylog import NEVER
from antrail.state.core import rating_scale
from antrail.state.core.admission import Admitted, Outcome, hashed_rows
from antrail.state.core.event_rows import EventRows
from antrail.state.core.query import Query
from antrail.state.learning import removal
from antrail.state.learning.apply_events import apply_rows
from antrail.state.learning.listings import Listings, update_catalogue
from antrail.state.live.registry import REGISTERED, ModelStates
from antrail.state.live.scratch import ScratchPool, parameters_of
from antrail.state.live.store import Store
from antrail.state.live.tables import NOTES, Tables
from antrail.state.ratings.biases import Ratings, learn_ratings, ready_to_rate
from antrail.state.scoring.request import Request

_DEFAULT_QUERY = Query()


class Learner:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._scratch = ScratchPool(store)
        self._applying: Future[Tables] | None = None
        # The rows that the models' `learn_rows` has yet to see.
        self._lagging: EventRows | None = None
        self._refresh_caches()

    def apply(self, batches: Sequence[pa.RecordBatch], from_the_past: bool) -> list[Admitted]:
        with ThreadPoolExecutor(1) if min(len(batches), THREADS) > 1 else nullcontext() as helper:
            try:
                return [self._apply(batch, from_the_past, helper) for batch in batches]
            finally:
                self._settle()
                # After an interruption too, every id needs a row that lists can read.
                self._store.grow()
                self._fit_caches()

    def _apply(
        self, batch: pa.RecordBatch, from_the_past: bool, helper: Executor | None
    ) -> Admitted:
        store = self._store
        clock, arrived = store.admission.clock, hashed_rows(batch, from_the_past)
        outcomes, times, clocks = admitted = store.admission.admit(arrived)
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
            notes = np.zeros(len(run), NOTES)
            rows = EventRows(
                times, timed, clocks, kinds, users, items, values, weights, notes, True
            )
            self._await_rows()
            store.take_in(new_items)
            self._start(rows, update_catalogue(store, run, rows), helper)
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

    def _start(self, rows: EventRows, listings: Listings, helper: Executor | None) -> None:
        store = self._store
        self._fit_caches()
        midpoint = sum(store.settings.rating.scale or [np.nan]) / 2
        # The scratch space is not lent again until these rows have been awaited.
        with self._scratch.request(_DEFAULT_QUERY) as request:
            if helper:
                self._applying = helper.submit(_applied, request, rows, listings, midpoint)
            else:
                self._adopt(_applied(request, rows, listings, midpoint))
        self._catch_up()
        self._lagging = rows
        if Kind.RATING in rows.kinds:
            store.tables = store.tables._replace(ratings=_rated(store.tables.ratings, rows))

    def _settle(self) -> None:
        self._await_rows()
        self._catch_up()

    def _catch_up(self) -> None:
        rows, self._lagging = self._lagging, None
        if rows:
            for model, state in zip(REGISTERED, self._store.tables.models, strict=True):
                model.learn_rows(state, rows)

    def _await_rows(self) -> None:
        if self._applying:
            self._adopt(self._applying.result())

    def _adopt(self, applied: Tables) -> None:
        self._store.tables = applied._replace(ratings=self._store.tables.ratings)
        self._applying = None
        self._refresh_caches()

    def _fit_caches(self) -> None:
        if self._cached_items != self._store.capacity[Mark.ITEM]:
            self._refresh_caches()

    def _refresh_caches(self) -> None:
        store = self._store
        tables, parameters = store.tables, parameters_of(store, _DEFAULT_QUERY)
        owned = zip(REGISTERED, tables.models, strict=True)
        states = (model.refreshed(state, tables.history, parameters) for model, state in owned)
        store.tables = tables._replace(models=ModelStates(*states))
        self._cached_items = store.capacity[Mark.ITEM]


def _applied(request: Request, rows: EventRows, listings: Listings, midpoint: float) -> Tables:
    tables: Tables = request.tables
    done, due = 0, np.zeros(len(REGISTERED), np.bool_)
    while done < len(rows.kinds):
        scale = tables.rating_scale.chosen[0]
        done = apply_rows(request._replace(tables=tables), rows, listings, done, midpoint, due)
        for index in due.nonzero()[0]:
            REGISTERED[index].run_due(tables.models[index], tables.history)
        due[:] = False
        if tables.rating_scale.chosen[0] != scale:
            again = _misjudged_ratings(tables)
            tables = _applied(request._replace(tables=tables), again, listings, midpoint)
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
        notes=np.zeros(count, NOTES),
        are_new=False,
    )


def _rated(ratings: Ratings, rows: EventRows) -> Ratings:
    ratings, done = ready_to_rate(ratings), 0
    while (done := learn_ratings(ratings, rows, done)) < len(rows.kinds):
        ratings = array_tree.make_room(ratings)
    return ratings
