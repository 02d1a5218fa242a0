"""The usual records, each one interaction with one item, decoded a column at a time."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from antrail.eventlog.batch import MAX_ID_BYTES, Kind, event_batch
from antrail.eventlog.events import EventRules, Id
from antrail.eventlog.row_checks import faulty_rows
from antrail.eventlog.times import epoch_unit, parse_time


class _Plain(msgspec.Struct, gc=False):
    user: Id
    item: Id
    type: str | None = None
    time: int | float | str | None = None
    id: Id | None = None
    value: float | None = None
    items: None = None
    title: None = None
    categories: None = None
    available: None = None


_PLAIN = msgspec.json.Decoder(_Plain)


def decode_plain(
    values: Sequence[Any], default_times: Sequence[int | None], rules: EventRules
) -> pa.RecordBatch | None:
    """One row for each record, or None if any needs a closer look."""
    try:
        batch = _columns(list(map(_PLAIN.decode, values)), default_times, rules)
    except (msgspec.DecodeError, ValueError, TypeError, RecursionError):
        return None
    return None if faulty_rows(batch, rules.latest) else batch


def _columns(
    events: list[_Plain], default_times: Sequence[int | None], rules: EventRules
) -> pa.RecordBatch:
    names = pa.array([event.type for event in events], pa.string()).dictionary_encode("encode")
    kinds, weights = zip(*map(rules.resolve, names.dictionary.to_pylist()), strict=True)
    if {None, Kind.FORGET, Kind.ITEM} & set(kinds):
        raise ValueError("not an interaction")
    codes = names.indices.to_numpy()
    columns: dict[str, Any] = {
        "kind": np.array(kinds, np.uint8)[codes],
        "weight": np.array(weights, np.float32)[codes],
        "user": _texts([event.user for event in events]),
        "item": _texts([event.item for event in events]),
        "time": _times([event.time for event in events], default_times),
    }
    if Kind.RATING in kinds:
        rated = (columns["kind"] == Kind.RATING).tolist()
        columns["value"] = [e.value if is_ else None for e, is_ in zip(events, rated, strict=True)]
    ids = [event.id for event in events]
    if ids.count(None) < len(ids):
        columns["id"] = texts = [None if id is None else str(id) or None for id in ids]
        if max(len(text or "") for text in texts) > MAX_ID_BYTES // 4:
            raise ValueError("an id may be too long")
    return event_batch(**columns)


def _texts(ids: list[Id]) -> Any:
    try:
        return pa.array(ids, pa.string())
    except pa.ArrowTypeError:
        return list(map(str, ids))


def _times(times: list[Any], defaults: Sequence[int | None]) -> Any:
    """A column of integers or of ISO times with offsets is read at once."""
    with suppress(pa.ArrowException, OverflowError):
        column = pa.array(times)
        if column.null_count == len(column):
            return defaults
        if column.null_count == 0 and pa.types.is_string(column.type):
            return column.cast(pa.timestamp("us", "UTC")).cast(pa.int64())
        if column.null_count == 0 and pa.types.is_int64(column.type):
            numbers = column.to_numpy()
            if nanoseconds := epoch_unit(numbers.min(), numbers.max()):
                return numbers // 1000 if nanoseconds == 1 else numbers * (nanoseconds // 1000)
    pairs = zip(times, defaults, strict=True)
    return [default if time is None else parse_time(time) for time, default in pairs]
