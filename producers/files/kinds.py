"""What each row is: a like, an impression, a rating and so on."""

import shlex

import numpy as np
import pyarrow as pa

from antrail.eventlog.batch import Kind
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.event_types import EventTypes
from antrail.producers.files import cells
from antrail.producers.files.cells import mask
from antrail.producers.files.columns import Columns, Layout
from antrail.producers.files.roles import plain
from antrail.producers.files.rows import Rows
from antrail.producers.files.skips import Faults
from antrail.state.compiled import Array

MAX_NAMED_TYPES = 20

_UNTYPED, _UNKNOWN, _IGNORED, _BLANK = range(252, 256)
_LOOKS = ("view", "pageview", "viewitem", "click")


class Kinds:
    """Reads a row's kind from its type, its rating and its click flag."""

    def __init__(self, types: EventTypes, columns: Columns) -> None:
        self._types = types
        self._columns = columns

    def read(self, rows: Rows, layout: Layout, faults: Faults) -> tuple[Array, pa.Array | None]:
        """The kinds, and their types' weights if any is not 1."""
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


def _is_native(rows: Rows) -> bool:
    return rows.is_json and "user" in rows.names
