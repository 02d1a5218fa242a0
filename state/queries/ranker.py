"""Turns a query into a job for the ranking kernels, and their output into lists."""

import gc
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, pairwise

import numpy as np

from antrail.state.arrays import ragged
from antrail.state.arrays.array_tree import Mark
from antrail.state.arrays.jit import THREADS, Array, kernel
from antrail.state.scoring.request import Desk, Terms
from antrail.state.models.lcf.user_scores import lone_sheet, score_users, sheets_for
from antrail.state.models.acf.update import Pheromones, update_user
from antrail.state.core.query import Query, Scored
from antrail.state.queries.rank_kernels import (
    Job,
    Lists,
    Method,
    find_listable,
    rank_by_lcf,
    rank_for_items,
    rank_for_users,
)
from antrail.state.scoring.item_filter import BY_QUERY
from antrail.state.live.store import Store
from antrail.state.live.tables import VISITOR, Tables, sieve_of
from antrail.state.scoring.top_n import TopN

Kernel = Callable[[Tables, Job, Array], None]

_LISTS_PER_THREAD = 256
_SHARES_PER_THREAD = 4
_LARGEST_SHARE = 512
_scored = partial(tuple.__new__, Scored)


class Ranker:
    """Has its own scratch space, so two of them can rank at once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._capacity = store.capacity
        self._spare_desks: list[Desk] = []

    def for_users(self, users: Array, query: Query) -> list[list[Scored]]:
        method = Method[(query.model or self._store.settings.lists.model).upper()]
        rank = self._rank_by_lcf if method == Method.LCF else rank_for_users
        return self._lists(rank, users, query, method)

    def for_items(self, items: Array, query: Query) -> list[list[Scored]]:
        return self._lists(rank_for_items, items, query, Method[(query.model or "lcf").upper()])

    def click_probabilities(self, user: int) -> tuple[Array, Array]:
        """The rows of all items that the user may get, and LCF's score for each."""
        tables, terms, users = self._store.tables, self._store.terms(Query()), np.array([user])
        listable = np.empty(terms.items, np.bool_)
        with self._desk() as desk:
            find_listable(tables, terms, desk, user, listable)
            sheet = lone_sheet(terms, desk)
            score_users(tables.history, terms, desk, users, sheet)
            items = np.flatnonzero(listable)
            return items, sheet.scores[0][items]

    @contextmanager
    def visitor(self, items: Sequence[str]) -> Iterator[int]:
        """Give the visitor's row these likes, oldest first, without counting them anywhere."""
        store = self._store
        rows = np.array([*dict.fromkeys(store.items.known_rows(items)[::-1])][::-1], np.int64)
        history, visitor = store.tables.history, np.array([VISITOR])
        liked = ragged.assign(history.liked, visitor, np.array([len(rows)]), rows)
        store.tables = store.tables._replace(history=history._replace(liked=liked))
        colonies = store.tables.acf, store.tables.iacf.colony
        try:
            ragged.read(liked, VISITOR)[1]["weight"] = 1
            history.users["last_liked"][VISITOR] = store.now
            for colony in colonies:
                _follow_trail(colony, rows)
            yield VISITOR
        finally:
            for rows_by_user in (
                liked.spans,
                history.users,
                *colonies[0].users,
                *colonies[1].users,
            ):
                rows_by_user[visitor] = 0

    def _lists(
        self, rank: Kernel, owners: Array, query: Query, method: Method
    ) -> list[list[Scored]]:
        bars = self._bars(query)

        def make(share: Array) -> list[list[Scored]]:
            return self._named(self._rank(rank, share, query, method, bars), query.offset)

        if len(owners) < 2 * _LISTS_PER_THREAD:
            return make(owners)
        threads = min(len(owners) // _LISTS_PER_THREAD, THREADS)
        # Small shares even out the work, and one is named while the next are ranked.
        count = max(threads * _SHARES_PER_THREAD, len(owners) // _LARGEST_SHARE)
        with _no_collections(), ThreadPoolExecutor(threads) as pool:
            return list(chain.from_iterable(pool.map(make, np.array_split(owners, count))))

    def _rank(
        self, rank: Kernel, owners: Array, query: Query, method: Method, bars: Array | None
    ) -> Lists:
        terms, tables = self._store.terms(query), self._store.tables
        shape = (len(owners), min(query.offset + query.n, terms.items))
        lists = Lists(np.zeros(shape, np.int64), np.zeros(shape), np.zeros(len(owners), np.int64))
        if shape[1] > query.offset:
            with self._desk(bars) as desk:
                top = self._top(terms, desk, shape[1], query)
                rank(tables, Job(method.value, query.is_default, terms, desk, top, lists), owners)
        return lists

    def _rank_by_lcf(self, tables: Tables, job: Job, users: Array) -> None:
        user_rows = len(self._store.users.names)
        for places, sheet in sheets_for(tables.history, job.terms, job.desk, users, user_rows):
            rank_by_lcf(tables, job, users[places], places, sheet)

    @contextmanager
    def _desk(self, bars: Array | None = None) -> Iterator[Desk]:
        """One that an error leaves untidy is not used again."""
        if self._capacity != self._store.capacity:
            self._spare_desks, self._capacity = [], self._store.capacity
        try:
            desk = self._spare_desks.pop()
        except IndexError:
            desk = self._store.new_desk()
        if bars is not None:
            desk.barred[:] = bars
        yield desk
        if bars is not None:
            desk.barred[:] = 0
        self._spare_desks.append(desk)

    def _top(self, terms: Terms, desk: Desk, length: int, query: Query) -> TopN:
        tables = self._store.tables
        heap = np.zeros(length, np.int64), np.zeros(length), np.zeros(1, np.int64)
        fatigue = self._store.settings.lists.fatigue if query.is_default else 1.0
        sieve = sieve_of(tables, terms, desk, query.is_default or query.model == "trending")
        return TopN(*heap, sieve, tables.spellings, desk.impressions, fatigue)

    def _bars(self, query: Query) -> Array | None:
        """What the query's filters put in `Desk.barred`, if it has any."""
        if not (query.categories or query.exclude):
            return None
        store = self._store
        bars = np.full(store.capacity[Mark.ITEM], BY_QUERY if query.categories else 0, np.uint8)
        for category in query.categories:
            bars[store.catalogue.members(category)] = 0
        bars[store.items.known_rows(query.exclude)] = BY_QUERY
        return bars

    def _named(self, lists: Lists, offset: int) -> list[list[Scored]]:
        places = np.arange(lists.items.shape[1])
        wanted = (places >= offset) & (places < lists.sizes[:, None])
        names = map(self._store.items.names.__getitem__, lists.items[wanted].tolist())
        ends = wanted.sum(axis=1).cumsum().tolist()
        entries = list(map(_scored, zip(names, lists.scores[wanted].tolist(), strict=True)))
        return [entries[start:end] for start, end in pairwise([0, *ends])]


@contextmanager
def _no_collections() -> Iterator[None]:
    """Many new tuples set off searches for cycles in the whole program, which outlast ranking."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@kernel
def _follow_trail(colony: Pheromones, items: Array) -> None:
    for item in items:
        update_user(colony, VISITOR, item, 1.0)
