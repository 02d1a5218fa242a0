"""Parses the records of Kafka's batches a field at a time, for all records at once.

A record is its length, a spare byte, its time and offset within the batch, its key, its value and
its headers. Lengths and numbers are varints. The broker has checked this structure.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from kafka.record.util import decode_varint
from numpy.typing import NDArray

from antrail.eventlog.logs.protocol import Headers, Record

Numbers = NDArray[np.int64]


class Body(NamedTuple):
    """A batch's records, decompressed."""

    data: bytes
    records: int
    first_offset: int
    first_time: int
    # The broker stamped all of them with `first_time`.
    one_time: bool


def parse_records(bodies: Sequence[Body], *, keyed: bool) -> list[Record]:
    """Unless `keyed`, keys and headers are passed over."""
    if not bodies:
        return []
    parts, counts, first_offsets, first_times, one_time = zip(*bodies, strict=True)
    data = b"".join(parts)
    octets = np.frombuffer(data, np.uint8)
    starts = np.array(_record_starts(data), np.int64)
    lengths, after_length = _varints(octets, starts)
    times, at = _varints(octets, after_length + 1)
    times = np.repeat(first_times, counts) + np.where(np.repeat(one_time, counts), 0, times)
    offsets, at = _varints(octets, at)
    offsets += np.repeat(first_offsets, counts)
    key_sizes, key_starts = _varints(octets, at)
    sizes, at = _varints(octets, key_starts + key_sizes.clip(min=0))
    columns: list[Any] = [offsets.tolist(), times.tolist(), _slices(data, at, sizes)]
    if keyed:
        at += sizes.clip(min=0)
        texts = _slices(data, at, after_length + lengths - at)
        headers = {text: _headers(text or b"") for text in set(texts)}
        columns += _slices(data, key_starts, key_sizes), map(headers.get, texts)
    return list(map(Record, *columns, strict=True))


def _record_starts(data: bytes) -> list[int]:
    """The one step that takes a loop, so its varint is read in line."""
    starts, at, end = [], 0, len(data)
    while at < end:
        starts.append(at)
        doubled_length, shift = data[at], 7
        while data[at] > 127:
            at += 1
            # Taking 1 off clears the flag of the byte before.
            doubled_length += data[at] - 1 << shift
            shift += 7
        at += 1 + (doubled_length >> 1)
    return starts


def _varints(octets: NDArray[np.uint8], at: Numbers) -> tuple[Numbers, Numbers]:
    """The number at each of these places, and the place after it."""
    zigzag, at = np.zeros(len(at), np.uint64), at.copy()
    going, shift = np.ones(len(at), bool), 0
    while going.any():
        octet = octets.take(at, mode="clip") * going
        zigzag |= (octet & 127).astype(np.uint64) << shift
        at += going
        going, shift = octet > 127, shift + 7
    return (zigzag >> 1).astype(np.int64) ^ -(zigzag & 1).astype(np.int64), at


def _slices(data: bytes, starts: Numbers, sizes: Numbers) -> list[bytes | None]:
    """A size of -1 stands for None."""
    spans = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
    return [data[start:end] if start <= end else None for start, end in spans]


def _headers(text: bytes) -> Headers:
    count, at = decode_varint(text, 0)
    fields = []
    for _ in range(2 * count):
        size, start = decode_varint(text, at)
        at = start + max(size, 0)
        fields.append(text[start:at])
    names = (name.decode(errors="replace") for name in fields[::2])
    return tuple(zip(names, fields[1::2], strict=True))
