"""Checks that a checkpoint's arrays are those that today's code expects.

Compiled code does not check its indexes, so an array of the wrong shape would corrupt memory.
"""

from collections.abc import Iterable

import numpy as np

from antrail.eventlog.common.errors import AntrailError
from antrail.state.arrays import array_tree
from antrail.state.arrays.array_tree import Mark
from antrail.state.arrays.jit import Array
from antrail.state.arrays.ragged import Ragged
from antrail.state.core.admission import Admission
from antrail.state.live.registry import MODELS, REGISTERED
from antrail.state.live.store import Snapshot
from antrail.state.live.tables import new_tables
from antrail.state.ratings.biases import ready_to_rate

# The type and the shape of an array, with None for any length.
Layout = tuple[np.dtype, tuple[int | None, ...]]

_RESIZABLE = {f"models.{model.name}.{path}" for model in REGISTERED for path in model.resizable}


def check_shapes(snapshot: Snapshot) -> None:
    """Raises ValueError, naming the first array that is missing, spare or of another shape."""
    expected = _layouts(snapshot)
    for name in _models_in(expected) ^ _models_in(snapshot.arrays):
        has = "lacks" if name in MODELS else "has"
        raise AntrailError(
            f"The checkpoint is from an antrail that {has} the model {name!r}. Open it with that"
            " one, or `export --events` there and replay them here."
        )
    for name in expected.keys() ^ snapshot.arrays.keys():
        raise ValueError(f"the array {name} is {'missing' if name in expected else 'unknown'}")
    for name, (dtype, shape) in expected.items():
        array = snapshot.arrays[name]
        lengths = zip(shape, array.shape, strict=False)
        fits = array.ndim == len(shape) and all(wanted in (None, has) for wanted, has in lengths)
        if array.dtype != dtype or not (fits and array.flags.c_contiguous):
            raise ValueError(f"{name} is {array.dtype} {array.shape}, and not {dtype} {shape}")


def _models_in(paths: Iterable[str]) -> set[str]:
    return {path.split(".")[1] for path in paths if path.startswith("models.")}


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
            lists = rows.get(marks & array_tree.AXES, len(value.spans))
            layouts[f"{path}.sizes"] = like(value.spans["size"], lists)
            layouts[f"{path}.keys"] = like(value.keys, entries)
            layouts[f"{path}.details"] = like(value.details, entries)
        elif path in _RESIZABLE:
            layouts[path] = value.dtype, (None,) * value.ndim
        elif Mark.UNSAVED not in marks:
            layouts[path] = like(value, rows.get(marks & array_tree.AXES, len(value)))
    return layouts
