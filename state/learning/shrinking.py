"""Cuts a state down to a shorter retention, giving back the rows that this frees."""

import msgspec
import numpy as np

from antrail.eventlog.common.settings_base import override
from antrail.state.arrays import array_tree
from antrail.state.arrays.array_tree import Mark
from antrail.state.arrays.jit import Array
from antrail.state.arrays.ragged import Ragged
from antrail.state.learning import removal
from antrail.state.live.registry import REGISTERED
from antrail.state.live.store import Snapshot, Store
from antrail.state.scoring.request import VISITOR

# The arrays whose values are rows.
_USER_VALUED = ["ratings.signed.users.types", "ratings.signed.items.types"]
_USER_VALUED += [f"models.{m.name}.{path}" for m in REGISTERED for path in m.user_valued]
_ITEM_VALUED = [f"models.{m.name}.{path}" for m in REGISTERED for path in m.item_valued]


def shrink(snapshot: Snapshot, days: float) -> Snapshot:
    store = Store(override(snapshot.settings, {"retention.days": days}), snapshot)
    removal.expire_before(store, store.admission.clock - store.settings.retention.microseconds)
    return _renumbered(store)


def _renumbered(store: Store) -> Snapshot:
    """Rows keep their order, so pheromone vectors stay sorted by type."""
    settings, texts, arrays = store.snapshot()
    users, items = np.r_[VISITOR, store.users.live()], store.items.live()
    new_user, new_item = (
        _new_numbers(users, len(texts.users)),
        _new_numbers(items, len(texts.items)),
    )
    for path, value, marks in array_tree.leaves(store.tables):
        if marks & array_tree.AXES and Mark.UNSAVED not in marks:
            kept, new_key = (users, new_item) if Mark.USER in marks else (items, new_user)
            by_row = f"{path}.sizes" if isinstance(value, Ragged) else path
            arrays[by_row] = arrays[by_row][kept]
            if isinstance(value, Ragged) and Mark.PLAIN_KEYS not in marks:
                arrays[f"{path}.keys"] = new_key[arrays[f"{path}.keys"]]
    for paths, new_key in ((_USER_VALUED, new_user), (_ITEM_VALUED, new_item)):
        arrays |= {path: new_key[arrays[path]] for path in paths}
    texts = msgspec.structs.replace(
        texts,
        users=[texts.users[row] for row in users],
        items=[texts.items[row] for row in items],
        listings={int(new_item[row]): listing for row, listing in texts.listings.items()},
    )
    return Snapshot(settings, texts, arrays)


def _new_numbers(kept: Array, rows: int) -> Array:
    numbers = np.zeros(rows + 1, np.uint32)
    numbers[kept] = np.arange(len(kept))
    return numbers
