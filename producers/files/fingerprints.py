"""Gives each replayed event an identity, so that no later replay applies it again.

A fingerprint hashes what the event says and how many identical events came before it in the
input. Checkpoints store fingerprints, so the recipe is the same in every release.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.batch import EVENT_SCHEMA, Kind
from antrail.producers.files.sorting import sort_keys
from antrail.state.compiled import Array
from antrail.state.hashing import hash_texts, mix


def fingerprinted(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The batches must be in time order."""
    position = EVENT_SCHEMA.get_field_index("fingerprint")
    tally, current_time = _Tally(), None
    for events in batches:
        times = sort_keys(events)
        contents = _contents(events, times)
        occurrences = _occurrences(contents)
        if times[0] == current_time:
            ongoing = times == current_time
            occurrences[ongoing] += tally.count(contents[ongoing])
        # Identical events share a time, so only those at the newest time can recur.
        if times[-1] != current_time:
            tally, current_time = _Tally(), times[-1]
        tally.add(contents[times == current_time])
        fingerprints = np.maximum(mix(contents, occurrences.view(np.uint64)), 1)
        yield events.set_column(position, EVENT_SCHEMA.field(position), pa.array(fingerprints))


def _contents(events: pa.RecordBatch, times: Array) -> Array:
    kinds: Array = events["kind"].to_numpy()
    state = mix(times.view(np.uint64), kinds.astype(np.uint64))
    for name in ("user", "item"):
        state = mix(state, hash_texts(events[name]))
    state = mix(state, (events["value"].fill_null(0).to_numpy() + 0.0).view(np.uint64))
    if (is_item := kinds == Kind.ITEM).any():
        entries = events.filter(is_item)
        categories = pc.binary_join(entries["categories"], "|")
        for field in (entries["title"], categories, entries["available"].cast(pa.string())):
            state[is_item] = mix(state[is_item], hash_texts(field))
    return np.asarray(state)


def _occurrences(values: Array) -> Array:
    """How many equal values precede each."""
    occurrences = np.zeros(len(values), np.int64)
    ordered = np.sort(values)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated):
        rows = np.flatnonzero(pc.is_in(values, pa.array(repeated)).to_numpy(zero_copy_only=False))
        rows = rows[np.argsort(values[rows], kind="stable")]
        occurrences[rows] = np.arange(len(rows)) - np.searchsorted(values[rows], values[rows])
    return occurrences


class _Tally:
    """A multiset kept as sorted arrays of doubling sizes: eight bytes a value."""

    def __init__(self) -> None:
        self._levels: list[Array] = []

    def add(self, values: Array) -> None:
        values = np.sort(values)
        while self._levels and len(self._levels[-1]) <= 2 * len(values):
            values = np.concatenate([self._levels.pop(), values])
            values.sort(kind="stable")
        self._levels.append(values)

    def count(self, values: Array) -> Array:
        order = np.argsort(values)  # Searching in order stays in the processor's cache.
        ordered, counts = values[order], np.zeros(len(values), np.int64)
        for level in self._levels:
            counts[order] += level.searchsorted(ordered, "right") - level.searchsorted(ordered)
        return counts
