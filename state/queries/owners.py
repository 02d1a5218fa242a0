"""Whom a list is for: users, a visitor or items."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array
from antrail.state.core.ids import UNKNOWN
from antrail.state.core.query import Query
from antrail.state.live.store import Store
from antrail.state.queries.plans import DEFAULT_ITEM_MODEL, item_plan, user_plan
from antrail.state.scoring.request import VISITOR

Side = Literal["user", "item"]


class Owners(NamedTuple):
    """An unknown user has the row `VISITOR`, and an unknown item `UNKNOWN`."""

    side: Side
    rows: Array
    # The items that the visitor liked, oldest first.
    visitor: Array | None = None


def users(store: Store, names: Sequence[str]) -> Owners:
    return Owners("user", store.users.rows_or(names, VISITOR))


def items(store: Store, names: Sequence[str]) -> Owners:
    return Owners("item", store.items.rows_or(names, UNKNOWN))


def visitor(store: Store, liked: Sequence[str], times: int = 1) -> Owners:
    """An item that is named twice takes its later place."""
    rows = [*dict.fromkeys(store.items.known_rows(liked)[::-1])][::-1]
    return Owners("user", np.full(times, VISITOR), np.array(rows, np.int64) if rows else None)


def plan_for(store: Store, side: Side, query: Query) -> Array:
    if side == "item":
        return item_plan(query.model or DEFAULT_ITEM_MODEL, query.is_default)
    return user_plan(query.model or store.settings.lists.model, query.is_default)
