"""Admitted events, as compiled code takes them."""

from typing import NamedTuple

from antrail.state.arrays.jit import Array, step


class EventRows(NamedTuple):
    """Users and items are row numbers. An ITEM row's value is the index of its listing."""

    times: Array
    timed: Array
    clocks: Array
    kinds: Array
    users: Array
    items: Array
    values: Array
    weights: Array
    # Zeros, in which models note what they have yet to do: see `Model.note_fields`.
    notes: Array
    # False for ratings that are judged again, on another scale.
    are_new: bool


@step
def coming(rows: EventRows, row: int, ahead: int) -> tuple[int, int, int]:
    """The kind, user and item of a later row. In a large state, each thing that it will touch is
    a cache miss unless it is prefetched."""
    row = min(row + ahead, len(rows.kinds) - 1)
    return rows.kinds[row], rows.users[row], rows.items[row]
