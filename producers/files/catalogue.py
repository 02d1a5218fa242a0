"""Makes catalogue entries of rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.batch import MAX_ID_BYTES, Kind, event_batch
from antrail.eventlog.events import MAX_CATEGORIES, MAX_CATEGORY, MAX_TITLE
from antrail.producers.files import cells
from antrail.producers.files.columns import Columns, Layout
from antrail.producers.files.rows import Rows
from antrail.producers.files.skips import Faults, Skips
from antrail.state.compiled import Array

_NO_CATEGORY = pa.array(["(no genres listed)"])


class CatalogueConverter:
    """Converts the blocks of one table of items."""

    def __init__(self, source: str, columns: Columns, skips: Skips) -> None:
        self._source = source
        self._columns = columns
        self._skips = skips
        self.notes: list[str] = []

    def layout(self, rows: Rows) -> Layout:
        return self._columns.layout(rows)

    def convert(self, rows: Rows, layout: Layout) -> pa.RecordBatch:
        columns = {role: rows.column(index) for role, index in layout.items()}
        items = cells.ids(columns["item"])
        faults = {"no item": cells.mask(items.is_null())} | overlong(items)
        fields, field_faults = catalogue_fields(columns)
        sound = self._skips.sift(self._source, rows, faults | field_faults)
        kinds = np.full(len(rows), Kind.ITEM, np.uint8)
        return event_batch(kind=kinds, item=items, **fields).filter(sound)


def catalogue_fields(columns: Mapping[str, pa.Array]) -> tuple[dict[str, Any], Faults]:
    """The title, categories and availability. A blank leaves a field as it is."""
    fields, faults = {}, {}
    if "title" in columns:
        titles = cells.trimmed(columns["title"])
        fields["title"] = pc.if_else(pc.equal(titles, ""), None, titles)
        faults[f"a title of over {MAX_TITLE} characters"] = _longer(titles, MAX_TITLE)
    if "categories" in columns:
        fields["categories"] = lists = _categories(columns["categories"])
        excessive = cells.mask(pc.greater(lists.value_lengths(), MAX_CATEGORIES))
        excessive[lists.value_parent_indices().filter(_longer(lists.values, MAX_CATEGORY))] = True
        faults[f"over {MAX_CATEGORIES} categories, or one over {MAX_CATEGORY} long"] = excessive
    if "available" in columns:
        flags = cells.flags(columns["available"])
        fields["available"] = pa.array(flags > 0, mask=np.isnan(flags))
        given = cells.mask(cells.texts(columns["available"]).is_valid())
        faults["available is not yes or no"] = given & np.isnan(flags)
    return fields, faults


def overlong(*columns: pa.Array) -> Faults:
    lengths = pc.max_element_wise(*map(pc.binary_length, columns))
    return {f"an id of over {MAX_ID_BYTES} bytes": cells.mask(pc.greater(lengths, MAX_ID_BYTES))}


def _longer(texts: pa.Array, characters: int) -> Array:
    return cells.mask(pc.greater(pc.utf8_length(texts), characters))


def _categories(column: pa.Array) -> pa.Array:
    entries, rows = cells.lists(column, cells.list_separator(column, "|;,"))
    names = cells.texts(entries)
    real = cells.mask(names.is_valid()) & ~cells.mask(pc.is_in(names, _NO_CATEGORY))
    offsets = np.searchsorted(rows[real], np.arange(len(column) + 1)).astype(np.int32)
    blank = (cells.texts(column) if pa.types.is_string(column.type) else column).is_null()
    return pa.ListArray.from_arrays(offsets, names.filter(real), mask=blank)
