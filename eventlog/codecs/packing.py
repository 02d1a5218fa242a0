"""Many events in one record: a versioned prefix, then an Arrow IPC stream of one batch."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from antrail.eventlog.codecs.decoding import MAX_EVENTS
from antrail.eventlog.formats.ids import canonical_ids

PREFIX = b"antrail:"
PACK_BYTES = 512 << 10

_VERSION = b"0000002\n"
# Format 1 has fewer columns, and ids as their senders spelled them.
_FIRST_VERSION = b"0000001\n"
_NOTE = b"note"


class Packed(NamedTuple):
    batch: pa.RecordBatch
    note: bytes


def split(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Cut a batch into pieces that each fit a record."""
    size = sum(column.nbytes for column in batch.columns if column.null_count < len(batch))
    if len(batch) <= 1 or (size <= PACK_BYTES and len(batch) <= MAX_EVENTS):
        yield batch
    else:
        half = len(batch) // 2
        yield from split(batch[:half])
        yield from split(batch[half:])


def pack(batch: pa.RecordBatch, note: bytes = b"") -> bytes:
    """Columns that are all null are left out."""
    used = [n for n, column in enumerate(batch.columns) if column.null_count < len(batch)]
    batch = batch.select(used).replace_schema_metadata({_NOTE: note})
    sink = pa.BufferOutputStream()
    sink.write(PREFIX + _VERSION)
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue())


def unpack(value: bytes, schema: pa.Schema) -> Packed:
    """Raises ValueError, with a reason that is fit to show, unless it is sound."""
    if not value.startswith((PREFIX + _VERSION, PREFIX + _FIRST_VERSION)):
        raise ValueError("the record was packed by a newer antrail, or not by antrail")
    try:
        stream = pa.ipc.open_stream(pa.py_buffer(value)[len(PREFIX + _VERSION) :])
        stored = stream.read_next_batch()
        if len(stored) > MAX_EVENTS or not all(field in schema for field in stored.schema):
            raise ValueError("it has unknown columns or too many rows")
        stored.validate(full=True)
    except (pa.ArrowException, OSError, ValueError, StopIteration) as error:
        raise ValueError(f"the packed record is damaged: {str(error)[:200]}") from None
    present = dict(zip(stored.schema.names, stored.columns, strict=True))
    if value.startswith(PREFIX + _FIRST_VERSION):
        present |= {
            name: canonical_ids(present[name]) for name in present.keys() & {"user", "item"}
        }
    arrays = [
        present[field.name] if field.name in present else pa.nulls(len(stored), field.type)
        for field in schema
    ]
    note = (stream.schema.metadata or {}).get(_NOTE, b"")
    return Packed(pa.RecordBatch.from_arrays(arrays, schema=schema), note)
