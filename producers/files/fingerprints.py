"""Gives each replayed event an identity, so that no later replay applies it again.

A fingerprint hashes what the event says and how many identical events came before it in its
file, so an event that two exports share has one. Checkpoints store fingerprints, so the
recipe is the same in every release.

That recipe leaves out an `item` event's text, date and vector. `with_content` adds them in a second
step, which is skipped for an event that a state already has by its plain fingerprint.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.formats.batch import (
    CONTENT_FIELDS,
    EVENT_SCHEMA,
    Kind,
    vector_bytes,
    with_column,
)
from antrail.eventlog.values.cells import mask
from antrail.producers.files.sorting import sort_keys
from antrail.state.arrays.hashing import hash_texts, mix
from antrail.state.arrays.jit import Array


def from_file(events: pa.RecordBatch, number: int) -> pa.RecordBatch:
    """Note the events' file where their fingerprints will go, to carry it through the sort.

    Without times a repeated row is no sign of an overlap, so such files count as one.
    """
    if not number or events["time"].null_count == len(events):
        return events
    return with_column(events, "fingerprint", np.full(len(events), number, np.uint64))


def without_overlap(batches: Iterable[pa.RecordBatch]) -> pa.Table:
    """The events that a state would keep, without their fingerprints."""
    table = pa.Table.from_batches(map(with_content, fingerprinted(batches)), EVENT_SCHEMA)
    table = table.filter(_occurrences(table["fingerprint"].to_numpy()) == 0)
    return with_column(table, "fingerprint", pa.nulls(len(table), pa.uint64()))


def fingerprinted(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The batches must be in time order."""
    tally, current_time = _Tally(), None
    for events in batches:
        times = sort_keys(events)
        contents = _contents(events, times)
        in_file = contents + events["fingerprint"].fill_null(0).to_numpy()
        occurrences = _occurrences(in_file)
        if times[0] == current_time:
            ongoing = times == current_time
            occurrences[ongoing] += tally.count(in_file[ongoing])
        # Identical events share a time, so only those at the newest time can recur.
        if times[-1] != current_time:
            tally, current_time = _Tally(), times[-1]
        tally.add(in_file[times == current_time])
        fingerprints = np.maximum(mix(contents, occurrences.view(np.uint64)), 1)
        yield with_column(events, "fingerprint", fingerprints)


def with_content(
    events: pa.RecordBatch, is_new: Callable[[pa.RecordBatch], Array] | None = None
) -> pa.RecordBatch:
    """Tell apart fingerprinted events that differ only in their content, if they are new."""
    given = [events[name] for name in CONTENT_FIELDS if events[name].null_count < len(events)]
    if not given:
        return events
    rows = np.flatnonzero(np.logical_or.reduce([mask(column.is_valid()) for column in given]))
    if is_new:
        rows = rows[is_new(events.take(rows))]
    entries = events.take(rows)
    fingerprints = events["fingerprint"].to_numpy().copy()
    state = mix(fingerprints[rows], hash_texts(entries["text"]))
    state = mix(state, hash_texts(entries["published"].cast(pa.string())))
    vectors = vector_bytes(entries["vector"]).to_pylist()
    digests = b"".join(hashlib.blake2b(each or b"", digest_size=8).digest() for each in vectors)
    fingerprints[rows] = np.maximum(mix(state, np.frombuffer(digests, "<u8")), 1)
    return with_column(events, "fingerprint", fingerprints)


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
