"""Turns a query into a job for the ranking kernels, and their output into lists."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise, starmap

import numpy as np

from antrail.state import ragged
from antrail.state.compiled import THREADS, Array, kernel
from antrail.state.desk import Desk
from antrail.state.lcf import score_user
from antrail.state.pheromones import Colony, update_user
from antrail.state.query import Query, Scored
from antrail.state.ranking import Job, Lists, Method, rank_for_items, rank_for_users
from antrail.state.sieve import BY_QUERY
from antrail.state.store import Store
from antrail.state.tables import VISITOR, Tables, sieve_of
from antrail.state.top import Top

Kernel = Callable[[Tables, Job, Array], None]

_LISTS_PER_THREAD = 256
_scored = partial(tuple.__new__, Scored)


class Ranker:
    """Has its own scratch space, so two of them can rank at once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._sized_desk = store.capacity, store.new_desk()

    @property
    def _desk(self) -> Desk:
        if self._sized_desk[0] != self._store.capacity:
            self._sized_desk = self._store.capacity, self._store.new_desk()
        return self._sized_desk[1]

    def for_users(self, users: Array, query: Query) -> list[list[Scored]]:
        method = Method[(query.model or self._store.settings.lists.model).upper()]
        return self._named(self._rank(rank_for_users, users, query, method), query.offset)

    def for_items(self, items: Array, query: Query) -> list[list[Scored]]:
        method = Method[(query.model or "lcf").upper()]
        return self._named(self._rank(rank_for_items, items, query, method), query.offset)

    def click_probabilities(self, user: int, query: Query) -> tuple[Array, Array]:
        """The rows of all items that the user may get, and LCF's score for each."""
        terms = self._store.terms(query)
        everything = replace(query, n=terms.items)
        lists = self._rank(rank_for_users, np.array([user]), everything, Method.POPULAR)
        items = lists.items[0, : lists.sizes[0]]
        score_user(self._store.tables.history, terms, self._desk, user)
        return items, self._desk.scores[items]

    @contextmanager
    def visitor(self, items: Sequence[str]) -> Iterator[int]:
        """Give the visitor's row these likes, oldest first, without counting them anywhere."""
        store = self._store
        rows = store.items.known_rows(dict.fromkeys(reversed(items)))[::-1].copy()
        history, visitor = store.tables.history, np.array([VISITOR])
        liked = ragged.assign(history.liked, visitor, np.array([len(rows)]), rows)
        store.tables = store.tables._replace(history=history._replace(liked=liked))
        colonies = store.tables.acf, store.tables.iacf.colony
        try:
            likes = ragged.read(liked, VISITOR)[1]
            likes["time"], likes["weight"] = store.gate.clock, 1
            for colony in colonies:
                _follow_trail(colony, rows)
            yield VISITOR
        finally:
            for rows_by_user in (liked.spans, *colonies[0].users, *colonies[1].users):
                rows_by_user[visitor] = 0

    def _rank(self, rank: Kernel, owners: Array, query: Query, method: Method) -> Lists:
        terms, tables = self._store.terms(query), self._store.tables
        shape = (len(owners), min(query.offset + query.n, terms.items))
        lists = Lists(np.zeros(shape, np.int64), np.zeros(shape), np.zeros(len(owners), np.int64))
        if shape[1] <= query.offset:
            return lists

        def rank_share(desk: Desk, share: slice) -> None:
            top, own = self._top(desk, shape[1], query), Lists(*(part[share] for part in lists))
            with self._filtered(desk.barred, query):
                rank(
                    tables,
                    Job(method.value, query.is_default, terms, desk, top, own),
                    owners[share],
                )

        threads = min(len(owners) // _LISTS_PER_THREAD, THREADS)
        if threads <= 1:
            rank_share(self._desk, slice(None))
        else:
            desks = [self._desk, *(self._store.new_desk() for _ in range(threads - 1))]
            ends = [len(owners) * thread // threads for thread in range(threads + 1)]
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(rank_share, desks, starmap(slice, pairwise(ends))))
        return lists

    def _top(self, desk: Desk, length: int, query: Query) -> Top:
        tables = self._store.tables
        heap = np.zeros(length, np.int64), np.zeros(length), np.zeros(1, np.int64)
        fatigue = self._store.settings.lists.fatigue if query.is_default else 1.0
        return Top(*heap, sieve_of(tables, desk), tables.spellings, desk.impressions, fatigue)

    @contextmanager
    def _filtered(self, barred: Array, query: Query) -> Iterator[None]:
        try:
            if query.categories:
                barred[:] = BY_QUERY
                barred[list(self._store.catalogue.members(query.categories))] = 0
            if query.exclude:
                barred[self._store.items.known_rows(query.exclude)] = BY_QUERY
            yield
        finally:
            if query.categories or query.exclude:
                barred[:] = 0

    def _named(self, lists: Lists, offset: int) -> list[list[Scored]]:
        places = np.arange(lists.items.shape[1])
        wanted = (places >= offset) & (places < lists.sizes[:, None])
        names = map(self._store.items.names.__getitem__, lists.items[wanted].tolist())
        entries = list(map(_scored, zip(names, lists.scores[wanted].tolist(), strict=True)))
        ends = wanted.sum(axis=1).cumsum().tolist()
        return [entries[start:end] for start, end in pairwise([0, *ends])]


@kernel
def _follow_trail(colony: Colony, items: Array) -> None:
    for item in items:
        update_user(colony, VISITOR, item, 1.0)
