"""Turns a query into a job for the ranking kernels, and their output into lists."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from antrail.state import bundles, ragged
from antrail.state.bundles import Mark
from antrail.state.compiled import Array, kernel
from antrail.state.desk import Desk, Terms, new_desk
from antrail.state.lcf import exposure_is_logged
from antrail.state.pheromones import Colony, update_user
from antrail.state.query import Query, Scored
from antrail.state.ranking import BY_QUERY, Job, Lists, Method, rank_for_items, rank_for_users
from antrail.state.store import Store
from antrail.state.tables import VISITOR, Tables
from antrail.state.top import Sieve, Top

_scored = partial(tuple.__new__, Scored)


class Ranker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._allocate()

    def for_users(self, users: Array, query: Query) -> list[list[Scored]]:
        method = Method[(query.model or self._store.settings.lists.model).upper()]
        return self._run(rank_for_users, users, query, method, self.terms(query))

    def for_items(self, items: Array, query: Query) -> list[list[Scored]]:
        terms = self.terms(query)
        if not _is_default(query):
            terms = terms._replace(support=0.0)
        return self._run(
            rank_for_items, items, query, Method[(query.model or "lcf").upper()], terms
        )

    def terms(self, query: Query) -> Terms:
        store = self._store
        lcf = store.settings.lcf
        return Terms(
            users=max(len(store.users.rows), 1),
            items=len(store.items.names),
            now=max(query.at or 0, store.gate.clock),
            repeats=store.settings.lists.repeats,
            logged=exposure_is_logged(store.tables.history, lcf),
            p=lcf.p,
            theta1=lcf.theta1,
            theta2=lcf.theta2,
            smoothing=lcf.smoothing if _is_default(query) else 0.0,
            support=store.settings.acf.support,
        )

    @property
    def desk(self) -> Desk:
        if self._capacity != self._store.capacity:
            self._allocate()
        return self._desk

    @contextmanager
    def visitor(self, items: Sequence[str]) -> Iterator[int]:
        """Give the visitor's row these likes, oldest first, without counting them anywhere."""
        store = self._store
        rows = store.items.known_rows(dict.fromkeys(reversed(items)))[::-1].copy()
        history, visitor = store.tables.history, np.array([VISITOR])
        liked = ragged.assign(history.liked, visitor, np.array([len(rows)]), rows)
        store.tables = store.tables._replace(history=history._replace(liked=liked))
        try:
            likes = ragged.read(liked, VISITOR)[1]
            likes["time"], likes["weight"] = store.gate.clock, 1
            _follow_trail(store.tables.acf, rows)
            yield VISITOR
        finally:
            bundles.clear(store.tables, Mark.USER, visitor)

    def _allocate(self) -> None:
        self._capacity = self._store.capacity
        items = self._capacity[Mark.ITEM]
        self._desk = new_desk(self._capacity[Mark.USER], items)
        self._barred, self._impressions = np.zeros(items, np.uint8), np.zeros(items, np.int32)

    def _run(
        self,
        rank: Callable[[Tables, Job, Array], None],
        owners: Array,
        query: Query,
        method: Method,
        terms: Terms,
    ) -> list[list[Scored]]:
        length = min(query.offset + query.n, terms.items)
        if length <= query.offset:
            return [[] for _ in owners]
        shape = (len(owners), length)
        lists = Lists(np.zeros(shape, np.int64), np.zeros(shape), np.zeros(len(owners), np.int64))
        job = Job(
            int(method), _is_default(query), terms, self.desk, self._top(length, query), lists
        )
        with self._filtered(query):
            rank(self._store.tables, job, owners)
        return self._named(lists, query.offset)

    def _top(self, length: int, query: Query) -> Top:
        tables = self._store.tables
        sieve = Sieve(self._barred, tables.status, tables.history.likes, tables.history.passes)
        heap = np.zeros(length, np.int64), np.zeros(length), np.zeros(1, np.int64)
        fatigue = self._store.settings.lists.fatigue if _is_default(query) else 1.0
        return Top(*heap, sieve, tables.spellings, self._impressions, fatigue)

    @contextmanager
    def _filtered(self, query: Query) -> Iterator[None]:
        try:
            if query.categories:
                self._barred[:] = BY_QUERY
                self._barred[list(self._store.catalogue.members(query.categories))] = 0
            if query.exclude:
                self._barred[self._store.items.known_rows(query.exclude)] = BY_QUERY
            yield
        finally:
            if query.categories or query.exclude:
                self._barred[:] = 0

    def _named(self, lists: Lists, offset: int) -> list[list[Scored]]:
        length = lists.items.shape[1]
        names = map(self._store.items.names.__getitem__, lists.items.ravel().tolist())
        entries = list(map(_scored, zip(names, lists.scores.ravel().tolist(), strict=True)))
        starts = range(0, len(entries), length)
        return [
            entries[start + offset : start + size]
            for start, size in zip(starts, lists.sizes.tolist(), strict=True)
        ]


def _is_default(query: Query) -> bool:
    """Default lists are topped up, smoothed and subject to fatigue. Named models are exact."""
    return query.model in (None, "blend")


@kernel
def _follow_trail(colony: Colony, items: Array) -> None:
    for item in items:
        update_user(colony, VISITOR, item, 1.0)
