"""Working memory. The learner and each reader have their own, so no read writes anything shared."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import Mark
from antrail.state.arrays.jit import Array
from antrail.state.core.catalogue import Availability
from antrail.state.core.history import Exposure, is_logged
from antrail.state.core.query import Query
from antrail.state.core.settings import ListSettings
from antrail.state.live.registry import REGISTERED, ModelScratch
from antrail.state.live.store import Store
from antrail.state.scoring.item_filter import BY_QUERY, ONCE_SCORED, ItemFilter
from antrail.state.scoring.request import (
    AUTOMATIC,
    Catalogued,
    Parameters,
    Request,
    SharedScratch,
    new_shared_scratch,
    set_limits,
    visitor_likes,
)
from antrail.state.scoring.top_n import TopN

# More excluded items than this would crowd the others out of the blend's candidates.
_FEW_EXCLUDED = 20


class _Scratch(NamedTuple):
    capacity: dict[Mark, int]
    shared: SharedScratch
    models: Any


class ScratchPool:
    """Lends scratch space to one user at a time, from any thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._spare: list[_Scratch] = []

    @contextmanager
    def request(
        self, query: Query, *, visitor: Array | None = None, barred: Array | None = None
    ) -> Iterator[Request]:
        """`visitor` has the items of the user `VISITOR`, and `barred` comes from `barred_by`.
        Scratch space that an error leaves untidy is not used again."""
        scratch, tables = self._take(), self._store.tables
        _, shared, models = scratch
        if visitor is not None:
            shared = shared._replace(visitor_likes=visitor_likes(tables.history, visitor))
            owned = zip(REGISTERED, tables.models, models, strict=True)
            models = ModelScratch(*(m.with_visitor(state, own, visitor) for m, state, own in owned))
        if barred is not None:
            shared.barred[:] = barred
        if query.among is not None:
            given = self._store.items.known_rows(query.among)
            shared = shared._replace(given=np.unique(given).astype(np.uint32))
        parameters = parameters_of(self._store, query)
        request = Request(tables, shared, models, parameters, self._top(query, parameters, shared))
        set_limits(request, query.is_default or query.model == "trending")
        if query.among is not None:
            shared.limits[:] = 0
        yield request
        if barred is not None:
            shared.barred[:] = 0
        self._spare.append(scratch)

    def barred_by(self, query: Query) -> Array | None:
        """The items that the query's filters leave out, if it has any."""
        store = self._store
        if query.among is not None:
            barred = np.full(store.capacity[Mark.ITEM], BY_QUERY, np.uint8)
            barred[store.items.known_rows(query.among)] = 0
            return barred
        if not (query.categories or query.exclude):
            return None
        barred = np.full(store.capacity[Mark.ITEM], BY_QUERY if query.categories else 0, np.uint8)
        for category in query.categories:
            barred[store.catalogue.members(category)] = 0
        excluded = store.items.known_rows(query.exclude)
        barred[excluded] |= ONCE_SCORED if len(excluded) <= _FEW_EXCLUDED else BY_QUERY
        return barred

    def _take(self) -> _Scratch:
        capacity = self._store.capacity
        try:
            while (scratch := self._spare.pop()).capacity is not capacity:
                pass
        except IndexError:
            users, items = capacity[Mark.USER], capacity[Mark.ITEM]
            models = ModelScratch(*(model.new_scratch(users, items) for model in REGISTERED))
            return _Scratch(capacity, new_shared_scratch(items, self._store.tables.history), models)
        return scratch

    def _top(self, query: Query, parameters: Parameters, shared: SharedScratch) -> TopN:
        tables, length = self._store.tables, min(query.offset + query.n, parameters.items)
        counts = tables.history.likes, tables.history.passes, tables.support.votes
        availability = tables.availability
        if query.among is not None:
            availability = np.full_like(availability, Availability.AVAILABLE)
        item_filter = ItemFilter(shared.barred, availability, *counts, shared.limits)
        heap = np.zeros(length, np.int64), np.zeros(length), np.zeros(1, np.int64)
        fatigue = self._store.settings.lists.fatigue if query.is_default else 1.0
        return TopN(*heap, item_filter, tables.spellings, shared.impressions, fatigue)


def parameters_of(store: Store, query: Query) -> Parameters:
    lists, lcf = store.settings.lists, store.settings.lcf
    exposure = Exposure[lcf.exposure.upper()].value
    return Parameters(
        now=int(store.tables.dating.clock["now"][0]),
        logged=is_logged(store.tables.history, exposure),
        exposure=exposure,
        users=len(store.users.names),
        items=len(store.items.names),
        is_default=query.is_default,
        repeats=lists.repeats or query.among is not None,
        length=lists.length,
        catalogued=Catalogued[lists.catalogue_only.upper()].value,
        p=lcf.p,
        theta1=lcf.theta1,
        theta2=lcf.theta2,
        smoothing=lcf.smoothing if query.is_default else 0.0,
        support=store.settings.acf.support,
        novelty=_novelty(lists, query),
        exploration=lists.exploration if query.among is None else 0.0,
    )


def _novelty(lists: ListSettings, query: Query) -> float:
    """Whoever names the items has chosen their variety already."""
    usual = lists.novelty if query.among is None else 0.0
    novelty = usual if query.novelty is None else query.novelty
    return AUTOMATIC if novelty is None else float(novelty)
