"""Checks that a checkpoint's arrays are those that today's code expects.

Compiled code does not check its indexes, so an array of the wrong shape would corrupt memory.
"""

import numpy as np

from antrail.state import bundles
from antrail.state.admission import Gate
from antrail.state.bundles import Mark
from antrail.state.compiled import Array
from antrail.state.ragged import Ragged
from antrail.state.ratings import ready_to_rate
from antrail.state.store import Snapshot
from antrail.state.tables import new_tables

# The type and the shape of an array, with None for any length.
Layout = tuple[np.dtype, tuple[int | None, ...]]


def check_shapes(snapshot: Snapshot) -> None:
    """Raises ValueError, naming the first array that is missing, spare or of another shape."""
    expected = _layouts(snapshot)
    for name in expected.keys() ^ snapshot.arrays.keys():
        raise ValueError(f"the array {name} is {'missing' if name in expected else 'unknown'}")
    for name, (dtype, shape) in expected.items():
        array = snapshot.arrays[name]
        lengths = zip(shape, array.shape, strict=False)
        fits = array.ndim == len(shape) and all(wanted in (None, has) for wanted, has in lengths)
        if array.dtype != dtype or not fits:
            raise ValueError(f"{name} is {array.dtype} {array.shape}, and not {dtype} {shape}")


def _layouts(snapshot: Snapshot) -> dict[str, Layout]:
    settings, texts, arrays = snapshot
    tables, absent = new_tables(settings), np.zeros((0, 0))
    if arrays.get("ratings.signed.users.types", absent).shape[1:] != (0,):
        tables = tables._replace(ratings=ready_to_rate(tables.ratings))
    rows = {Mark.USER: len(texts.users), Mark.ITEM: len(texts.items)}

    def like(array: Array, length: int | None) -> Layout:
        return array.dtype, (length, *array.shape[1:])

    layouts = {
        name: like(array, len(array) or None) for name, array in Gate(settings).dump().items()
    }
    for path, value, marks in bundles.leaves(tables):
        if isinstance(value, Ragged):
            entries = int(arrays.get(f"{path}.sizes", absent).sum())
            layouts[f"{path}.sizes"] = like(value.spans["size"], rows[marks & bundles.AXES])
            layouts[f"{path}.keys"] = like(value.keys, entries)
            layouts[f"{path}.details"] = like(value.details, 0 if Mark.HINTED in marks else entries)
        elif Mark.UNSAVED not in marks:
            layouts[path] = like(value, rows.get(marks & bundles.AXES, len(value)))
    return layouts
