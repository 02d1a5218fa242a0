"""The journal's records: packed events, of which the last of a commit carries the cursor."""

from typing import NamedTuple

import msgspec
import pyarrow as pa

from antrail.consumers.journal.cursor import Cursor
from antrail.eventlog.codecs.packing import pack, split, unpack
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import EVENT_SCHEMA
from antrail.eventlog.logs.protocol import Message, Record, Topic

# Each row also says where in the events topic it came from.
JOURNAL_SCHEMA = pa.schema([*EVENT_SCHEMA, ("partition", pa.int32()), ("token", pa.int64())])
NO_ROWS = pa.RecordBatch.from_pylist([], JOURNAL_SCHEMA)


class Note(msgspec.Struct):
    cursor: Cursor
    # When the sequencer read the first of the commit's events, in microseconds.
    arrived: int


class JournalEntry(NamedTuple):
    offset: int
    rows: pa.RecordBatch
    note: Note | None


def journal_messages(rows: pa.RecordBatch, note: Note) -> list[Message]:
    *first, last = split(rows)
    values = [*map(pack, first), pack(last, msgspec.json.encode(note))]
    return [Message(Topic.JOURNAL, value) for value in values]


def read_entry(record: Record) -> JournalEntry:
    try:
        rows, note = unpack(record.value or b"", JOURNAL_SCHEMA)
        return JournalEntry(
            record.offset, rows, msgspec.json.decode(note, type=Note) if note else None
        )
    except (ValueError, msgspec.DecodeError) as error:
        raise AntrailError(
            f"Offset {record.offset} of the journal cannot be read: {error}. Upgrade antrail or,"
            " if another program wrote to the journal, run `antrail rebuild`."
        ) from None
