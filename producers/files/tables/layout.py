"""What a table's header and first values say about its columns."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.fields.columns import Columns, Layout
from antrail.eventlog.fields.content import fits
from antrail.eventlog.fields.doubts import Doubts, without_caption
from antrail.eventlog.fields.nesting import is_container
from antrail.eventlog.fields.split_times import SplitTime
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.event_types import EventTypes
from antrail.eventlog.values import cells
from antrail.eventlog.values.faults import FaultError
from antrail.producers.files.tables.guesses import are_marked_pages, guess_columns
from antrail.producers.files.tables.headers import (
    ask_for,
    list_columns,
    missing_roles,
    require_chosen,
)
from antrail.producers.files.tables.rows import Rows, holds_objects


def table_layout(rows: Rows, layout: Layout, types: EventTypes) -> Layout:
    """Settles a `layout` that the names alone gave. Raises NoTableError if columns are lacking, and
    AntrailError if one has two readings."""
    columns = layout.columns
    require_chosen(columns, layout.roles, list_columns(rows))
    if missing := lacking_roles(layout, _type_names(rows, layout), types):
        guess = None if any(rows.header) else guess_columns(rows, layout, types)
        raise ask_for(missing, list_columns(rows), columns, guess)
    if "item" in layout.roles and are_marked_pages(rows.sample(name := layout.roles["item"])):
        others = {role: column for role, column in columns.chosen.items() if role != "item"}
        advice = Columns(columns.roles, others).advice({"items": layout.label(name)})
        raise AntrailError(f"Column {layout.label(name)} holds pages of items. Give {advice}.")
    layout = without_caption(SplitTime(layout).layout(rows.sample), rows.sample)
    doubts = Doubts(layout, types)
    question = doubts.ask(doubts.about(rows.names), rows.sample, is_alone=len(rows) == 1)
    if question and any(map(types.may_interact, _type_names(rows, layout))):
        raise FaultError(question)
    return layout


def lacking_roles(layout: Layout, type_names: Iterable[str | None], types: EventTypes) -> list[str]:
    """Erasures need no item, and catalogue entries no user."""
    missing = missing_roles(layout)
    if len(missing) == 1:
        exempt = Kind.FORGET if missing == ["item"] else Kind.ITEM
        return [] if set(map(types.kind_of, type_names)) == {exempt} else missing
    return missing


def has_nested_fields(rows: Rows, layout: Layout) -> bool:
    """Whether a cell that matters holds an object."""
    containers = [name for name in rows.names if is_container(name, layout.columns)]
    if any(_holds_fields(rows.column(name)) for name in containers):
        return True
    roles = {name: role for role, name in layout.roles.items()}
    kinds = ((roles.get(name, ""), rows.column(name).type) for name in layout.used)
    return any(holds_objects(kind) and not fits(role, kind) for role, kind in kinds)


def _holds_fields(column: pa.Array) -> bool:
    """A list of plain values, such as an embedding named `data`, has none."""
    if pa.types.is_string(column.type):
        return bool(pc.match_substring_regex(column, r"^(\{|\[\s*[\[{])").true_count)
    return holds_objects(column.type.value_type if cells.is_list(column.type) else column.type)


def _type_names(rows: Rows, layout: Layout) -> Iterator[str | None]:
    """Empty rows have no type, and do not count."""
    names = []
    if "type" in layout.roles:
        names = cells.trimmed(rows.column(layout.roles["type"])).unique().to_pylist()
    yield from [name for name in names if name] or [None]
