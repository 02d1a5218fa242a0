"""The archive's files: runs of applied events in Parquet, each written once."""

import re
import secrets
from collections.abc import Sequence

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import EVENT_SCHEMA, is_interaction
from antrail.state.arrays.jit import Array
from antrail.state.storage.folders import Folder

FORMAT_VERSION = 1

# `number` counts the events in the order in which they were applied. `clock` is the event clock at
# which one was applied, where its own time does not say when that was.
ARCHIVE_SCHEMA = pa.schema([*EVENT_SCHEMA, ("number", pa.int64()), ("clock", pa.int64())])

FILE_NAME = re.compile(r"events-\d+-[0-9a-f]+\.parquet(\.partial)?")

_RISING = ("time", "number", "clock")
_REPEATING = ("kind", "user", "item", "value", "weight", "type")


class Segment(msgspec.Struct, frozen=True):
    name: str
    rows: int
    # One more than the last row's number.
    stop: int
    # The earliest time of an interaction, if it has one.
    oldest: int | None


class Contents(msgspec.Struct, frozen=True):
    """What an archive holds. `stop` is the number that its next event gets."""

    version: int
    segments: tuple[Segment, ...] = ()
    stop: int = 0
    # If it begins with a state's histories in place of the events that made them: that state's
    # revision, and the number of the first event after those.
    seeded_from: str = ""
    seed_stop: int = 0

    @property
    def seeded(self) -> bool:
        return bool(self.seeded_from)

    @property
    def names(self) -> list[str]:
        return [segment.name for segment in self.segments]


EMPTY = Contents(FORMAT_VERSION)


def places_in_time(rows: pa.Table) -> Array:
    """The time by which each row is ordered, and by which an interaction expires."""
    places: Array = pc.coalesce(rows["clock"], rows["time"]).to_numpy()
    return places


def write(folder: Folder, rows: pa.Table) -> Segment:
    import pyarrow.parquet

    numbers = rows["number"]
    name = f"events-{numbers[0].as_py():012d}-{secrets.token_hex(8)}.parquet"
    with folder.create(name) as stream:
        pyarrow.parquet.write_table(
            rows.replace_schema_metadata({"antrail.archive": str(FORMAT_VERSION)}),
            stream,
            compression="zstd",
            use_dictionary=list(_REPEATING),
            column_encoding=dict.fromkeys(_RISING, "DELTA_BINARY_PACKED"),
            write_statistics=list(_RISING),
            write_page_checksum=True,
        )
    times = places_in_time(rows)[is_interaction(rows["kind"].to_numpy())]
    oldest = int(np.min(times)) if len(times) else None
    return Segment(name, len(rows), numbers[-1].as_py() + 1, oldest)


def read(folder: Folder, segment: Segment, columns: Sequence[str] | None = None) -> pa.Table:
    import pyarrow.parquet

    schema = pa.schema(map(ARCHIVE_SCHEMA.field, columns or ARCHIVE_SCHEMA.names))
    try:
        with folder.open(segment.name) as file:
            parquet = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
            rows = parquet.read(schema.names, use_threads=False).select(schema.names).cast(schema)
        if len(rows) != segment.rows:
            raise ValueError(f"it has {len(rows):,} rows in place of {segment.rows:,}")
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        raise AntrailError(
            f"The archive's file {folder.path}/{segment.name} cannot be read: {error}. Restore it"
            f" from a backup, or move {folder.path} away to start a new archive from the state."
        ) from None
    return rows
