"""Turns a query into calls of the ranking kernels, and their output into lists."""

import gc
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import THREADS, Array
from antrail.state.core.query import Query, Scored
from antrail.state.live.registry import REGISTERED
from antrail.state.live.scratch import ScratchPool
from antrail.state.live.store import Store
from antrail.state.queries.owners import Owners, plan_for
from antrail.state.queries.rank_kernels import Lists, rank_for_items, rank_for_users

_LISTS_PER_THREAD = 256
_SHARES_PER_THREAD = 4
_LARGEST_SHARE = 512
_scored = partial(tuple.__new__, Scored)


class Placed(NamedTuple):
    """One list's item rows, their scores, and the index of the model that placed each."""

    items: Array
    scores: Array
    models: Array


class Ranker:
    def __init__(self, store: Store, scratch: ScratchPool) -> None:
        self._store = store
        self._scratch = scratch

    def lists(self, owners: Owners, query: Query) -> list[list[Scored]]:
        barred, rows = self._scratch.barred_by(query), owners.rows

        def make(share: Array) -> list[list[Scored]]:
            return self._named(self._rank(owners._replace(rows=share), query, barred), query.offset)

        if len(rows) < 2 * _LISTS_PER_THREAD:
            return make(rows)
        threads = min(len(rows) // _LISTS_PER_THREAD, THREADS)
        # Small shares even out the work, and one is named while the next are ranked.
        count = max(threads * _SHARES_PER_THREAD, len(rows) // _LARGEST_SHARE)
        with _no_collections(), ThreadPoolExecutor(threads) as pool:
            return list(chain.from_iterable(pool.map(make, np.array_split(rows, count))))

    def placed(self, owners: Owners, query: Query) -> list[Placed]:
        *columns, sizes = self._rank(owners, query, self._scratch.barred_by(query))
        spans = enumerate(slice(query.offset, size) for size in sizes.tolist())
        return [Placed(*(column[row, span] for column in columns)) for row, span in spans]

    def _rank(self, owners: Owners, query: Query, barred: Array | None) -> Lists:
        plan, rows = plan_for(self._store, owners.side, query), owners.rows
        shape = (len(rows), min(query.offset + query.n, len(self._store.items.names)))
        sizes = np.zeros(len(rows), np.int64)
        lists = Lists(np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape, np.uint8), sizes)
        if shape[1] > query.offset:
            with self._scratch.request(query, visitor=owners.visitor, barred=barred) as request:
                if owners.side == "item":
                    rank_for_items(request, plan, rows, lists)
                else:
                    for places, own in REGISTERED[plan["model"][0]].batches(request, rows):
                        rank_for_users(own, plan, rows, places, lists)
        return lists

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
