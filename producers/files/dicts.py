"""Tells event dicts from a table's rows. A dict's neighbours play no part in what it means."""

from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

import numpy as np

from antrail.eventlog.errors import AntrailError
from antrail.producers.files.cells import is_flag
from antrail.producers.files.records import EVENT_FIELDS, record_rows
from antrail.producers.files.roles import names_outcome, plain, role_of
from antrail.producers.files.rows import Rows

Shape = tuple[Any, ...] | None

_ID_FIELDS = ("user", "item", "items", "id")


def by_shape(records: Sequence[Any], chosen: Mapping[str, Any]) -> dict[Shape, list[int]]:
    """The positions of the rows that have each set of fields, and under None of the events."""
    shapes: dict[Shape, list[int]] = {}
    for index, record in enumerate(records):
        if not isinstance(record, dict) and not isinstance(record, Mapping):
            raise AntrailError(
                f"The event at index {index} is of type {type(record).__name__}. Give dicts, or a"
                " table with named columns."
            )
        shape = None
        if chosen or not record.keys() <= EVENT_FIELDS:
            shape, is_row, doubtful = _reading(tuple(record))
            if doubtful:
                others = [name for name in doubtful if not is_flag(str(record[name]))]
                shape = tuple(
                    name for name in shape if name not in others or name in chosen.values()
                )
                is_row |= len(others) < len(doubtful)
            shape = shape if is_row or chosen else None
        shapes.setdefault(shape, []).append(index)
    return shapes


@lru_cache(1024)
def _reading(names: tuple[Any, ...]) -> tuple[tuple[str, ...], bool, list[str]]:
    """The text names, whether they make a row, and those that count only if they hold a flag."""
    names = tuple(name for name in names if isinstance(name, str))
    others = [name for name in names if name not in EVENT_FIELDS]
    doubtful = [n for n in others if plain(n) == "label" or (not role_of(n) and names_outcome(n))]
    roles = {role_of(name) for name in others if name not in doubtful}
    return names, bool(roles - {*names, None}), doubtful


def shape_rows(
    records: Sequence[Any], shape: Sequence[str], positions: list[int], chosen: Mapping[str, Any]
) -> Rows:
    names = dict.fromkeys(shape)
    roles = {role_of(name) for name in shape} | chosen.keys()
    if "type" in roles:  # A catalogue entry has no user, and an erasure no item.
        names |= {} if "user" in roles else {"user": None}
        names |= {} if roles & {"item", "items"} else {"item": None}
    rows = record_rows([records[index] for index in positions], np.array(positions), dict(names))
    rows.names = rows.names[: len(names)]
    return rows


def with_plain_values(event: Mapping[Any, Any]) -> dict[Any, Any]:
    """The event with Python's own types in place of numpy's and pandas'."""
    fields = {name: _plain_value(event[name], name) for name in EVENT_FIELDS & event.keys()}
    if fields.get("time") is None and event.get("time") is not None:
        fields["time"] = "NaT"  # A gap in a column of times is not the same as "now".
    return fields


def _plain_value(value: Any, field: str) -> Any:
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1:
        return [_plain_scalar(entry, field) for entry in value]
    return _plain_scalar(value, field)


def _plain_scalar(value: Any, field: str) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float | np.floating):
        if field in _ID_FIELDS and value.is_integer() and abs(np.spacing(value)) <= 1:
            return int(value)
        return None if np.isnan(value) else float(value)
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.generic) and not isinstance(value, np.timedelta64):
        value = value.item()
    value = getattr(value, "start_time", value)  # A pandas Period.
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, Decimal | UUID) else value
