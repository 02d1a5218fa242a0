"""What decoded rows always satisfy, checked for packed ones. Anyone may have written those."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.formats.batch import MAX_ID_BYTES, Kind, filled
from antrail.eventlog.formats.event_types import MAX_WEIGHT
from antrail.eventlog.formats.events import (
    FUTURE,
    MAX_CATEGORIES,
    MAX_CATEGORY,
    MAX_TEXT,
    MAX_TITLE,
    MAX_VECTOR,
    NO_VALUE,
)
from antrail.eventlog.formats.times import END_OF_TIME, FIRST_PUBLISHED

# The rows of one event add their number to its id.
_MAX_ROW_ID_BYTES = MAX_ID_BYTES + 8


def faulty_rows(batch: pa.RecordBatch, latest: int) -> dict[int, str]:
    """The reason to refuse each row that breaks a rule. `latest` is the last acceptable time."""
    reasons: dict[int, str] = {}
    for reason, faulty in _faults(batch, latest):
        for row in np.flatnonzero(faulty).tolist():
            reasons.setdefault(row, reason)
    return reasons


def _faults(batch: pa.RecordBatch, latest: int) -> Iterator[tuple[str, Any]]:
    kind = filled(batch["kind"], 255)
    yield "the kind is unknown", kind > max(Kind)
    time = filled(batch["time"], 0)
    yield "time is before 1970", time < 0
    yield FUTURE, time > latest
    for name, exempt in (("user", Kind.ITEM), ("item", Kind.FORGET)):
        length = filled(pc.binary_length(batch[name]), 0)
        yield f"{name} is missing", (length == 0) & (kind != exempt)
        yield f"{name} is longer than {MAX_ID_BYTES} bytes", length > MAX_ID_BYTES
    yield "id is too long", filled(pc.binary_length(batch["id"]), 0) > _MAX_ROW_ID_BYTES
    yield NO_VALUE, (kind == Kind.RATING) & ~np.isfinite(filled(batch["value"], np.nan))
    if batch["type"].null_count < len(batch):
        yield "type is too long", filled(pc.binary_length(batch["type"]), 0) > MAX_ID_BYTES
    if batch["user_hash"].null_count < len(batch):
        is_given = batch["user_hash"].is_valid().to_numpy(zero_copy_only=False)
        yield "user_hash is only for antrail's own use", is_given
    weight = filled(batch["weight"], 1.0)
    yield "weight is out of range", ~((weight > 0) & (weight <= MAX_WEIGHT))
    if batch["title"].null_count < len(batch):
        yield "title is too long", filled(pc.utf8_length(batch["title"]), 0) > MAX_TITLE
    if batch["categories"].null_count < len(batch):
        yield "categories are too many, too long or null", _bad_categories(batch["categories"])
    if batch["text"].null_count < len(batch):
        yield "text is too long", filled(pc.utf8_length(batch["text"]), 0) > MAX_TEXT
    if batch["published"].null_count < len(batch):
        published = filled(batch["published"], 0)
        yield (
            "published is out of range",
            (published < FIRST_PUBLISHED) | (published >= END_OF_TIME),
        )
    if batch["vector"].null_count < len(batch):
        yield "vector is empty, too long or not all finite", bad_vectors(batch["vector"])


def bad_vectors(vectors: pa.Array) -> Any:
    lengths = filled(pc.list_value_length(vectors), -1)
    bad = (lengths == 0) | (lengths > MAX_VECTOR)
    # A null among the numbers becomes NaN.
    odd = np.flatnonzero(~np.isfinite(vectors.flatten().to_numpy(zero_copy_only=False)))
    bad[np.maximum(lengths, 0).cumsum().searchsorted(odd, "right")] = True
    return bad


def _bad_categories(categories: pa.Array) -> Any:
    bad = filled(pc.list_value_length(categories), 0) > MAX_CATEGORIES
    lengths = filled(pc.utf8_length(pc.list_flatten(categories)), MAX_CATEGORY + 1)
    bad[pc.list_parent_indices(categories).to_numpy()[lengths > MAX_CATEGORY]] = True
    return bad
