"""Erasure and expiry: subtracting interactions, then freeing the rows that they leave empty."""

import numpy as np

from antrail.state import bundles
from antrail.state.bundles import Mark
from antrail.state.catalogue import Status
from antrail.state.compiled import Array
from antrail.state.fold import expire
from antrail.state.pheromones import purge
from antrail.state.store import Store

_END_OF_TIME = np.iinfo(np.int64).max


def forget(store: Store, user: str) -> None:
    rows = store.users.known_rows([user])
    if len(rows):
        expire(store.tables, rows, _END_OF_TIME)
        _release_users(store, rows)
        _release_dead_items(store, [Status.UNLISTED])


def expire_before(store: Store, oldest: int) -> None:
    """Drop interactions from before `oldest`, and the users and items left with none."""
    tables, users = store.tables, store.users.live()
    expire(tables, users, oldest)
    history = tables.history
    kept = (history.liked, history.declined, history.shown, tables.ratings.by_user)
    idle = np.all([lists.spans["size"][users] == 0 for lists in kept], axis=0)
    _release_users(store, users[idle])
    _release_dead_items(store, [Status.UNLISTED, Status.UNAVAILABLE])


def _release_users(store: Store, rows: Array) -> None:
    tables = store.tables
    gone = np.zeros(store.capacity[Mark.USER], np.bool_)
    gone[rows] = True
    tables.history.totals["users"] -= len(rows)
    bundles.clear(tables, Mark.USER, rows)
    for colony in (tables.acf, tables.ratings.signed):
        purge(colony.users, gone)
        purge(colony.items, gone)
    store.users.release(rows.tolist())


def _release_dead_items(store: Store, statuses: list[Status]) -> None:
    tables, rows = store.tables, store.items.live()
    uses = tables.history.likes + tables.history.passes + tables.ratings.by_item.spans["size"]
    dead = rows[(uses[rows] == 0) & np.isin(tables.status[rows], statuses)]
    for row in dead.tolist():
        store.catalogue.retire(row, store.items.name(row))
    bundles.clear(tables, Mark.ITEM, dead)
    store.items.release(dead.tolist())
