"""Events read a column at a time. What each distinct kind of row means is decided once."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.fields.catalogue import read_entries
from antrail.eventlog.fields.columns import Layout
from antrail.eventlog.fields.content import ContentReader
from antrail.eventlog.fields.event_fields import Fields, null_is_blank
from antrail.eventlog.fields.meanings import Decision, Meanings, type_name
from antrail.eventlog.fields.rows import Row, event_rows, id_suffix
from antrail.eventlog.formats.batch import Array, Kind
from antrail.eventlog.values import cells, scalars
from antrail.eventlog.values.cells import Entries, Faults, mask
from antrail.eventlog.values.faults import NO_ITEM, NO_USER, Fault, FaultError, Severity
from antrail.eventlog.values.pages import PageStyle
from antrail.eventlog.values.scalars import Sign

# The kind of a row that has a fault in its place.
UNDECIDED = 255

ByRole = Mapping[str, pa.Array]

_SIGNED_ROLES = ("value", "clicked", "quantity")
_NO_ROW = (UNDECIDED, None, None, None, None, None, None, None)
# A value for each sign, and the clicks of a page for each sign of their number.
_EXAMPLES = dict(zip(Sign, (None, "", "?", -1, 0, 1), strict=True))
_CLICKS = {Sign.ABSENT: None, Sign.BLANK: "", Sign.ZERO: [], Sign.POSITIVE: ["clicked"]}


class EntryColumns(NamedTuple):
    """The arguments of `read_entries`."""

    columns: ByRole
    content: ContentReader
    forgiven: Collection[str] = ()


class Interactions(NamedTuple):
    """Columns of EVENT_SCHEMA, of which only the events of rows without a fault are sound.

    `outcomes[codes[row]]` may be a fault too. `origins` has the row of each event, or is None if
    each row has one. The `odd` rows have none, and are still to be read one by one.
    """

    columns: dict[str, Any]
    faults: Faults
    outcomes: list[Any]
    codes: Array
    origins: Array | None = None
    odd: Array | None = None


def read_interactions(
    columns: ByRole,
    meanings: Meanings,
    entries: Callable[[], EntryColumns],
    flag_name: str = "",
    blanks: Collection[str] = (),
) -> Interactions:
    """Rows that have one item at most. `columns` has each role's values, and `entries` gives the
    catalogue's fields if a row needs them. A null is a role that its row lacks, except in the
    roles of `blanks`, where it is one that the row left blank."""
    count = len(columns["user"])
    ratings = cells.numbers(columns["value"]) if "value" in columns else None
    keys, codes = _kinds_of_row(columns, *_signs(columns, ratings, blanks))
    outcomes = [
        meanings.decide(name, rating, flag, amount, flag_name)
        for name, rating, flag, amount in keys
    ]
    found = _decided([_NO_ROW if isinstance(each, Fault) else each for each in outcomes], codes)
    kinds, present = found["kind"], {each.kind for each in outcomes if isinstance(each, Decision)}
    if ratings is not None and Kind.RATING in present:
        found["value"] = pa.array(ratings, mask=kinds != Kind.RATING)

    found["user"], faults = _users(columns)
    if Kind.ITEM in present:
        found["user"], faults = _without(kinds == Kind.ITEM, found["user"], faults)
    items = columns["item"] if "item" in columns else pa.nulls(count, pa.string())
    items, item_faults = cells.ids(items, "item")
    if items.null_count:
        item_faults.append((NO_ITEM, cells.lacking(items, item_faults)))
    if Kind.FORGET in present:
        items, item_faults = _without(kinds == Kind.FORGET, items, item_faults)
    found["item"] = items
    faults += item_faults
    if "id" in columns:
        found["id"], id_faults = cells.ids(columns["id"], "id")
        faults += id_faults
    if Kind.ITEM in present:
        others = kinds != Kind.ITEM
        given, content, forgiven = entries()
        given = {role: _nulled(others, column) for role, column in given.items()}
        fields, flaws = read_entries(given, content, forgiven)
        found, faults = found | fields, faults + flaws
    return Interactions(found, faults, outcomes, codes)


def read_pages(
    columns: ByRole, layout: Layout, meanings: Meanings, style: PageStyle
) -> Interactions:
    """Rows that have a list. Each gives its listed items, and then its clicks or its own item.
    What those are is found by giving `event_rows` an example of each kind of row."""
    count = len(columns["user"])
    items = columns["item"] if "item" in columns else pa.nulls(count, pa.string())
    own, has_own = cells.ids(items, "item")[0], ~cells.blanks(items)
    clicked = columns.get("clicked")
    page_clicks = None if clicked is None else _nulled(has_own, clicked)
    shown, clicks, odd = style.split_columns(columns["items"], page_clicks, own)
    has_shown = shown.counts() > 0
    odd |= np.where(has_own, mask(own.is_null()), ~has_shown)

    ratings = cells.numbers(columns["value"]) if "value" in columns else None
    flagged = {**columns} if clicked is None else {**columns, "clicked": _nulled(~has_own, clicked)}
    if clicked is not None and not has_own.any():
        del flagged["clicked"]
    rating, flag, quantity = _signs(
        flagged, ratings, [r for r in columns if null_is_blank(layout, r)]
    )
    if clicks is not None:
        of_page = np.where(clicks.counts() > 0, Sign.POSITIVE, Sign.ZERO)
        if page_clicks is not None:
            of_page[cells.blanks(page_clicks)] = Sign.BLANK
        flag = np.where(has_own, Sign.ABSENT if flag is None else flag, of_page)
        clicks = clicks.where(~has_own[clicks.rows])
    keys, codes = _kinds_of_row(columns, rating, flag, quantity, has_own, has_shown)
    outcomes = [_example_rows(layout, meanings, *key) for key in keys]
    odd |= np.array([each is None for each in outcomes])[codes]

    parts = [shown, Entries(own, np.arange(count), count).filled(), *filter(None, [clicks])]
    rows = np.concatenate([part.rows for part in parts])
    order = np.argsort(rows, kind="stable")
    order = order[~odd[rows[order]]] if odd.any() else order
    origins = rows[order]
    examples = [row for each in outcomes for row in (each if type(each) is list else [_NO_ROW] * 2)]
    picks = 2 * codes[origins] + (order >= len(shown.rows))
    found = _decided(examples, picks)
    if ratings is not None:
        is_rated = np.array([value is not None for *_, value, _, _ in examples])[picks]
        found["value"] = pa.array(ratings[origins], mask=~is_rated)
    found["item"] = pa.concat_arrays([part.values for part in parts]).take(order)
    users, faults = _users(columns)
    found["user"] = users.take(origins)
    if "id" in columns:
        ids, id_faults = cells.ids(columns["id"], "id")
        found["id"], faults = _numbered(ids.take(origins), origins), faults + id_faults
    return Interactions(found, faults, outcomes, codes, origins, odd)


def _example_rows(
    layout: Layout, meanings: Meanings, name: str | None, *signs: Sign
) -> list[Row | tuple[Any, ...]] | Fault | None:
    """The row of the listed items and the row that follows it. None if such rows are odd: they
    are no interactions, or they raise a question."""
    if meanings.types.kind_of(name) in (Kind.FORGET, Kind.ITEM):
        return None
    rating, flag, quantity, has_own, has_shown = signs
    event = Fields(
        layout,
        user="user",
        item="own" if has_own else None,
        items=["listed"] if has_shown else [],
        type=name,
        time=None,
        id=None,
        value=_EXAMPLES[rating],
        anonymous=None,
        clicked=_EXAMPLES[flag] if has_own else _CLICKS[flag],
        quantity=_EXAMPLES[quantity],
    )
    try:
        rows = event_rows(event, meanings, PageStyle(), ContentReader())
    except FaultError as error:
        return None if error.fault.severity is Severity.UNCLEAR else error.fault
    return [rows[0], rows[-1]]


def _numbered(ids: pa.Array, origins: Array) -> pa.Array:
    numbers = np.arange(len(origins)) - np.searchsorted(origins, origins)
    suffixes = pa.array(map(id_suffix, range(numbers.max(initial=0) + 1)), pa.string())
    return pc.binary_join_element_wise(ids, suffixes.take(numbers), "")


def _decided(decisions: Sequence[Sequence[Any]], codes: Array) -> dict[str, Any]:
    """The columns of a `Decision`, where a row's code is the position of its decision."""
    kinds, weights, names = zip(*(decision[:3] for decision in decisions), strict=True)
    found: dict[str, Any] = {"kind": np.array(kinds, np.uint8)[codes]}
    if any(weights):
        found["weight"] = pa.array(weights, pa.float32()).take(codes)
    if any(names):
        found["type"] = pa.array(names, pa.string()).take(codes)
    return found


