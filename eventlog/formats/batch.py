"""The columnar form that events have between decoding and the models."""

from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MAX_ID_BYTES = 512

VECTOR = pa.list_(pa.float32())

Array = NDArray[Any]


class Kind(IntEnum):
    """What an event does. The numbers are stored in the journal and never change."""

    LIKE = 0
    IMPRESSION = 1
    RATING = 2
    DISLIKE = 3
    UNLIKE = 4
    FORGET = 5
    ITEM = 6


EVENT_SCHEMA = pa.schema(
    [
        # Microseconds since the epoch. Null means "when the newest event so far happened".
        ("time", pa.int64()),
        ("kind", pa.uint8()),
        # Null only in an ITEM row.
        ("user", pa.string()),
        # Null only in a FORGET row. An event with several items has one row for each.
        ("item", pa.string()),
        # A rating's value.
        ("value", pa.float64()),
        # The weight of the event's type. Null means 1.
        ("weight", pa.float32()),
        # The sender's id for retries, different for each row of one event.
        ("id", pa.string()),
        # Identifies a row of a replayed file, so that no later replay applies it again.
        ("fingerprint", pa.uint64()),
        # Catalogue fields. Null leaves a field as it is.
        ("title", pa.string()),
        ("categories", pa.list_(pa.string())),
        ("available", pa.bool_()),
        ("text", pa.string()),
        # Microseconds since the epoch. It may be negative, and may lie in the future.
        ("published", pa.int64()),
        ("vector", VECTOR),
        # The sender's type, in lower case without separators, where that alone gave the kind and
        # the weight. With it, a rebuild can give the type another meaning or weight.
        ("type", pa.string()),
        # In place of `user` in an erasure that comes back from the archive, which keeps no id.
        ("user_hash", pa.uint64()),
    ]
)
# The catalogue fields that say what an item is like, and then all of them.
CONTENT_FIELDS = ("text", "published", "vector")
CATALOGUE_FIELDS = ("title", "categories", "available", *CONTENT_FIELDS)

_TYPES = dict(zip(EVENT_SCHEMA.names, EVENT_SCHEMA.types, strict=True))
# Making these would be much of the cost of a single event.
_ONE_NULL = {name: pa.nulls(1, kind) for name, kind in _TYPES.items()}


def event_batch(*, kind: Any, **columns: Any) -> pa.RecordBatch:
    """Build a batch from lists, numpy or Arrow arrays. Columns not given are null."""
    columns["kind"] = kind
    given = {name: pa.array(values, _TYPES[name]) for name, values in columns.items()}
    arrays = [given[name] if name in given else _nulls(len(kind), name) for name in _TYPES]
    return pa.RecordBatch.from_arrays(arrays, schema=EVENT_SCHEMA)


def _nulls(count: int, name: str) -> pa.Array:
    return _ONE_NULL[name] if count == 1 else pa.nulls(count, _TYPES[name])


def with_column(events: Any, name: str, values: Any) -> Any:
    """A batch or table of events with one column replaced."""
    field = EVENT_SCHEMA.field(name)
    return events.set_column(
        events.schema.get_field_index(name), field, pa.array(values, field.type)
    )


def filled(column: pa.Array, missing: float) -> NDArray[Any]:
    """A writable numpy copy of a numeric column, with `missing` for its nulls."""
    if column.null_count == len(column):
        return np.full(len(column), missing, column.type.to_pandas_dtype())
    return np.array((column.fill_null(missing) if column.null_count else column).to_numpy())


def vector_bytes(vectors: pa.Array) -> pa.Array:
    """A column of vectors as one of their float32 bytes, with no Python object for each number."""
    ends = np.r_[0, filled(vectors.value_lengths(), 0).cumsum(dtype=np.int64)]
    numbers = vectors.flatten().to_numpy(zero_copy_only=False)
    buffers = [None, pa.py_buffer(ends * numbers.itemsize), pa.py_buffer(numbers)]
    spans = pa.Array.from_buffers(pa.large_binary(), len(vectors), buffers)
    return pc.if_else(vectors.is_valid(), spans, None)


def is_interaction(kinds: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Which rows are something that a user did with an item. Only those move the event clock."""
    return kinds < Kind.FORGET
