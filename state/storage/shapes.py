"""Checks that a checkpoint's arrays are those that today's code expects.

Compiled code does not check its indexes, so an array of the wrong shape would corrupt memory.
"""

import numpy as np

from antrail.state.arrays import array_tree
from antrail.state.core.admission import Admission
from antrail.state.arrays.array_tree import Mark
from antrail.state.arrays.jit import Array
from antrail.state.arrays.ragged import Ragged
from antrail.state.models.ratings.biases import ready_to_rate
from antrail.state.live.store import Snapshot
from antrail.state.live.tables import new_tables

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
        name: like(array, len(array) or None) for name, array in Admission(settings).dump().items()
    }
    for path, value, marks in array_tree.leaves(tables):
        if isinstance(value, Ragged):
            entries = int(arrays.get(f"{path}.sizes", absent).sum())
            layouts[f"{path}.sizes"] = like(value.spans["size"], rows[marks & array_tree.AXES])
            layouts[f"{path}.keys"] = like(value.keys, entries)
            layouts[f"{path}.details"] = like(value.details, 0 if Mark.HINTED in marks else entries)
        elif Mark.UNSAVED not in marks:
            layouts[path] = like(value, rows.get(marks & array_tree.AXES, len(value)))
    return layouts
