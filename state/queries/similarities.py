"""Cosines of pheromones between two users, or between a user and an item."""

import numpy as np

from antrail.eventlog.common.errors import AntrailError
from antrail.state.arrays.jit import Array
from antrail.state.core.query import Query, Scored
from antrail.state.live.store import Store
from antrail.state.models.acf.similarity import cosines
from antrail.state.models.acf.update import Pheromones
from antrail.state.models.iacf import pheromones_in_use
from antrail.state.scoring.request import VISITOR, Request


def similar_users(store: Store, request: Request, user: str, query: Query) -> list[Scored]:
    users, (pheromones, by_type) = store.users, _of_model(request, query.model)
    row, others = users.row_or(user, VISITOR), np.arange(len(users.names))
    scores = cosines(pheromones.users, row, pheromones.users, others, by_type)
    scores[users.known_rows([user, *query.exclude])] = 0
    wanted, found = query.offset + query.n, np.flatnonzero(scores > 0)
    if len(found) > wanted:
        found = found[scores[found] >= np.partition(scores[found], -wanted)[-wanted]]
    scored = [Scored(users.name(other), float(scores[other])) for other in found.tolist()]
    return sorted(scored, key=lambda entry: (-entry.score, entry.item))[query.offset : wanted]


def similarity(store: Store, request: Request, user: str, item: str, model: str | None) -> float:
    pheromones, by_type = _of_model(request, model)
    row, items = store.users.row_or(user, VISITOR), store.items.known_rows([item])
    return float(cosines(pheromones.users, row, pheromones.items, items, by_type).sum())


def _of_model(request: Request, model: str | None) -> tuple[Pheromones, Array]:
    if model not in (None, "acf", "iacf"):
        raise AntrailError(f"This similarity comes from acf or iacf, not {model!r}.")
    pheromones = pheromones_in_use(request)[0] if model == "iacf" else request.tables.models.acf
    return pheromones, request.scratch.acf.by_type
