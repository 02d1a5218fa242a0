"""Erasure and expiry: subtracting interactions, then freeing the rows that they leave empty.

A user's row is also their pheromone type, which other users' vectors carry. Purging it takes a pass
over all vectors, so an erased user's row is held, with no name and no history, until enough others
can share that pass.
"""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays import array_tree, ragged
from antrail.state.arrays.array_tree import Mark
from antrail.state.arrays.jit import Array, fixed_kernel
from antrail.state.arrays.keylog import NEVER
from antrail.state.arrays.ragged import details_of
from antrail.state.arrays.reference import reference_to
from antrail.state.core import untimed
from antrail.state.core.catalogue import Availability
from antrail.state.core.settings import MINUTE
from antrail.state.learning.likes import withdraw_like
from antrail.state.learning.passes import remove_pass
from antrail.state.live.registry import REGISTERED
from antrail.state.live.store import Store
from antrail.state.live.tables import Tables
from antrail.state.models.acf.update import purge_types
from antrail.state.ratings.biases import remove_rating

# Expiry runs when the clock enters the next such fraction of the retention.
SWEEPS_PER_RETENTION = 16
# How long a dead item is remembered as unavailable, in multiples of the retention.
RETIRED_RETENTIONS = 10
# A purge waits for one erasure in so many users, which makes its share in each a constant.
_USERS_PER_ERASURE = 256

_ALL_TIME = np.iinfo(np.int64).max


class Expiry(NamedTuple):
    """Interactions from before `oldest` are gone, but not those that are stamped `spared`."""

    oldest: int
    spared: int


def forget(store: Store, users: list[str | None]) -> None:
    """Erase all that the state holds of these users."""
    rows = store.users.known_rows(dict.fromkeys(filter(None, users)))
    while len(rows):
        room = len(store.users.names) // _USERS_PER_ERASURE + 1 - len(store.users.held)
        _erase(store, rows[:room])
        if len(rows) >= room:
            _purge_held_users(store)
        rows = rows[room:]


def expire_before(store: Store, oldest: int) -> None:
    """Drop interactions from before `oldest`, and the users and items left with none."""
    users, stamps = store.users.live(), store.tables.untimed[0]
    retention = store.settings.retention.microseconds
    if stamps["until"] < oldest:
        stamps["stamp"] = stamps["until"] = 0
    untimed.note_event(stamps, oldest + retention, True)
    _expire(store.tables, users, oldest, untimed.spared_stamp(stamps, oldest))
    sizes = [lists.spans["size"][users] for lists in _user_lists(store)]
    _hold_users(store, users[~np.any(sizes, axis=0)])
    _purge_held_users(store)
    dead = _dead_items(store, store.items.live())
    for row in dead.tolist():
        store.catalogue.retire(row, store.items.name(row), oldest)
    release_items(store, dead)
    store.catalogue.drop_retired_before(oldest - RETIRED_RETENTIONS * retention)


def expiry(store: Store) -> Expiry:
    """What has surely expired by now."""
    retention = store.settings.retention.microseconds
    if not retention:
        return Expiry(0, NEVER)
    oldest = (
        store.admission.clock
        - store.admission.clock % (retention // SWEEPS_PER_RETENTION)
        - retention
    )
    return Expiry(max(oldest, 0), untimed.spared_stamp(store.tables.untimed[0], oldest))


def _erase(store: Store, rows: Array) -> None:
    keys = [ragged.read(lists, row)[0] for lists in _user_lists(store) for row in rows.tolist()]
    items = np.unique(np.concatenate(keys))
    _expire(store.tables, rows, _ALL_TIME, NEVER)
    _hold_users(store, rows)
    release_items(
        store, _dead_items(store, items[store.tables.availability[items] == Availability.UNLISTED])
    )


def _user_lists(store: Store) -> tuple[ragged.Ragged, ...]:
    history = store.tables.history
    return history.liked, history.declined, history.shown, store.tables.ratings.by_user


def _hold_users(store: Store, rows: Array) -> None:
    store.tables.history.totals["users"] -= len(rows)
    array_tree.clear(store.tables, Mark.USER, rows)
    store.users.hold(rows.tolist())


def _purge_held_users(store: Store) -> None:
    gone = np.zeros(store.capacity[Mark.USER], np.bool_)
    gone[store.users.held] = True
    for model, state in zip(REGISTERED, store.tables.models, strict=True):
        model.purge_users(state, gone)
    purge_types(store.tables.ratings.signed, gone)
    store.users.free_held()


def _dead_items(store: Store, among: Array) -> Array:
    """Those that no user's list holds and the catalogue does not offer."""
    history, raters = store.tables.history, store.tables.ratings.by_item.spans["size"]
    uses = history.likes[among] + history.passes[among] + raters[among]
    dead: Array = among[(uses == 0) & (store.tables.availability[among] != Availability.AVAILABLE)]
    return dead


def release_items(store: Store, rows: Array) -> None:
    if len(rows):
        for model, state in zip(REGISTERED, store.tables.models, strict=True):
            model.release_items(state, rows)
        array_tree.clear(store.tables, Mark.ITEM, rows)
        store.items.hold(rows.tolist())
        store.items.free_held()


@fixed_kernel
def _expire(sent: Tables, users: Array, oldest: int, spared: int) -> None:
    """Subtract each entry of these users whose time t has t < `oldest` and t ≠ `spared`."""
    tables = reference_to(sent)
    history, by_user = tables.history, tables.ratings.by_user
    liked, declined, shown = history.liked, history.declined, history.shown
    # Newest first, so that removing an entry leaves the places still to be visited as they are.
    for user in users:
        for place in range(liked.spans[user].size - 1, -1, -1):
            if spared != details_of(liked, user)[place].time < oldest:
                withdraw_like(tables, user, liked.spans[user].start + place)
        for place in range(declined.spans[user].size - 1, -1, -1):
            if spared != details_of(declined, user)[place].time < oldest:
                remove_pass(tables, declined, user, declined.spans[user].start + place)
        for place in range(shown.spans[user].size - 1, -1, -1):
            minute = details_of(shown, user)[place].minute
            if minute != spared // MINUTE and minute * MINUTE < oldest:
                remove_pass(tables, shown, user, shown.spans[user].start + place)
        for place in range(by_user.spans[user].size - 1, -1, -1):
            if spared != details_of(by_user, user)[place].time < oldest:
                remove_rating(tables.ratings, user, by_user.spans[user].start + place)
