"""Makes events of rows. Files and data frames both come through here."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.batch import Kind, event_batch
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.event_types import EventTypes
from antrail.producers.files import cells
from antrail.producers.files.catalogue import catalogue_fields, overlong
from antrail.producers.files.cells import mask
from antrail.producers.files.clicks import Entries
from antrail.producers.files.columns import Columns, Layout
from antrail.producers.files.event_layout import event_layout
from antrail.producers.files.event_times import EventTimes
from antrail.producers.files.kinds import Kinds
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.pages import Pages
from antrail.producers.files.records import EVENT_FIELDS
from antrail.producers.files.roles import CATALOGUE_ROLES, SHOWN, plain
from antrail.producers.files.rows import Rows
from antrail.producers.files.skips import Faults, Skips
from antrail.producers.files.time_column import TimeColumn
from antrail.state.compiled import Array


class EventConverter:
    """Converts the blocks of one table. `origins` has the row of each event of the last block."""

    def __init__(
        self, source: str, columns: Columns, skips: Skips, times: TimeColumn, options: ReadOptions
    ) -> None:
        self._source = source
        self._columns = columns
        self._skips = skips
        self._types = EventTypes(options.events)
        self._kinds = Kinds(self._types, columns)
        self._times = EventTimes(times, self._types, options)
        self._pages = Pages()
        self.origins: Array = np.arange(0)

    @property
    def notes(self) -> list[str]:
        return self._times.notes

    def layout(self, rows: Rows) -> Layout:
        return event_layout(rows, self._columns, self._types)

    def convert(self, rows: Rows, layout: Layout) -> pa.RecordBatch:
        columns = {role: rows.column(index) for role, index in layout.items()}
        faults: Faults = {}
        _require_single_ids(rows, layout)
        users = cells.ids(columns["user"])
        items = (
            cells.ids(columns["item"]) if "item" in columns else pa.nulls(len(rows), pa.string())
        )
        faults["a repeated header"] = _repeated_headers(rows, layout)
        type_faults: Faults = {}
        kinds, weights = self._kinds.read(rows, layout, type_faults)
        faults["no user"] = mask(users.is_null()) & (kinds != Kind.ITEM)
        has_item = mask(items.is_valid()) | (kinds == Kind.FORGET)
        faults["no item"] = ~has_item
        faults |= overlong(users, items) | type_faults
        fields = {"kind": kinds, "user": users, "item": items, "weight": weights}
        fields["time"] = self._times.read(columns, kinds, faults)
        fields["value"] = _ratings(columns, kinds, faults)
        if "quantity" in columns:
            faults |= _quantity_faults(columns["quantity"], kinds)
        # Elsewhere a column called `id` tends to be a row number, which other files repeat.
        if rows.is_json and "id" in rows.names and EVENT_FIELDS.issuperset(rows.names):
            fields["id"] = cells.texts(rows.column(rows.names.index("id")))
            faults |= overlong(users, items, fields["id"])
        events = _with_other_kinds(fields, rows, faults)
        if "items" in layout:
            return self._expand(events, rows, layout, faults)
        sound = self._skips.sift(self._source, rows, faults)
        self.origins = np.flatnonzero(sound)
        return events if sound.all() else events.filter(sound)

    def _expand(
        self, events: pa.RecordBatch, rows: Rows, layout: Layout, faults: Faults
    ) -> pa.RecordBatch:
        """One event for each listed item, then the row's own events."""
        by_list = "clicked" in layout and "item" not in layout
        clicked = rows.column(layout["clicked"]) if by_list else None
        listed, clicks = self._pages.split(
            rows.column(layout["items"]), clicked, events["item"], faults
        )
        own = Entries(events["item"], np.arange(len(rows))).where(~faults["no item"])
        is_page = clicks is not None or plain(rows.names[layout["items"]]) in SHOWN.split()
        shown = is_page | ~faults["no item"][listed.rows]
        parts = [listed, own] if clicks is None else [listed, clicks, own]
        items = pa.concat_arrays([part.items for part in parts])
        origins = np.concatenate([part.rows for part in parts])
        kinds = events["kind"].to_numpy()[origins]
        if clicks is not None:
            kinds[kinds == Kind.IMPRESSION] = Kind.LIKE
        kinds[np.flatnonzero(shown)] = Kind.IMPRESSION

        faults["no item"] = np.bincount(origins, minlength=len(rows)) == 0
        for reason, fault in overlong(items).items():
            faults[reason][origins[fault]] = True
        sound = self._skips.sift(self._source, rows, faults)
        order = np.argsort(origins, kind="stable")
        order = order[sound[origins[order]]]
        self.origins = origins[order]
        expanded = events.take(self.origins)
        fields = dict(zip(expanded.schema.names, expanded.columns, strict=True))
        fields |= {"item": items.take(order), "kind": kinds[order]}
        if expanded["id"].null_count < len(expanded):
            fields["id"] = _numbered(expanded["id"], self.origins)
        return event_batch(**fields)


