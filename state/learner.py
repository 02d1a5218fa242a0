"""Takes a batch of events through admission, the catalogue, removals and the fold."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from antrail.eventlog.batch import Kind
from antrail.state import bundles, iacf, removal
from antrail.state.admission import Outcome, arrivals, column
from antrail.state.compiled import Array
from antrail.state.fold import Rows, fold
from antrail.state.keylog import NEVER
from antrail.state.pair_store import PairStore
from antrail.state.query import Query
from antrail.state.ratings import ready_to_rate
from antrail.state.store import Store

# Expiry runs when the clock enters the next such fraction of the retention.
SWEEPS_PER_RETENTION = 16


class Learner:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pair_store = PairStore()
        self._store_pair_rows()

    def apply(self, batch: pa.RecordBatch) -> Array:
        store = self._store
        clock, arrived = store.gate.clock, arrivals(batch)
        outcomes, times, clocks = store.gate.admit(arrived)
        kinds, values, timed = arrived.kinds, arrived.values, arrived.times != NEVER
        applied = outcomes <= Outcome.LATE
        if not applied.all():
            batch = batch.filter(applied)
            times, timed, clocks, kinds, values = (
                part[applied] for part in (times, timed, clocks, kinds, values)
            )
        retention = store.settings.retention.microseconds
        sweeps = np.zeros(len(kinds), np.bool_)
        if retention:
            sweeps = np.diff(np.r_[clock, clocks] // (retention // SWEEPS_PER_RETENTION)) > 0
        # Removals free rows for reuse, so the ids after one cannot be looked up before it.
        forgets = kinds == Kind.FORGET
        breaks = np.flatnonzero(sweeps[1:] | forgets[1:] | forgets[:-1]) + 1
        for start, stop in pairwise([0, *breaks.tolist(), len(kinds)] if len(kinds) else []):
            run = batch.slice(start, stop - start)
            if forgets[start]:
                removal.forget(store, run.column("user")[0].as_py(), int(times[start]))
                continue
            if sweeps[start]:
                removal.expire_before(store, int(clocks[start]) - retention)
            users, items = store.intern(run.column("user"), run.column("item"))
            span = slice(start, stop)
            weights = column(run, "weight", 1)
            rows = Rows(
                times[span],
                timed[span],
                clocks[span],
                kinds[span],
                users,
                items,
                values[span],
                weights,
            )
            self._update_catalogue(run, rows)
            self._fold(rows)
        self._store_pair_rows()
        return outcomes

    def _update_catalogue(self, run: pa.RecordBatch, rows: Rows) -> None:
        store, listed = self._store, np.flatnonzero(rows.kinds == Kind.ITEM)
        if len(listed):
            events = run.select(["time", "title", "categories", "available"]).take(listed)
            items, times = rows.items[listed].tolist(), rows.times[listed].tolist()
            rows.values[listed] = list(
                map(store.catalogue.upsert, items, events.to_pylist(), times)
            )

    def _fold(self, rows: Rows) -> None:
        store = self._store
        if store.tables.history.pairs.liked.shape[1] != len(store.tables.status):
            self._store_pair_rows()
        if Kind.RATING in rows.kinds:
            store.tables = store.tables._replace(ratings=ready_to_rate(store.tables.ratings))
        midpoint = sum(store.settings.rating.scale or [np.nan]) / 2
        terms, done = store.terms(Query()), 0
        while done < len(rows.kinds):
            done = fold(store.tables, terms, store.desk, rows, done, midpoint)
            if iacf.is_due(store.tables.iacf, store.tables.history):
                iacf.start(store.tables.iacf, store.tables.history)
            elif done < len(rows.kinds):
                store.tables = bundles.make_room(store.tables)

    def _store_pair_rows(self) -> None:
        store = self._store
        logged = store.terms(Query()).logged
        history = self._pair_store.refreshed(store.tables.history, logged)
        store.tables = store.tables._replace(history=history)
