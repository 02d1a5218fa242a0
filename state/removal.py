"""Erasure and expiry: subtracting interactions, then freeing the rows that they leave empty."""

import numpy as np

from antrail.state import bundles
from antrail.state.bundles import Mark
from antrail.state.catalogue import Status
from antrail.state.compiled import Array
from antrail.state.fold import expire
from antrail.state.pheromones import purge
from antrail.state.store import Store

# How long a dead item is remembered as unavailable, in multiples of the retention.
RETIRED_RETENTIONS = 10


def forget(store: Store, user: str, time: int) -> None:
    """Erase a user. If the forget is late, what they did after its time stays."""
    tables, rows = store.tables, store.users.known_rows([user])
    if len(rows):
        expire(tables, rows, time + 1)
        for colony in (tables.acf, tables.iacf.colony, tables.ratings.signed):
            bundles.clear(colony, Mark.USER, rows)
        _release_idle_users(store, rows)
        _release_items(store, _dead_items(store, [Status.UNLISTED]))


def expire_before(store: Store, oldest: int) -> None:
    """Drop interactions from before `oldest`, and the users and items left with none."""
    users = store.users.live()
    expire(store.tables, users, oldest)
    _release_idle_users(store, users)
    dead = _dead_items(store, [Status.UNLISTED, Status.UNAVAILABLE])
    for row in dead.tolist():
        store.catalogue.retire(row, store.items.name(row), oldest)
    _release_items(store, dead)
    kept_for = RETIRED_RETENTIONS * store.settings.retention.microseconds
    store.catalogue.drop_retired_before(oldest - kept_for)


def _release_idle_users(store: Store, among: Array) -> None:
    tables, history = store.tables, store.tables.history
    kept = (history.liked, history.declined, history.shown, tables.ratings.by_user)
    rows = among[np.all([lists.spans["size"][among] == 0 for lists in kept], axis=0)]
    gone = np.zeros(store.capacity[Mark.USER], np.bool_)
    gone[rows] = True
    tables.history.totals["users"] -= len(rows)
    bundles.clear(tables, Mark.USER, rows)
    for colony in (tables.acf, tables.ratings.signed):
        purge(colony.users, gone)
        purge(colony.items, gone)
    store.users.release(rows.tolist())


def _dead_items(store: Store, statuses: list[Status]) -> Array:
    tables, rows = store.tables, store.items.live()
    uses = tables.history.likes + tables.history.passes + tables.ratings.by_item.spans["size"]
    dead: Array = rows[(uses[rows] == 0) & np.isin(tables.status[rows], statuses)]
    return dead


def _release_items(store: Store, rows: Array) -> None:
    bundles.clear(store.tables, Mark.ITEM, rows)
    store.items.release(rows.tolist())
