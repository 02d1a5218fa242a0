"""Makes events of rows. Files and data frames both come through here."""

import shlex
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.batch import Kind, event_batch
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.event_types import EventTypes
from antrail.eventlog.events import EventRules
from antrail.producers.files import cells
from antrail.producers.files.catalogue import catalogue_fields, overlong
from antrail.producers.files.cells import mask
from antrail.producers.files.clicks import Entries
from antrail.producers.files.columns import Columns, Layout
from antrail.producers.files.event_layout import event_layout
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.pages import Pages
from antrail.producers.files.records import EVENT_FIELDS
from antrail.producers.files.roles import CATALOGUE_ROLES, SHOWN, plain
from antrail.producers.files.rows import Rows
from antrail.producers.files.skips import Faults, Skips
from antrail.producers.files.spelled_times import UNREADABLE
from antrail.producers.files.time_column import MISSING, TimeColumn
from antrail.state.compiled import Array

MAX_NAMED_TYPES = 20

_UNTYPED, _UNKNOWN, _IGNORED, _BLANK = range(252, 256)
_LOOKS = ("view", "pageview", "viewitem", "click")


class EventConverter:
    """Converts the blocks of one table. `origins` has the row of each event of the last block."""

    def __init__(
        self, source: str, columns: Columns, skips: Skips, times: TimeColumn, options: ReadOptions
    ) -> None:
        self._source = source
        self._columns = columns
        self._skips = skips
        self._times = times
        self._options = options
        self._types = EventTypes(options.events)
        self._pages = Pages()
        self._newest = MISSING
        self.origins: Array = np.arange(0)

    @property
    def notes(self) -> list[str]:
        return ["Times were read as a spreadsheet's day numbers"] * self._times.holds_serials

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
        kinds, weights = self._kinds(rows, layout, type_faults)
        faults["no user"] = mask(users.is_null()) & (kinds != Kind.ITEM)
        has_item = mask(items.is_valid()) | (kinds == Kind.FORGET)
        faults["no item"] = ~has_item
        faults |= overlong(users, items) | type_faults
        fields = {"kind": kinds, "user": users, "item": items, "weight": weights}
        fields["time"] = self._event_times(columns, kinds, faults)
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

    def _kinds(self, rows: Rows, layout: Layout, faults: Faults) -> tuple[Array, pa.Array | None]:
        kinds, weights = np.full(len(rows), _UNTYPED, np.uint8), None
        if "type" in layout:
            kinds, weights = self._typed_kinds(rows.column(layout["type"]), faults)
        untyped = kinds == _UNTYPED
        kinds[untyped] = Kind.LIKE
        # In the JSON event format, `value` alone does not make a rating.
        if "value" in layout and not (_is_native(rows) and rows.names[layout["value"]] == "value"):
            kinds[untyped] = Kind.RATING
        if "clicked" in layout and "item" in layout:
            self._apply_flags(rows, layout, kinds, untyped, faults)
        return kinds, weights

    def _apply_flags(
        self, rows: Rows, layout: Layout, kinds: Array, untyped: Array, faults: Faults
    ) -> None:
        """A flag decides between impression and like, unless the row says more than that."""
        clicked = cells.flags(rows.column(layout["clicked"]))
        unclicked_likes = (kinds == Kind.LIKE) & ~untyped & (clicked == 0)
        if unclicked_likes.any():
            self._refuse_contradictions(rows, layout, unclicked_likes)
        undecided = untyped | (kinds == Kind.IMPRESSION)
        if "value" in layout:
            is_rated = np.nan_to_num(cells.numbers(rows.column(layout["value"]))) != 0
            undecided &= ~(is_rated & (kinds == Kind.RATING))
        faults["clicked is not 0 or 1"] = np.isnan(clicked) & undecided & untyped
        if (unreadable := np.isnan(clicked) & undecided & ~untyped).any():
            written = mask(cells.texts(rows.column(layout["clicked"])).is_valid())
            faults["clicked is not 0 or 1"] |= unreadable & written
        kinds[undecided] = np.where(clicked[undecided] == 1, Kind.LIKE, Kind.IMPRESSION)

    def _refuse_contradictions(self, rows: Rows, layout: Layout, unclicked: Array) -> None:
        """A purchase needs no click. But a view without one, or a label of 0, may be no like."""
        flag = rows.names[layout["clicked"]]
        for name in cells.trimmed(rows.column(layout["type"])).filter(unclicked).unique().tolist():
            if plain(name) in _LOOKS or "click" not in plain(flag):
                raise AntrailError(
                    f"The type {name!r} is a like, but {flag!r} is 0. Add --types"
                    f" {shlex.quote(name + '=impression')} to go by the flag, or"
                    f" {self._columns.advice({'clicked': ''})} to go by the type."
                )

    def _typed_kinds(self, column: pa.Array, faults: Faults) -> tuple[Array, pa.Array | None]:
        encoded = cells.trimmed(column).dictionary_encode()
        names = encoded.dictionary.to_pylist()
        indices = encoded.indices.fill_null(len(names)).to_numpy()
        codes, weights = np.full(len(names) + 1, _UNTYPED, np.uint8), np.ones(len(names) + 1, "f")
        for index, name in enumerate(names):
            if known := self._types.resolve(name):
                codes[index] = _IGNORED if known.kind is None else known.kind
                weights[index] = known.weight
            else:
                codes[index] = _UNKNOWN if name else _BLANK
        kinds = codes[indices]
        for index in np.flatnonzero(codes == _UNKNOWN)[:MAX_NAMED_TYPES]:
            name = names[index][:60]
            remedy = f"add --types {shlex.quote(name + '=like')}, or =ignore"
            faults[f"unknown type {name!r} ({remedy})"] = indices == index
        if (codes == _UNKNOWN).sum() > MAX_NAMED_TYPES:
            faults["another unknown type"] = kinds == _UNKNOWN
        faults |= {"no type": kinds == _BLANK, "an ignored type": kinds == _IGNORED}
        weighted = (weights != 1).any()
        return kinds, pa.array(weights[indices], mask=weights[indices] == 1) if weighted else None

    def _event_times(self, columns: dict[str, pa.Array], kinds: Array, faults: Faults) -> Any:
        start, stop = self._options.start, self._options.stop
        if "time" not in columns:
            if (start, stop) != (None, None) and (kinds != Kind.ITEM).any():
                raise AntrailError("--from and --until need a time column, and there is none.")
            return None
        column = columns["time"]
        if "date" in columns:
            parts = cells.texts(columns["date"]), cells.texts(column)
            days = pc.replace_substring_regex(parts[0], r" 00:00:00[.0]*$", "")
            column = pc.binary_join_element_wise(days, parts[1], " ")
        times = self._times.read(column)
        faults["no time"] = (times == MISSING) & (kinds != Kind.ITEM) & (kinds != Kind.FORGET)
        faults["an unreadable time"] = times == UNREADABLE
        latest = EventRules(self._types, self._options.events).latest
        faults["a time in the future (see the setting events.max_ahead)"] = times > latest
        if start is not None:
            faults["before --from"] = (times >= 0) & (times < start)
        if stop is not None:
            faults["after --until"] = times >= stop
        usable = (
            (times >= (start or 0)) & (times <= latest) & ~faults.get("after --until", np.False_)
        )
        self._time_erasures(times, usable, (times == MISSING) & (kinds == Kind.FORGET))
        return pa.array(times, mask=times < 0)

    def _time_erasures(self, times: Array, usable: Array, erasures: Array) -> None:
        """One with no time takes the newest before it, so that it is sorted after those rows."""
        if erasures.any():
            earliest = self._newest
            if earliest < 0 and usable.any():
                earliest = times[usable].min() - 1  # It comes before all of them.
            newest = np.maximum.accumulate(np.where(usable, times, MISSING))
            times[erasures] = np.maximum(newest[erasures], earliest)
        self._newest = times.max(initial=self._newest, where=usable)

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


def _is_native(rows: Rows) -> bool:
    return rows.is_json and "user" in rows.names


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
