"""Many growing lists in one block of memory. An entry is a key with a record of details."""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, inline, int64, kernel, prefetch, step, uint64
from antrail.state.arrays.simd import WIDTH, first_true, load
from antrail.state.arrays.snapshot_buffer import SnapshotBuffer

SPAN = np.dtype([("start", np.int64), ("size", np.int32), ("capacity", np.int32)])
NO_DETAILS = np.dtype(np.uint8)
ABSENT = -1
# Enough to hide the wait for memory, as measured on LCF's tallies.
_ROWS_AHEAD, _PREFETCHED_KEYS = 3, 8 * WIDTH
# Keeps a small block from being rebuilt every few entries.
_SPARE_ENTRIES = 4096


class Ragged(NamedTuple):
    """A full list moves to the free end of `keys`; `with_room` reclaims what it left behind."""

    spans: Array
    keys: Array
    details: Array
    used: Array


def new_ragged(details: np.dtype[Any]) -> Ragged:
    return unpack(np.zeros(0, np.int32), np.zeros(0, np.uint32), np.zeros(0, details))


@inline
def keys_of(lists: Ragged, row: int) -> Array:
    span = lists.spans[row]
    return lists.keys[span.start : span.start + span.size]


@inline
def details_of(lists: Ragged, row: int) -> Array:
    span = lists.spans[row]
    return lists.details[span.start : span.start + span.size]


@step
def prefetch_end(lists: Ragged, row: int) -> None:
    span = lists.spans[row]
    prefetch(lists.keys, span.start)
    prefetch(lists.keys, span.start + span.size)
    prefetch(lists.details, span.start + span.size)


@step
def prefetch_ahead(lists: Ragged, rows: Array, index: int) -> None:
    """For a loop that is about to read the keys of `rows[index]`, and then of the rows after it."""
    prefetch(lists.spans, rows[min(index + 2 * _ROWS_AHEAD, len(rows) - 1)])
    span = lists.spans[rows[min(index + _ROWS_AHEAD, len(rows) - 1)]]
    for offset in range(0, min(span.size, _PREFETCHED_KEYS), WIDTH):
        prefetch(lists.keys, span.start + offset)


@step
def index_of(keys: Array, key: int) -> int:
    for start in range(0, len(keys), WIDTH):
        place = first_true(load(keys, start, WIDTH) == key)
        if place < WIDTH:
            return int64(start + place if start + place < len(keys) else ABSENT)
    return ABSENT


@step
def find(lists: Ragged, row: int, key: int) -> int:
    """The position of a row's entry in `lists.keys` and `lists.details`, or ABSENT."""
    index = index_of(keys_of(lists, row), key)
    return ABSENT if index == ABSENT else int64(lists.spans[row].start + index)


@step
def _next_capacity(size: int) -> int:
    return size + size // 2 + 2


@step
def can_append(lists: Ragged, row: int) -> bool:
    span = lists.spans[row]
    free = len(lists.keys) - lists.used[0]
    return bool(span.size < span.capacity or _next_capacity(span.size) <= free)


@step
def append(lists: Ragged, row: int, key: int) -> int:
    """Add an entry whose details the caller fills in. Needs `can_append`."""
    span = lists.spans[row]
    if span.size == span.capacity:
        _copy(lists, span.start, lists, lists.used[0], span.size)
        span.start, span.capacity = lists.used[0], _next_capacity(span.size)
        lists.used[0] += span.capacity
    position = span.start + span.size
    lists.keys[position] = key
    span.size += 1
    return int(position)


@step
def resize(lists: Ragged, row: int, size: int) -> None:
    """Give a row so many entries, for the caller to fill in. Needs that much free room."""
    span = lists.spans[row]
    if size > span.capacity:
        span.start, span.capacity = lists.used[0], size
        lists.used[0] += size
    span.size = size


@step
def remove(lists: Ragged, row: int, position: int) -> None:
    """Entries before `position` keep their places in their row, but maybe not their positions."""
    span = lists.spans[row]
    span.size -= 1
    if position - span.start < span.size // 2:
        for there in range(position, span.start, -1):
            lists.keys[there], lists.details[there] = (
                lists.keys[there - 1],
                lists.details[there - 1],
            )
        span.start += 1
        span.capacity -= 1
    else:
        _copy(lists, position + 1, lists, position, span.start + span.size - position)


