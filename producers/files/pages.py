"""Rows that hold lists: the items of one event, or a page's shown and clicked items."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.producers.files import cells
from antrail.state.compiled import Array

_FLAGS = pa.array(["0", "1", "false", "true", "False", "True"])


class Entries(NamedTuple):
    """Items, and the row that each is from."""

    items: pa.Array
    rows: Array

    def where(self, keep: Array) -> "Entries":
        return Entries(self.items.filter(keep), self.rows[keep])


class Pages:
    """Splits one table's lists, all at the separator that it first uses."""

    def __init__(self, separators: str) -> None:
        self._separators = separators
        self._separator: str | None = None

    def split(self, listed: pa.Array, clicked: pa.Array | None) -> tuple[Entries, Entries | None]:
        """Clicks are ids, a list of flags in step with the shown ids, or MIND's `id-1`."""
        self._separator = self._separator or cells.list_separator(listed, self._separators)
        shown = self._entries(listed, self._separator)
        clicks = None
        if clicked is not None:
            separator = cells.list_separator(clicked, "|,;") or self._separator
            clicks = self._entries(clicked, separator)
            if np.array_equal(clicks.rows, shown.rows) and _all(pc.is_in(clicks.items, _FLAGS)):
                clicks = shown.where(cells.flags(clicks.items) == 1)
        elif self._separator == " " and _all(pc.match_substring_regex(shown.items, ".-[01]$")):
            marked = cells.mask(pc.ends_with(shown.items, "1"))
            shown = Entries(pc.utf8_slice_codeunits(shown.items, 0, -2), shown.rows)
            clicks = shown.where(marked)
        return shown, clicks

    def _entries(self, column: pa.Array, separator: str | None) -> Entries:
        entries, rows = cells.lists(column, separator)
        items = cells.ids(entries)
        return Entries(items, rows).where(cells.mask(items.is_valid()))


def _all(condition: pa.Array) -> bool:
    return bool(0 < condition.true_count == len(condition))