def _nulled(rows: Array, column: pa.Array) -> pa.Array:
    return column.take(pa.array(np.arange(len(rows)), mask=rows)) if rows.any() else column


def _without(rows: Array, ids: pa.Array, faults: Faults) -> tuple[pa.Array, Faults]:
    """These rows have no use for the id."""
    return _nulled(rows, ids), [(fault, faulty & ~rows) for fault, faulty in faults]


def _users(columns: ByRole) -> tuple[pa.Array, Faults]:
    users, faults = cells.ids(columns["user"], "user")
    if users.null_count and "anonymous" in columns:
        is_blank = cells.lacking(users, faults)
        stand_ins, more = cells.ids(columns["anonymous"], "user")
        users = pc.if_else(is_blank, stand_ins, users)
        faults += [(fault, rows & is_blank) for fault, rows in more]
    if users.null_count:
        faults.append((NO_USER, cells.lacking(users, faults)))
    return users, faults


def _signs(columns: ByRole, ratings: Array | None, blanks: Collection[str]) -> list[Array | None]:
    """Of the rating, the flag and the quantity. None is one that every row lacks."""
    signs = {}
    if ratings is not None:
        known = np.where(np.isnan(ratings), Sign.UNREADABLE, np.sign(ratings) + Sign.ZERO)
        signs["value"] = known.astype(np.uint8)
    for role, read in (("clicked", scalars.flag), ("quantity", scalars.quantity)):
        if role in columns:
            signs[role] = cells.signs(columns[role], read)
    for role in signs.keys() - set(blanks):
        if columns[role].null_count:
            signs[role][mask(columns[role].is_null())] = Sign.ABSENT
    return [signs.get(role) for role in _SIGNED_ROLES]


def _kinds_of_row(columns: ByRole, *signs: Array | None) -> tuple[list[tuple[Any, ...]], Array]:
    """The distinct combinations of a type's name and the signs, and each row's position there."""
    given, codes = [None], np.zeros(len(columns["user"]), np.int64)
    if "type" in columns:
        given, codes = cells.distinct(cells.plain(columns["type"]))
    names = [*map(type_name, given)]
    if all(each is None for each in signs) or not len(codes):
        return [(name, *[Sign.ABSENT] * len(signs)) for name in names], codes
    shape = (len(names), *[len(Sign)] * len(signs))
    parts = [Sign.ABSENT.value if each is None else each for each in signs]
    keys, codes = cells.distinct(pa.array(np.ravel_multi_index((codes, *parts), shape)))
    combinations = np.transpose(np.unravel_index(keys[:-1], shape)).tolist()
    return [(names[name], *map(Sign, rest)) for name, *rest in combinations], codes