@step
def move_to_end(lists: Ragged, row: int, position: int) -> int:
    """Make an entry its row's newest. Needs `can_append`."""
    index = position - lists.spans[row].start
    last = append(lists, row, int64(lists.keys[position]))
    position = lists.spans[row].start + index
    lists.details[last] = lists.details[position]
    remove(lists, row, position)
    return int(lists.spans[row].start + lists.spans[row].size - 1)


@step
def _copy(source: Ragged, start: int, target: Ragged, to: int, count: int) -> None:
    for offset in range(count):
        here, there = uint64(start + offset), uint64(to + offset)
        target.keys[there] = source.keys[here]
        target.details[there] = source.details[here]


@kernel
def _copy_rows(spans: Array, source: Array, starts: Array, target: Array, entry: int) -> None:
    """target[starts[r] + k] = source[spans[r].start + k], in entries of `entry` bytes"""
    for row, span in enumerate(spans):
        old, new = source[span.start * entry :], target[starts[row] * entry :]
        for byte in range(span.size * entry):
            new[byte] = old[byte]


def _move(lists: Ragged, starts: Array, keys: Array, details: Array) -> None:
    for source, target in ((lists.keys, keys), (lists.details, details)):
        _copy_rows(
            lists.spans, source.view(np.uint8), starts, target.view(np.uint8), source.itemsize
        )


def _spans(sizes: Array, capacities: Array) -> Array:
    spans = np.zeros(len(sizes), SPAN)
    spans["start"] = np.cumsum(capacities) - capacities
    spans["size"], spans["capacity"] = sizes, capacities
    return spans


def with_room(lists: Ragged, extra: int = 0) -> Ragged:
    """The same lists, with room for any one of them to grow and for `extra` more entries."""
    sizes = lists.spans["size"]
    needed = _next_capacity(int(sizes.max(initial=0))) + extra
    if needed <= len(lists.keys) - lists.used[0]:
        return lists
    spans = _spans(sizes, sizes + sizes // 4)
    used = int(spans["capacity"].sum())
    length = used + needed + int(sizes.sum()) + _SPARE_ENTRIES
    keys, details = np.zeros(length, np.uint32), np.zeros(length, lists.details.dtype)
    _move(lists, spans["start"].copy(), keys, details)
    return Ragged(spans, keys, details, np.array([used]))


def with_free(lists: Ragged, entries: int) -> Ragged:
    """The same lists, with at least this much free room."""
    return lists if entries <= len(lists.keys) - lists.used[0] else with_room(lists, entries)


def room_for_appends(appends: int, rows: int, longest: int) -> int:
    """The most that these can take, spread over so many rows that are never over `longest`.

    A row may move at once. After that, each move is paid for by a third as many appends.
    """
    return rows * _next_capacity(longest) + 3 * appends


def assign(lists: Ragged, rows: Array, sizes: Array, keys: Array) -> Ragged:
    """Replace whole rows, given their sizes and their keys end to end."""
    lists = with_free(lists, len(keys))
    spans = _spans(sizes, sizes)
    spans["start"] += lists.used[0]
    lists.spans[rows] = spans
    lists.keys[lists.used[0] :][: len(keys)] = keys
    lists.used[0] += len(keys)
    return lists


def pack(lists: Ragged, buffer: SnapshotBuffer) -> tuple[Array, Array, Array]:
    """Copies of the sizes, the keys and the details, with no gaps."""
    sizes = buffer.copy(lists.spans["size"])
    entries = int(sizes.sum())
    keys = buffer.take((entries,), lists.keys.dtype)
    details = buffer.take((entries,), lists.details.dtype)
    _move(lists, np.cumsum(sizes) - sizes, keys, details)
    return sizes, keys, details


def packed_bytes(lists: Ragged) -> int:
    sizes = lists.spans["size"]
    entries = int(sizes.sum())
    return sizes.nbytes + lists.keys[:entries].nbytes + lists.details[:entries].nbytes


def unpack(sizes: Array, keys: Array, details: Array) -> Ragged:
    return Ragged(_spans(sizes, sizes), keys, details, np.array([len(keys)]))


def read(lists: Ragged, row: int) -> tuple[Array, Array]:
    """A row's keys and details, for Python callers."""
    start, size, _ = lists.spans[row].item()
    return lists.keys[start : start + size], lists.details[start : start + size]


def positions(lists: Ragged, rows: Array) -> Array:
    """The positions of all entries of these rows, row after row."""
    sizes = lists.spans["size"][rows]
    shifts = lists.spans["start"][rows] - (np.cumsum(sizes) - sizes)
    found: Array = np.repeat(shifts, sizes) + np.arange(sizes.sum())
    return found