def _require_single_ids(rows: Rows, layout: Layout) -> None:
    """An object with one field, such as MongoDB's `{"$oid": ...}`, will do for an id."""
    for role in ("user", "item"):
        kind = rows.column(layout[role]).type if role in layout else pa.null()
        if pa.types.is_nested(kind) and (hasattr(kind, "value_type") or kind.num_fields > 1):
            raise AntrailError(
                f"{rows.names[layout[role]]!r} holds lists or objects. Give each row one {role} id."
            )


def _repeated_headers(rows: Rows, layout: Layout) -> Array:
    """As in files that were joined end to end."""
    repeated = np.ones(len(rows), bool)
    for index in layout.values():
        column = rows.column(index)
        if not pa.types.is_string(column.type) or not repeated.any():
            return np.zeros(len(rows), bool)
        repeated &= mask(pc.equal(column, rows.names[index]))
    return repeated


def _numbered(ids: pa.Array, origins: Array) -> pa.Array:
    """A retry id for each item of an event, as the JSON decoder makes them."""
    nth = np.arange(len(origins)) - np.searchsorted(origins, origins)
    numbered = pc.binary_join_element_wise(ids, pa.array(nth).cast(pa.string()), "\x1f")
    return pc.if_else(nth == 0, ids, numbered)


def _ratings(columns: dict[str, pa.Array], kinds: Array, faults: Faults) -> pa.Array | None:
    is_rating = kinds == Kind.RATING
    if not is_rating.any():
        return None
    values = cells.numbers(columns["value"]) if "value" in columns else np.full(len(kinds), np.nan)
    faults["a rating that is not a number"] = is_rating & np.isnan(values)
    return pa.array(values, mask=~is_rating)


def _quantity_faults(column: pa.Array, kinds: Array) -> Faults:
    signs, is_like = cells.signs(column), kinds == Kind.LIKE
    unreadable = np.isnan(signs)
    if unreadable.any():
        unreadable &= mask(cells.texts(column).is_valid())
    return {
        "a negative quantity": is_like & (signs < 0),
        "a quantity of zero": is_like & (signs == 0),
        "a quantity that is not a number": is_like & unreadable,
    }


def _with_other_kinds(fields: dict[str, Any], rows: Rows, faults: Faults) -> pa.RecordBatch:
    """Build the batch, with what is particular to catalogue entries and erasures."""
    is_item, is_forget = fields["kind"] == Kind.ITEM, fields["kind"] == Kind.FORGET
    if is_forget.any():
        fields["item"] = pc.if_else(is_forget, None, fields["item"])
    if is_item.any():
        fields["user"] = pc.if_else(is_item, None, fields["user"])
        named = {name: i for i, name in enumerate(rows.names) if name in CATALOGUE_ROLES.names}
        entries, flaws = catalogue_fields({name: rows.column(i) for name, i in named.items()})
        faults |= {reason: flawed & is_item for reason, flawed in flaws.items()}
        fields |= {name: pc.if_else(is_item, field, None) for name, field in entries.items()}
    return event_batch(**{name: field for name, field in fields.items() if field is not None})
