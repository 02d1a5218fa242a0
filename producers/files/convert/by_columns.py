"""Reads a block of rows a column at a time."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.fields.catalogue import (
    Entry,
    catalogue_layout,
    forgiven_roles,
    is_plain_entry,
)
from antrail.eventlog.fields.columns import Layout
from antrail.eventlog.fields.content import ContentReader, fits
from antrail.eventlog.fields.event_fields import null_is_blank
from antrail.eventlog.fields.interactions import (
    UNDECIDED,
    EntryColumns,
    Interactions,
    read_interactions,
    read_pages,
)
from antrail.eventlog.fields.meanings import Meanings
from antrail.eventlog.fields.split_times import (
    CLOCK_ROLES,
    DAY_ROLES,
    clock_text,
    day_text,
    is_split,
)
from antrail.eventlog.formats.batch import Array, event_batch
from antrail.eventlog.values import cells
from antrail.eventlog.values.faults import FaultError, plain_fault
from antrail.eventlog.values.pages import PageStyle
from antrail.producers.files.convert.found import Found
from antrail.producers.files.convert.skips import faults_by_code
from antrail.producers.files.convert.stand_ins import check_stand_ins
from antrail.producers.files.convert.usage import Usage
from antrail.producers.files.tables.rows import Rows, holds_objects

_REPEATED_HEADER = plain_fault("a repeated header")


class _NotPlainError(Exception):
    pass


def read_columns(
    rows: Rows,
    layout: Layout,
    meanings: Meanings,
    style: PageStyle,
    content: ContentReader,
    usage: Usage,
) -> Found | None:
    """None if it has objects, or a role is not all in one column."""
    if not all(_twins_add_nothing(rows, layout, role, meanings) for role in layout.twins):
        return None
    columns = {role: rows.column(name) for role, name in layout.roles.items()}
    lists = columns.keys() & {"items", "clicked"} if "items" in columns else set()
    for role, column in columns.items():
        is_plain = cells.is_simple(column.type) if role in lists else not holds_objects(column.type)
        if not is_plain:
            return None
    if "user" not in columns:
        columns["user"] = pa.nulls(len(rows), pa.string())
    found: Interactions | None
    if lists:
        found = read_pages(columns, layout, meanings, style)
    elif (found := _read_single_items(rows, columns, layout, meanings, content, usage)) is None:
        return None
    faults = found.faults + faults_by_code(found.outcomes, found.codes)
    kinds = found.columns["kind"]
    if found.odd is not None:
        faults = [(fault, faulty & ~found.odd) for fault, faulty in faults]
        kinds = np.full(len(rows), UNDECIDED, np.uint8)
        kinds[found.origins] = found.columns["kind"]
    faults.insert(0, (_REPEATED_HEADER, _repeated_headers(rows, layout)))
    notes = []
    if "anonymous" in columns:
        notes = check_stand_ins(columns["user"], columns["anonymous"], layout)
    times = _joined_times(columns) if is_split(layout) else columns.get("time")
    return Found(
        event_batch(**found.columns), found.origins, kinds, times, faults, notes, found.odd
    )


def _read_single_items(
    rows: Rows,
    columns: Mapping[str, pa.Array],
    layout: Layout,
    meanings: Meanings,
    content: ContentReader,
    usage: Usage,
) -> Interactions | None:
    """None if it has catalogue entries whose fields are not plain columns."""

    def entries() -> EntryColumns:
        catalogue = catalogue_layout(layout)
        usage.use(catalogue.used)
        fields = {r: rows.column(n) for r, n in catalogue.roles.items() if r in Entry._fields}
        all_fit = all(fits(role, column.type) for role, column in fields.items())
        if not (all_fit and is_plain_entry(layout, catalogue)):
            raise _NotPlainError
        return EntryColumns(fields, content, forgiven_roles(catalogue))

    blanks = [role for role in columns if null_is_blank(layout, role)]
    with suppress(_NotPlainError):
        flag_name = layout.roles.get("clicked", "")
        return read_interactions(columns, meanings, entries, flag_name, blanks)
    return None


def _twins_add_nothing(rows: Rows, layout: Layout, role: str, meanings: Meanings) -> bool:
    first, *others = (rows.column(name) for name in (layout.roles[role], *layout.twins[role]))
    if role != "type":
        return role != "items" and all(map(first.equals, others))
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
