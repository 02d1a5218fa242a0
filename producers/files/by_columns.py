"""Reads a block whose rows each hold one plain event."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.batch import Array, Kind, event_batch
from antrail.eventlog.fields import cells
from antrail.eventlog.fields.columns import Layout
from antrail.eventlog.fields.event_fields import null_is_blank
from antrail.eventlog.fields.faults import FaultError, plain_fault
from antrail.eventlog.fields.interactions import read_interactions
from antrail.eventlog.fields.meanings import Meanings
from antrail.eventlog.fields.split_times import (
    CLOCK_ROLES,
    DAY_ROLES,
    clock_text,
    day_text,
    is_split,
)
from antrail.producers.files.found import Found
from antrail.producers.files.rows import Rows, holds_objects
from antrail.producers.files.skips import faults_by_code
from antrail.producers.files.stand_ins import check_stand_ins

_REPEATED_HEADER = plain_fault("a repeated header")


def read_columns(rows: Rows, layout: Layout, meanings: Meanings) -> Found | None:
    """None if it has lists, objects or catalogue entries, or a role is not all in one column."""
    if "items" in layout.roles or "user" not in layout.roles:
        return None
    if not all(_twins_add_nothing(rows, layout, role, meanings) for role in layout.twins):
        return None
    columns = {role: rows.column(name) for role, name in layout.roles.items()}
    if any(holds_objects(column.type) for column in columns.values()):
        return None
    blanks = [role for role in columns if null_is_blank(layout, role)]
    found = read_interactions(columns, meanings, layout.roles.get("clicked", ""), blanks)
    if (found.columns["kind"] == Kind.ITEM).any():
        return None
    faults = [(_REPEATED_HEADER, _repeated_headers(rows, layout)), *found.faults]
    faults += faults_by_code(found.outcomes, found.codes)
    notes = []
    if "anonymous" in columns:
        notes = check_stand_ins(columns["user"], columns["anonymous"], layout)
    times = _joined_times(columns) if is_split(layout) else columns.get("time")
    return Found(event_batch(**found.columns), None, found.columns["kind"], times, faults, notes)


def _twins_add_nothing(rows: Rows, layout: Layout, role: str, meanings: Meanings) -> bool:
    first, *others = (rows.column(name) for name in (layout.roles[role], *layout.twins[role]))
    if role != "type":
        return all(map(first.equals, others))
    combinations, _ = cells.combinations(*map(cells.trimmed, (first, *others)))
    try:
        return all(meanings.type_among(names, layout) == names[0] for names in combinations)
    except FaultError:
        return False


def _repeated_headers(rows: Rows, layout: Layout) -> Array:
    """As in files that were joined end to end."""
    repeated = np.ones(len(rows), bool)
    for name in layout.roles.values():
        column = rows.column(name)
        if not pa.types.is_string(column.type) or not repeated.any():
            return np.zeros(len(rows), bool)
        repeated &= cells.mask(pc.equal(column, name))
    return repeated


def _joined_times(columns: Mapping[str, pa.Array]) -> pa.Array:
    days, clocks = (
        _spelled(columns, DAY_ROLES, day_text),
        _spelled(columns, CLOCK_ROLES, clock_text),
    )
    return pc.binary_join_element_wise(days, clocks, " ")


def _spelled(
    columns: Mapping[str, pa.Array],
    roles: Sequence[str],
    spell: Callable[[Mapping[str, object]], str | None],
) -> pa.Array | str | None:
    present = [role for role in roles if role in columns]
    if not present:
        return spell({})
    combinations, codes = cells.combinations(*(cells.trimmed(columns[role]) for role in present))
    spellings = [spell(dict(zip(present, values, strict=True))) for values in combinations]
    return pa.array(spellings, pa.string()).take(codes)
