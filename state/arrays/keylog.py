"""A log of 64-bit keys, each with a stamp, that finds a key's newest stamp."""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import lengthened
from antrail.state.arrays.jit import Array, int64, kernel, step

NEVER = np.iinfo(np.int64).min
ENTRY = np.dtype([("key", np.uint64), ("stamp", np.int64)])


class KeyLog(NamedTuple):
    """`cells` is an open-addressing table of positions plus one, never more than half full."""

    entries: Array
    size: Array
    cells: Array


def new_keylog(entries: Array) -> KeyLog:
    """A log with no table yet: call `reserve` before using it."""
    return KeyLog(entries, np.array([len(entries)]), np.zeros(0, np.uint32))


def since(log: KeyLog, oldest: int) -> Array:
    """The entries that have not expired. An entry never changes, so it needs no copy."""
    entries = log.entries[: log.size[0]]
    kept = entries["stamp"] >= oldest
    return entries if kept.all() else entries[kept]


def reserve(log: KeyLog, extra: int, oldest: int) -> KeyLog:
    """Make room for `extra` keys, dropping expired ones if the log has to move."""
    if len(log.cells) and log.size[0] + extra <= len(log.entries):
        return log
    entries = since(log, oldest)
    capacity = 1 << (len(entries) * 5 // 4 + extra + 15).bit_length()
    size, cells = np.array([len(entries)]), np.zeros(2 * capacity, np.uint32)
    log = KeyLog(lengthened(entries, capacity), size, cells)
    _fill_cells(log)
    return log


@step
def _cell(log: KeyLog, key: int) -> int:
    mask = len(log.cells) - 1
    cell = int64(key) & mask
    while log.cells[cell] and log.entries[log.cells[cell] - 1].key != key:
        cell = (cell + 1) & mask
    return cell


@step
def stamp_of(log: KeyLog, key: int) -> int:
    position = log.cells[_cell(log, key)]
    return int(log.entries[position - 1].stamp) if position else NEVER


@step
def put(log: KeyLog, key: int, stamp: int) -> None:
    position = log.size[0]
    log.entries[position].key, log.entries[position].stamp = key, stamp
    log.cells[_cell(log, key)] = position + 1
    log.size[0] += 1


@kernel
def _fill_cells(log: KeyLog) -> None:
    """cells[cell of entries[p].key] = p + 1, where a later entry replaces an earlier one"""
    for position in range(log.size[0]):
        log.cells[_cell(log, log.entries[position].key)] = position + 1
