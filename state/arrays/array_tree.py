"""Growing, clearing, saving and restoring nested named tuples of arrays.

A field's annotation says what it holds, and a nested tree passes its marks down. All zeros always
means an empty row. Fields that are not arrays are settings, and are left alone.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from enum import Flag, auto
from functools import reduce
from operator import attrgetter, or_
from typing import Annotated, Any

import numpy as np

from antrail.state.arrays import ragged
from antrail.state.arrays.jit import THREADS, Array
from antrail.state.arrays.ragged import Ragged
from antrail.state.arrays.snapshot_buffer import SnapshotBuffer


class Mark(Flag):
    USER = auto()
    ITEM = auto()
    UNSAVED = auto()
    # The keys of a user's or an item's list are rows of the other kind, except with this mark.
    PLAIN_KEYS = auto()


PerUser = Annotated[Array, Mark.USER]
PerItem = Annotated[Array, Mark.ITEM]
UserLists = Annotated[Ragged, Mark.USER]
ItemLists = Annotated[Ragged, Mark.ITEM]
ItemValues = Annotated[Ragged, Mark.ITEM | Mark.PLAIN_KEYS]
Unsaved = Annotated[Array, Mark.UNSAVED]

Sizes = Mapping[Mark, int]

AXES = Mark.USER | Mark.ITEM
_UNMARKED = Mark(0)
_GETTERS: dict[tuple[type, Mark], list[Any]] = {}
_RAGGED_PARTS = ("sizes", "keys", "details")


def _marks(hint: Any) -> Mark:
    return reduce(or_, getattr(hint, "__metadata__", ()), _UNMARKED)


def _rebuilt(
    tree: Any, visit: Callable[[str, Any, Mark], Any], path: str = "", marks: Mark = _UNMARKED
) -> Any:
    changes = {}
    for name, hint in type(tree).__annotations__.items():
        value, own = getattr(tree, name), marks | _marks(hint)
        if isinstance(value, np.ndarray | Ragged):
            changes[name] = visit(path + name, value, own)
        elif isinstance(value, tuple):
            changes[name] = _rebuilt(value, visit, f"{path}{name}.", own)
    return tree._replace(**changes)


def leaves(tree: tuple[Any, ...]) -> list[tuple[str, Any, Mark]]:
    found: list[tuple[str, Any, Mark]] = []
    _rebuilt(tree, lambda *leaf: found.append(leaf))
    return found


def lengthened(array: Array, rows: int) -> Array:
    if rows <= len(array):
        return array
    longer = np.zeros((rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def grow[TreeT: tuple[Any, ...]](tree: TreeT, sizes: Sizes) -> TreeT:
    """Give every per-user and per-item field at least that many rows."""

    def visit(_: str, value: Any, marks: Mark) -> Any:
        rows = sizes.get(marks & AXES, 0)
        if isinstance(value, Ragged):
            return value._replace(spans=lengthened(value.spans, rows))
        return lengthened(value, rows)

    grown: TreeT = _rebuilt(tree, visit)
    return grown


def make_room[TreeT: tuple[Any, ...]](tree: TreeT) -> TreeT:
    """Let any list in the tree take one more entry."""
    roomy: TreeT = _rebuilt(
        tree, lambda _, value, __: ragged.with_room(value) if isinstance(value, Ragged) else value
    )
    return roomy


def clear(tree: tuple[Any, ...], axis: Mark, rows: Array) -> None:
    for getter in _getters(tree, axis):
        array = getter(tree)
        array[rows] = np.zeros((), array.dtype)


def _getters(tree: tuple[Any, ...], axis: Mark) -> list[Any]:
    """Kept for each type of tree, since walking one takes longer than an erasure."""
    key = type(tree), axis
    if key not in _GETTERS:
        _GETTERS[key] = [
            attrgetter(path + ".spans" * isinstance(value, Ragged))
            for path, value, marks in leaves(tree)
            if axis in marks
        ]
    return _GETTERS[key]


def _saved(tree: tuple[Any, ...], sizes: Sizes) -> list[tuple[str, Any]]:
    """Views of what a checkpoint keeps, without spare rows."""
    saved = []
    for path, value, marks in leaves(tree):
        rows = slice(sizes.get(marks & AXES))
        if isinstance(value, Ragged):
            saved.append((path, value._replace(spans=value.spans[rows])))
        elif Mark.UNSAVED not in marks:
            saved.append((path, value[rows]))
    return saved


def dump(tree: tuple[Any, ...], sizes: Sizes, buffer: SnapshotBuffer) -> dict[str, Array]:
    """Copy what a checkpoint keeps. Equal states give equal arrays."""

    def copy(path: str, value: Any) -> dict[str, Array]:
        if not isinstance(value, Ragged):
            return {path: buffer.copy(value)}
        names = (f"{path}.{part}" for part in _RAGGED_PARTS)
        return dict(zip(names, ragged.pack(value, buffer), strict=True))

    with ThreadPoolExecutor(THREADS) as pool:
        copies = [pool.submit(copy, *saved) for saved in _saved(tree, sizes)]
    return {name: array for copied in copies for name, array in copied.result().items()}


def dump_bytes(tree: tuple[Any, ...], sizes: Sizes) -> int:
    return sum(
        ragged.packed_bytes(value) if isinstance(value, Ragged) else value.nbytes
        for _, value in _saved(tree, sizes)
    )


def restore[TreeT: tuple[Any, ...]](tree: TreeT, saved: Mapping[str, Array]) -> TreeT:
    def visit(path: str, value: Any, marks: Mark) -> Any:
        if Mark.UNSAVED in marks:
            return value
        if not isinstance(value, Ragged):
            return saved[path]
        return ragged.unpack(*(saved[f"{path}.{part}"] for part in _RAGGED_PARTS))

    restored: TreeT = _rebuilt(tree, visit)
    return restored


def nbytes(tree: tuple[Any, ...], sizes: Sizes) -> int:
    """The memory in use. Spare capacity takes none until it is written to."""
    return sum(
        value.spans.nbytes + (value.keys.itemsize + value.details.itemsize) * int(value.used[0])
        if isinstance(value, Ragged)
        else value.nbytes
        for _, value in _saved(tree, sizes)
    )
