"""Growing, clearing, saving and restoring nested named tuples of arrays.

A field's annotation says what it holds, and a nested bundle passes its marks down. All zeros always
means an empty row. Fields that are not arrays are settings, and are left alone.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from enum import Flag, auto
from functools import cache, reduce
from operator import attrgetter, or_
from typing import Annotated, Any, TypeVar

import numpy as np

from antrail.state.arrays import ragged
from antrail.state.arrays.jit import THREADS, Array
from antrail.state.arrays.ragged import Ragged
from antrail.state.arrays.snapshot_buffer import SnapshotBuffer


class Mark(Flag):
    USER = auto()
    ITEM = auto()
    UNSAVED = auto()
    # Lists whose details are hints, which any reader may correct and a checkpoint leaves out.
    HINTED = auto()


PerUser = Annotated[Array, Mark.USER]
PerItem = Annotated[Array, Mark.ITEM]
UserLists = Annotated[Ragged, Mark.USER]
HintedItemLists = Annotated[Ragged, Mark.ITEM | Mark.HINTED]
ItemLists = Annotated[Ragged, Mark.ITEM]
Unsaved = Annotated[Array, Mark.UNSAVED]

BundleT = TypeVar("BundleT", bound=tuple[Any, ...])
Sizes = Mapping[Mark, int]

AXES = Mark.USER | Mark.ITEM
_UNMARKED = Mark(0)
_RAGGED_PARTS = ("sizes", "keys", "details")


def _marks(hint: Any) -> Mark:
    return reduce(or_, getattr(hint, "__metadata__", ()), _UNMARKED)


def _held(hint: Any) -> Any:
    """A field's type, without its marks."""
    return hint.__origin__ if hasattr(hint, "__metadata__") else hint


def _rebuilt(
    bundle: Any, visit: Callable[[str, Any, Mark], Any], path: str = "", marks: Mark = _UNMARKED
) -> Any:
    changes = {}
    for name, hint in type(bundle).__annotations__.items():
        value, own = getattr(bundle, name), marks | _marks(hint)
        if isinstance(value, np.ndarray | Ragged):
            changes[name] = visit(path + name, value, own)
        elif isinstance(value, tuple):
            changes[name] = _rebuilt(value, visit, f"{path}{name}.", own)
    return bundle._replace(**changes)


def leaves(bundle: tuple[Any, ...]) -> list[tuple[str, Any, Mark]]:
    found: list[tuple[str, Any, Mark]] = []
    _rebuilt(bundle, lambda *leaf: found.append(leaf))
    return found


def lengthened(array: Array, rows: int) -> Array:
    if rows <= len(array):
        return array
    longer = np.zeros((rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def grow(bundle: BundleT, sizes: Sizes) -> BundleT:
    """Give every per-user and per-item field at least that many rows."""

    def visit(_: str, value: Any, marks: Mark) -> Any:
        rows = sizes.get(marks & AXES, 0)
        if isinstance(value, Ragged):
            return value._replace(spans=lengthened(value.spans, rows))
        return lengthened(value, rows)

    grown: BundleT = _rebuilt(bundle, visit)
    return grown


def make_room(bundle: BundleT) -> BundleT:
    """Let any list in the bundle take one more entry."""
    roomy: BundleT = _rebuilt(
        bundle, lambda _, value, __: ragged.with_room(value) if isinstance(value, Ragged) else value
    )
    return roomy


def clear(bundle: tuple[Any, ...], axis: Mark, rows: Array) -> None:
    for field in _fields_by(type(bundle), axis):
        array = field(bundle)
        array[rows] = np.zeros((), array.dtype)


@cache
def _fields_by(kind: type, axis: Mark, path: str = "", marks: Mark = _UNMARKED) -> list[Any]:
    """A getter for each array that has a row for every user, or for every item."""
    fields = []
    for name, hint in kind.__annotations__.items():
        inner, own = _held(hint), marks | _marks(hint)
        if inner is not Ragged and hasattr(inner, "_fields"):
            fields += _fields_by(inner, axis, f"{path}{name}.", own)
        elif axis in own:
            fields.append(attrgetter(path + name + ".spans" * (inner is Ragged)))
    return fields


def _saved(bundle: tuple[Any, ...], sizes: Sizes) -> list[tuple[str, Any]]:
    """Views of what a checkpoint keeps, without spare rows."""
    saved = []
    for path, value, marks in leaves(bundle):
        rows = slice(sizes.get(marks & AXES))
        if isinstance(value, Ragged):
            details = value.details[:0] if Mark.HINTED in marks else value.details
            saved.append((path, value._replace(spans=value.spans[rows], details=details)))
        elif Mark.UNSAVED not in marks:
            saved.append((path, value[rows]))
    return saved


def dump(bundle: tuple[Any, ...], sizes: Sizes, room: SnapshotBuffer) -> dict[str, Array]:
    """Copy what a checkpoint keeps. Equal states give equal arrays."""

    def copy(path: str, value: Any) -> dict[str, Array]:
        if not isinstance(value, Ragged):
            return {path: room.copy(value)}
        names = (f"{path}.{part}" for part in _RAGGED_PARTS)
        return dict(zip(names, ragged.pack(value, room), strict=True))

    with ThreadPoolExecutor(THREADS) as pool:
        copies = [pool.submit(copy, *saved) for saved in _saved(bundle, sizes)]
    return {name: array for copied in copies for name, array in copied.result().items()}


def dump_bytes(bundle: tuple[Any, ...], sizes: Sizes) -> int:
    return sum(
        ragged.packed_bytes(value) if isinstance(value, Ragged) else value.nbytes
        for _, value in _saved(bundle, sizes)
    )


def restore(bundle: BundleT, saved: Mapping[str, Array]) -> BundleT:
    def visit(path: str, value: Any, marks: Mark) -> Any:
        if Mark.UNSAVED in marks:
            return value
        if not isinstance(value, Ragged):
            return saved[path]
        sizes, keys, details = (saved[f"{path}.{part}"] for part in _RAGGED_PARTS)
        return ragged.unpack(sizes, keys, lengthened(details, len(keys)))

    restored: BundleT = _rebuilt(bundle, visit)
    return restored


def nbytes(bundle: tuple[Any, ...], sizes: Sizes) -> int:
    """The memory in use. Spare capacity takes none until it is written to."""
    return sum(
        value.spans.nbytes + (value.keys.itemsize + value.details.itemsize) * int(value.used[0])
        if isinstance(value, Ragged)
        else value.nbytes
        for _, value in _saved(bundle, sizes)
    )
