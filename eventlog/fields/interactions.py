"""Events that each have one item at most, read a column at a time."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.batch import Array, Kind
from antrail.eventlog.fields import cells, values
from antrail.eventlog.fields.cells import Faults, mask
from antrail.eventlog.fields.faults import NO_ITEM, NO_USER, Fault
from antrail.eventlog.fields.meanings import Decision, Meanings, type_name
from antrail.eventlog.fields.values import Sign

# The kind of a row that has a fault in its place.
UNDECIDED = 255


class Interactions(NamedTuple):
    """Columns of EVENT_SCHEMA, of which only the rows without a fault are sound.

    `outcomes[codes[row]]` is the row's kind or the fault that leaves it without one.
    """

    columns: dict[str, Any]
    faults: Faults
    outcomes: list[Decision | Fault]
    codes: Array


def read_interactions(
    columns: Mapping[str, pa.Array],
    meanings: Meanings,
    flag_name: str = "",
    blanks: Collection[str] = (),
) -> Interactions:
    """`columns` has each role's values. A null is a role that its row lacks, except in the roles
    of `blanks`, where it is one that the row left blank."""
    count = len(columns["user"])
    ratings = cells.numbers(columns["value"]) if "value" in columns else None
    signs = _signs(columns, ratings, blanks)
    outcomes, codes = _decide(columns.get("type"), signs, count, meanings, flag_name)
    decisions = [
        each if isinstance(each, Decision) else (UNDECIDED, None, None) for each in outcomes
    ]
    all_kinds, weights, names = zip(*decisions, strict=True)
    kinds = np.array(all_kinds, np.uint8)[codes]
    found: dict[str, Any] = {"kind": kinds}
    if any(weights):
        found["weight"] = pa.array(weights, pa.float32()).take(codes)
    if any(names):
        found["type"] = pa.array(names, pa.string()).take(codes)
    if ratings is not None and Kind.RATING in all_kinds:
        found["value"] = pa.array(ratings, mask=kinds != Kind.RATING)

    found["user"], faults = _users(columns)
    items, item_faults = cells.ids(columns.get("item", pa.nulls(count, pa.string())), "item")
    if items.null_count:
        item_faults.append((NO_ITEM, _blanks(items, item_faults)))
    if Kind.FORGET in all_kinds:
        items = pc.if_else(kinds == Kind.FORGET, None, items)
        item_faults = [(fault, rows & (kinds != Kind.FORGET)) for fault, rows in item_faults]
    found["item"] = items
    faults += item_faults
    if "id" in columns:
        found["id"], id_faults = cells.ids(columns["id"], "id")
        faults += id_faults
    return Interactions(found, faults, outcomes, codes)


def _users(columns: Mapping[str, pa.Array]) -> tuple[pa.Array, Faults]:
    users, faults = cells.ids(columns["user"], "user")
    if users.null_count and "anonymous" in columns:
        is_blank = _blanks(users, faults)
        stand_ins, more = cells.ids(columns["anonymous"], "user")
        users = pc.if_else(is_blank, stand_ins, users)
        faults += [(fault, rows & is_blank) for fault, rows in more]
    if users.null_count:
        faults.append((NO_USER, _blanks(users, faults)))
    return users, faults


def _blanks(ids: pa.Array, faults: Faults) -> Array:
    blanks = mask(ids.is_null())
    for _, rows in faults:
        blanks = blanks & ~rows
    return blanks


def _signs(
    columns: Mapping[str, pa.Array], ratings: Array | None, blanks: Collection[str]
) -> dict[str, Array]:
    signs = {}
    if ratings is not None:
        known = np.where(np.isnan(ratings), Sign.UNREADABLE, np.sign(ratings) + Sign.ZERO)
        signs["value"] = known.astype(np.uint8)
    for role, read in (("clicked", values.flag), ("quantity", values.quantity)):
        if role in columns:
            signs[role] = cells.signs(columns[role], read)
    for role in signs.keys() - set(blanks):
        if columns[role].null_count:
            signs[role][mask(columns[role].is_null())] = Sign.ABSENT
    return signs


def _decide(
    types: pa.Array | None,
    signs: Mapping[str, Array],
    count: int,
    meanings: Meanings,
    flag_name: str,
) -> tuple[list[Decision | Fault], Array]:
    """Each distinct combination of a type and three signs is decided once."""
    given, codes = (
        ([None], np.zeros(count, np.int64)) if types is None else cells.distinct(cells.plain(types))
    )
    names = [*map(type_name, given)]
    if not signs or not count:
        return [meanings.decide(name) for name in names], codes
    shape = (len(names), len(Sign), len(Sign), len(Sign))
    each_sign = (signs.get(role, Sign.ABSENT.value) for role in ("value", "clicked", "quantity"))
    keys, codes = cells.distinct(pa.array(np.ravel_multi_index((codes, *each_sign), shape)))
    return [
        meanings.decide(names[name], Sign(rating), Sign(flag), Sign(quantity), flag_name)
        for name, rating, flag, quantity in np.transpose(
            np.unravel_index(keys[:-1], shape)
        ).tolist()
    ], codes
