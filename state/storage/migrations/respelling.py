"""Gives an older state's ids the spelling that events and questions now get.

Where it has one id in two spellings, the two become one: the users concerned are learned again from
their histories. This takes the models' own code, so it runs after all other steps.
"""

import msgspec
import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.ids import canonical_id, canonical_ids
from antrail.state.arrays.jit import Array
from antrail.state.core.catalogue import Availability
from antrail.state.core.support import ENOUGH_SUPPORT
from antrail.state.learning import histories, removal
from antrail.state.learning.learner import Learner
from antrail.state.live.store import Snapshot, Store

Names = list[str | None]


def respell_ids(snapshot: Snapshot) -> Snapshot:
    settings, texts, arrays = snapshot
    (users, twin_users), (items, twin_items) = _respelled(texts.users), _respelled(texts.items)
    if items != texts.items:
        spelled = np.frombuffer("".join(filter(None, items)).encode("utf-32-le"), np.uint32)
        arrays = arrays | {
            "spellings.sizes": np.array([len(name or "") for name in items], np.int32),
            "spellings.keys": spelled.copy(),
            "spellings.details": np.zeros(len(spelled), np.uint8),
        }
    retired = {canonical_id(name): listing for name, listing in texts.retired.items()}
    texts = msgspec.structs.replace(texts, users=users, items=items, retired=retired)
    snapshot = Snapshot(settings, texts, arrays)
    return _merged(snapshot, twin_users, twin_items) if twin_users or twin_items else snapshot


def _respelled(names: Names) -> tuple[Names, list[int]]:
    """The new names, and the rows that keep their old one because the new one is taken."""
    wanted = canonical_ids(pa.array(names, pa.string()))
    if wanted.equals(pa.array(names, pa.string())):
        return names, []
    respelled, taken, twins = names.copy(), set(names), []
    for row, name in enumerate(wanted.to_pylist()):
        if name and name != names[row]:
            if name in taken:
                twins.append(row)
            else:
                respelled[row] = name
                taken.add(name)
    return respelled, twins


def _merged(snapshot: Snapshot, twin_users: list[int], twin_items: list[int]) -> Snapshot:
    store = Store(snapshot.settings, snapshot)
    counted = store.admission.dump()
    users = np.union1d(np.array(twin_users, np.int64), _users_of(snapshot, twin_items))
    names = (canonical_ids(pa.array(ids.names, pa.string())) for ids in (store.users, store.items))
    interactions = histories.user_events(store, users, *names)
    listings = {
        canonical_id(store.items.name(row)): listing
        for row in twin_items
        if (listing := store.catalogue.remove(row))
    }
    tables, twins = store.tables, np.array(twin_items, np.int64)
    were_counted = (tables.availability[twins] > 0) & (
        tables.support.votes[twins] >= ENOUGH_SUPPORT
    )
    tables.support.totals["catalogued"] -= np.count_nonzero(were_counted)
    tables.availability[twins] = Availability.UNLISTED
    removal.forget(store, [store.users.name(int(row)) for row in users])
    removal.release_items(store, np.intersect1d(twins, store.items.live()))
    batches = [batch for batch in (histories.item_events(listings), interactions) if len(batch)]
    Learner(store).apply(batches, from_the_past=True)
    merged = store.snapshot()
    return merged._replace(arrays=merged.arrays | counted)


def _users_of(snapshot: Snapshot, items: list[int]) -> Array:
    found = []
    for lists in ("history.liked", "history.declined", "history.shown", "ratings.by_user"):
        sizes, keys = (snapshot.arrays[f"{lists}.{part}"] for part in ("sizes", "keys"))
        found.append(np.repeat(np.arange(len(sizes)), sizes)[np.isin(keys, items)])
    return np.concatenate(found)
