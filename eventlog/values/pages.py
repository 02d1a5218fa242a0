"""Lists of items: those of one event, or a page's shown and clicked items."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.formats.batch import MAX_ID_BYTES, Array
from antrail.eventlog.formats.ids import text_bytes
from antrail.eventlog.values import cells
from antrail.eventlog.values.cells import Entries, mask
from antrail.eventlog.values.faults import FaultError, plain_fault, question
from antrail.eventlog.values.scalars import (
    FLAGS,
    NO_VALUES,
    Sign,
    as_text,
    entries,
    flag,
    is_bracketed,
    read_id,
    text,
)

# A list's ids. An empty slot is None.
Slots = list[str | None]

_SEPARATORS = "|,;"
# In a list, a single letter is likelier to be an id.
_FLAGS = frozenset(word for word in FLAGS if word.isdigit() or len(word) > 1)
_FLAGS_AMONG_IDS = _FLAGS | {"-1"}
_POSITION = re.compile("-?[0-9]{1,2}")
_SPACED_FLAGS = re.compile("[01]( [01])+")
_PLAIN_IDS = re.compile(r"[A-Za-z0-9_:/#-]*")
_MARKS = ("-0", "-1")
_MARKED_PAGE = re.compile(r"[^\s|,;]++(?<=-[01])( [^\s|,;]++(?<=-[01]))++")
# The pages that a file's style is told from.
_EVIDENCE = 2000
# If this many pages agree on what the clicks are, and none differs, no more are looked at.
_UNANIMOUS = 100


def _fault(reason: str) -> FaultError:
    return FaultError(plain_fault(reason))


class Page(NamedTuple):
    """The cells of one event. `own` is the item that it names outside its lists."""

    listed: Any
    clicked: Any = None
    own: Any = None


class Pages(NamedTuple):
    """The ids of many pages. They do not hold for the `odd` rows, which need `PageStyle.split`."""

    shown: Entries
    clicks: Entries | None
    odd: Array


class PageStyle:
    """How lists are written. The first pages that can be read in only one way settle it for all
    of a file, while a live event has a style of its own."""

    def __init__(self) -> None:
        self._separator: str | None = None
        self._are_flags: bool | None = None
        self._are_marked = False

    def settle(self, pages: Sequence[Page]) -> None:
        """Raises FaultError if the pages have two readings."""
        if self._separator is None:
            self._settle_separator(pages)
        if self._are_flags is None:
            self._are_flags = self._settle_clicks(pages)

    def _settle_separator(self, pages: Sequence[Page]) -> None:
        self._separator = _separator(pages)
        if self._separator == " " and all(page.clicked is None for page in pages):
            words = [word for page in pages[:_EVIDENCE] for word in entries(page.listed, " ")]
            marks = [as_text(word)[1:].endswith(_MARKS) for word in words if word]
            self._are_marked = sum(marks) > 0.9 * len(marks)

    def listed(self, page: Page) -> list[Any]:
        return entries(page.listed, " " if is_marked_page(page.listed) else self._separator)

    def split(self, page: Page, listed: list[Any]) -> tuple[list[str], list[str] | None]:
        """The shown ids, and the clicked ones if the event says which."""
        clicked = page.clicked
        is_text = isinstance(page.listed, str) and clicked is None
        if is_text and (self._are_marked or is_marked_page(page.listed)):
            return _unmarked([word for word in map(text, listed) if word])
        shown = _ids(listed)
        if clicked is None:
            return _filled(shown), None
        clicks = self._clicks(clicked, shown)
        if self._are_flags or _are_booleans(clicked):
            return _filled(shown), _flagged(shown, clicks)
        known = set(shown)
        if any(c not in known for c in _filled(clicks) if c.lower() in _FLAGS_AMONG_IDS):
            raise _fault("clicked is a flag among ids")
        return _filled(shown), _filled(clicks)

    def split_columns(self, listed: pa.Array, clicked: pa.Array | None, own: pa.Array) -> Pages:
        """Cuts the regular pages of a table at once. It refuses nothing: a row with anything to
        judge is odd. The columns are of simple types, and `clicked` is null beside `own`."""
        self._settle_columns(listed, clicked, own)
        shown, odd = cells.lists(listed, self._separator)
        if pa.types.is_string(listed.type):
            if self._are_marked and clicked is None:
                return _unmarked_columns(shown, odd)
            odd |= self._are_marked | cells.matches(listed, "-[01] .*-[01]$")
        shown = _id_entries(shown, odd)
        if clicked is None:
            return Pages(shown.filled(), None, odd)
        clicks, bracketed = cells.lists(clicked, self._separator)
        odd |= bracketed
        if pa.types.is_string(clicked.type):
            others = _SEPARATORS.replace(self._separator or " ", "")
            spaced = "" if self._separator == " " else "|^[01] [01]"
            odd |= cells.matches(clicked, f"[{others}]| ${spaced}")
        if are_booleans := cells.is_list(clicked.type) and pa.types.is_boolean(clicks.values.type):
            odd |= clicks.counts(mask(clicks.values.is_null())) > 0
        else:
            clicks = _id_entries(clicks, odd)
        if self._are_flags or are_booleans:
            return Pages(shown.filled(), _flagged_entries(shown, clicks, odd), odd)
        are_flags = pc.is_in(pc.ascii_lower(clicks.values), pa.array(_FLAGS_AMONG_IDS))
        return Pages(shown.filled(), clicks.filled(), odd | (clicks.counts(mask(are_flags)) > 0))

    def _settle_columns(self, listed: pa.Array, clicked: pa.Array | None, own: pa.Array) -> None:
        """Only the rows that can tell something are made pages."""
        # As for `page_of`, a gap says nothing where rows may have an item of their own.
        has_own = own.null_count < len(own)

        def pages(rows: Array) -> list[Page]:
            clicks: list[Any] = [None] * len(rows)
            if clicked is not None:
                blank = None if has_own else ""
                clicks = [blank if text(c) is None else c for c in clicked.take(rows).to_pylist()]
            shown, owns = listed.take(rows).to_pylist(), own.take(rows).to_pylist()
            return list(map(Page, shown, clicks, owns, strict=True))

        if self._separator is None and pa.types.is_string(listed.type):
            bare = np.flatnonzero(~cells.matches(listed, r"^\s*[\[{]"))
            content = text_bytes(listed.take(bare)).decode(errors="ignore")
            self._separator = _surest_sign(content)
            if self._separator is None and " " in content:
                self._settle_separator(pages(bare))
        if clicked is not None and self._are_flags is None:
            rows = np.flatnonzero(~cells.blanks(clicked) & ~(has_own & mask(listed.is_null())))
            for start in range(0, len(rows), _EVIDENCE):
                if self._are_flags is None:
                    self._are_flags = self._settle_clicks(pages(rows[start : start + _EVIDENCE]))

    def _clicks(self, clicked: Any, shown: Slots) -> Slots:
        separator = self._separator
        if isinstance(clicked, str) and not (separator and separator in clicked):
            if clicked.strip() in shown:
                return _ids([clicked])
            spaces = " " if _SPACED_FLAGS.fullmatch(clicked) else separator
            separator = _surest_sign(clicked) or spaces
        clicks = entries(clicked, separator)
        return _ids([str(click).lower() if isinstance(click, bool) else click for click in clicks])

    def _settle_clicks(self, pages: Sequence[Page]) -> bool | None:
        for_flags, for_ids, has_zero = 0, 0, False
        strays: list[str] = []
        for page in pages:
            is_split = strays or (for_flags and for_ids)
            if for_flags + for_ids >= (_EVIDENCE if is_split else _UNANIMOUS):
                break
            if text(page.clicked) is None or _are_booleans(page.clicked):
                continue
            try:
                shown = _ids(self.listed(page))
                clicks = self._clicks(page.clicked, shown)
            except FaultError:
                continue  # `split` will find it again, and then it counts against this page alone.
            fits_flags, fits_ids, stray = _fit(shown, clicks)
            for_flags += fits_flags and not fits_ids
            for_ids += fits_ids and not fits_flags
            strays += [stray] if stray and not fits_flags else []
            has_zero |= fits_flags and Sign.ZERO in map(flag, clicks)
        if len(strays) > max(for_flags, for_ids):
            raise _ask(
                f"The clicked value {strays[0]!r} is neither a shown item nor one of a flag for"
                " each shown item, so it does not say what was clicked.",
                "Give the clicked items' ids (a blank for none) or a 0 or 1 for each shown item",
                ", or add --columns clicked= to leave the clicks out",
            )
        if has_zero and not (for_flags or for_ids):
            raise _ask(
                "The clicks could be flags or the items 0 and 1.",
                "Write the flags as true and false, or give each shown item by itself",
            )
        return for_flags > for_ids if for_flags or for_ids else None


def is_marked_page(cell: Any) -> bool:
    """As MIND writes what was shown and clicked: `a-1 b-0`."""
    return isinstance(cell, str) and cell.endswith(_MARKS) and bool(_MARKED_PAGE.fullmatch(cell))


def _are_booleans(clicked: Any) -> bool:
    return isinstance(clicked, list) and set(map(type, clicked)) == {bool}


def _ask(doubt: str, remedy: str, option: str = "") -> FaultError:
    return FaultError(question(doubt, for_file=f"{remedy}{option}.", for_sender=remedy))


def _ids(listed: list[Any]) -> Slots:
    """Most lists hold nothing to respell or to refuse, which their joined text shows at once."""
    if (
        set(map(type, listed)) == {str}
        and _PLAIN_IDS.fullmatch(joined := "".join(listed))
        and (len(joined) <= MAX_ID_BYTES or max(map(len, listed)) <= MAX_ID_BYTES)
        and NO_VALUES.isdisjoint(listed)
    ):
        return listed
    return [read_id(entry, "item") for entry in listed]


def _filled(slots: Slots) -> list[str]:
    return list(filter(None, slots))


def _unmarked(words: list[str]) -> tuple[list[str], list[str]]:
    if not all(word[1:].endswith(_MARKS) for word in words):
        raise _fault("a shown item lacks its -0 or -1")
    shown = _ids([word[:-2] for word in words])
    clicks = [item for item, word in zip(shown, words, strict=True) if word[-1] == "1"]
    return _filled(shown), _filled(clicks)


def _in_step(shown: Slots, clicks: Slots) -> list[tuple[str | None, str | None]] | None:
    """The lists pair up slot by slot, or else once their empty slots are left out."""
    if len(shown) != len(clicks):
        shown, clicks = [*_filled(shown)], [*_filled(clicks)]
    return list(zip(shown, clicks, strict=True)) if len(shown) == len(clicks) else None


def _flagged(shown: Slots, clicks: Slots) -> list[str]:
    pairs = _in_step(shown, clicks) if any(clicks) else []
    signs = {click: flag(click) for click in set(clicks)}
    if pairs is None or Sign.UNREADABLE in signs.values():
        raise _fault("clicked is not a 0 or 1 for each shown item")
    return [item for item, click in pairs if item and signs[click] is Sign.POSITIVE]


def _id_entries(listed: Entries, odd: Array) -> Entries:
    """Adds the rows that have a faulty id to `odd`."""
    ids, faults = cells.ids(listed.values, "item")
    for _, faulty in faults:
        odd[listed.rows[faulty]] = True
    return listed._replace(values=ids)


def _unmarked_columns(words: Entries, odd: Array) -> Pages:
    no, yes = (mask(pc.ends_with(words.values, mark)) for mark in _MARKS)
    lengths = cells.lengths(words.values)
    is_marked = (no | yes) & (lengths > len(_MARKS[0]))
    odd[words.rows[~is_marked & (lengths > 0)]] = True
    words = words.where(is_marked)
    shown = _id_entries(words._replace(values=pc.utf8_slice_codeunits(words.values, 0, -2)), odd)
    return Pages(shown.filled(), shown.where(yes[is_marked]).filled(), odd)


def _flagged_entries(shown: Entries, flags: Entries, odd: Array) -> Entries:
    """Adds the rows whose flags do not pair up slot by slot to `odd`."""
    signs, in_step = cells.signs(flags.values, flag), shown.counts() == flags.counts()
    odd[flags.rows[(signs == Sign.UNREADABLE) | ~in_step[flags.rows]]] = True
    is_clicked = np.zeros(len(shown.rows), bool)
    is_clicked[in_step[shown.rows]] = signs[in_step[flags.rows]] == Sign.POSITIVE
    return shown.where(is_clicked).filled()


def _fit(shown: Slots, clicks: Slots) -> tuple[bool, bool, str | None]:
    """Whether the clicks can be flags, whether they can be ids, and one that is no shown item but
    looks like a flag or a position."""
    filled, known = _filled(clicks), set(shown)
    are_flags = [click.lower() in _FLAGS for click in filled]
    small = (
        c for c, is_flag in zip(filled, are_flags, strict=True) if is_flag or _POSITION.fullmatch(c)
    )
    stray = next((click for click in small if click not in known), None)
    fits_flags = bool(filled) and all(are_flags) and _in_step(shown, clicks) is not None
    # There are two flags, so a longer list of them would name an item twice.
    fits_ids = bool(filled) and stray is None and not (fits_flags and len(filled) > 2)
    return fits_flags, fits_ids, stray


def _surest_sign(content: str) -> str | None:
    return next((sign for sign in _SEPARATORS if sign in content), None)


def _separator(pages: Sequence[Page]) -> str | None:
    """A space may also be within one id, so it takes some evidence."""
    texts = [cell for page in pages if isinstance(page.listed, str) and (cell := text(page.listed))]
    texts = [cell for cell in texts if not is_bracketed(cell)]
    if separator := _surest_sign("".join(texts)):
        return separator
    spaced = [cell for cell in texts if " " in cell]
    if not spaced or any(" " in (text(page.own) or "") for page in pages):
        return None
    named = {text(page.own if page.clicked is None else page.clicked) for page in pages}
    words = [word for cell in spaced[:_EVIDENCE] for word in cell.split()]
    alone = named.union(texts)
    if 2 * sum(word in alone for word in words) > len(words):
        return " "
    if all(re.search("[0-9]", word) for word in words):
        return " "
    is_usual = 2 * len(spaced) > len(texts) and (len(spaced) > 1 or not named.isdisjoint(words))
    if is_usual and named.isdisjoint(spaced):
        return " "
    raise _ask(
        f"{spaced[0][:60]!r} could be one item or several.",
        "Separate the items of a list with |, and end a list of one with it",
    )
