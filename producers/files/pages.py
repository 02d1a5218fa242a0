"""Rows that hold lists: the items of one event, or a page's shown and clicked items."""

import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.errors import AntrailError
from antrail.producers.files import cells
from antrail.producers.files.clicks import Clicks, Entries
from antrail.producers.files.skips import Faults


class Pages:
    """Splits one table's lists, all at the separator that it first uses."""

    def __init__(self) -> None:
        self._separator: str | None = None
        self._clicks = Clicks()

    def split(
        self, listed: pa.Array, clicked: pa.Array | None, own: pa.Array, faults: Faults
    ) -> tuple[Entries, Entries | None]:
        """Clicks are ids, flags in step with the shown ids, or MIND's `id-1`.

        `own` holds the items that the rows name outside their lists.
        """
        self._separator = self._separator or _separator(listed, clicked, own)
        shown, clicks = _entries(listed, self._separator), None
        if clicked is not None:
            entries = _entries(clicked, _click_separator(clicked) or self._separator)
            clicks = self._clicks.read(shown, entries, len(listed), faults)
            clicks = clicks.where(clicks.filled)
        shown = shown.where(shown.filled)
        if clicked is None and self._separator == " ":
            is_marked = cells.mask(pc.match_substring_regex(shown.items, ".-[01]$"))
            if is_marked.sum() > 0.9 * len(is_marked):
                faults["a shown item lacks its -0 or -1"] = (
                    shown.counts(len(listed), ~is_marked) > 0
                )
                is_clicked = cells.mask(pc.ends_with(shown.items, "1"))
                shown = Entries(pc.utf8_slice_codeunits(shown.items, 0, -2), shown.rows)
                clicks = shown.where(is_clicked)
        return shown, clicks


def _entries(column: pa.Array, separator: str | None) -> Entries:
    entries, rows = cells.lists(column, separator)
    return Entries(cells.ids(entries), rows)


def _click_separator(clicked: pa.Array) -> str | None:
    if not pa.types.is_string(clicked.type):
        return None
    spaced_flags = pc.match_substring_regex(clicked, "^[01]( [01])+$").true_count
    return cells.list_separator(clicked, "|,;") or (" " if spaced_flags else None)


def _separator(listed: pa.Array, clicked: pa.Array | None, own: pa.Array) -> str | None:
    """A space may also be within one id, so it takes some evidence."""
    if not pa.types.is_string(listed.type):
        return None
    if separator := cells.list_separator(listed, "|,;"):
        return separator
    text = cells.texts(listed).drop_null()
    spaced = text.filter(pc.match_substring_regex(text, r"^[^\[{].* "))
    if not len(spaced) or pc.match_substring(own, " ").true_count:
        return None
    named = own if clicked is None else cells.trimmed(clicked)
    words = pc.utf8_split_whitespace(spaced).flatten()
    known = pc.is_in(words, pa.concat_arrays([text, named])).true_count
    if 2 * known > len(words) or not pc.match_substring_regex(words, "[0-9]").false_count:
        return " "
    if 2 * len(spaced) > len(text) and not pc.is_in(spaced, named).true_count:
        return " "
    raise AntrailError(
        f"{spaced[0].as_py()[:60]!r} could be one item or several. Separate the items of a list"
        " with |, and end a list of one with it."
    )
