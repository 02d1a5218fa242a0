"""Fetches from the events topic what was ignored, once the settings give its type a meaning."""

import logging
from collections.abc import Collection, Container, Iterator

import numpy as np
import pyarrow as pa

from antrail.consumers.commands.topic_gaps import record_runs
from antrail.consumers.journal.cursor import Cursor, holds, source
from antrail.consumers.journal.position import Position
from antrail.consumers.sequencer.decode_records import RecordDecoder
from antrail.eventlog.codecs.decoding import EventDecoder
from antrail.eventlog.common.settings_base import override
from antrail.eventlog.formats.batch import EVENT_SCHEMA, Kind, filled
from antrail.eventlog.formats.event_types import EventSettings
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import Log, Topic
from antrail.eventlog.logs.rejects import Source
from antrail.state.arrays.hashing import hash_texts, mix
from antrail.state.arrays.jit import Array
from antrail.state.storage import relearning, segments
from antrail.state.storage.checkpoint import Header
from antrail.state.storage.folders import Folder
from antrail.state.storage.segments import Contents
from antrail.state.storage.writer import StateWriter

logger = logging.getLogger(__name__)


def archive_again(
    log: Log | None,
    header: Header,
    settings: EventSettings,
    refused: Container[Source],
    writer: StateWriter,
) -> None:
    """Add them to the writer's archive, which is that of the state with this header."""
    types = sorted(set(header.ignored_types) - relearning.ignored_types(settings))
    if not types:
        return
    folder, before = writer.archived()
    if log and writer.archive:
        cursor = Position.load(header.position).cursor
        found = _events_of_types(log, types, settings, cursor, refused)
        writer.archive.add(_unarchived(found, folder, before))
    logger.warning(
        "No longer ignored: %s. The events topic gave back %d such events. Any that have expired"
        " from it, or were ignored in a file or over HTTP, were not kept and must be sent again.",
        ", ".join(types),
        writer.archived()[1].stop - before.stop,
    )


def _events_of_types(
    log: Log,
    types: Collection[str],
    settings: EventSettings,
    cursor: Cursor,
    refused: Container[Source],
) -> Iterator[pa.RecordBatch]:
    """Those that the cursor has passed, except the `refused`, which are sent again anyway."""
    topic = log.inspect(Topic.EVENTS).id
    if topic != cursor.topic:
        return
    ignoring = override(settings, {"types": {**settings.types, **dict.fromkeys(types, "ignore")}})
    decoders = EventDecoder(settings), EventDecoder(ignoring)
    intakes: dict[int, list[RecordDecoder]] = {}
    for partition, records in record_runs(log, {}):
        if partition not in intakes:
            intakes[partition] = [RecordDecoder(decoder, topic, partition) for decoder in decoders]
        rows, others = (
            pa.concat_batches([arrivals.rows for arrivals in intake.read(records, now())])
            for intake in intakes[partition]
        )
        rows = rows.filter(~np.isin(rows["token"], others["token"]))
        todo = cursor.todo.get(partition, [0])
        wanted = [
            not holds(todo, token) and source(topic, partition, token) not in refused
            for token in rows["token"].to_pylist()
        ]
        yield rows.filter(pa.array(wanted, pa.bool_())).select(EVENT_SCHEMA.names)


def _unarchived(
    batches: Iterator[pa.RecordBatch], folder: Folder, contents: Contents
) -> Iterator[pa.RecordBatch]:
    """Without those from a time when their type was not ignored, and those of erased users."""
    known, erased = [np.zeros(0, np.uint64)], [np.zeros(0, np.uint64)]
    for segment in contents.segments:
        rows = segments.read(folder, segment, ["time", "user", "item", "type", "user_hash"])
        known += map(_identities, rows.to_batches())
        erased.append(rows["user_hash"].drop_null().to_numpy())
    archived, forgotten = np.sort(np.concatenate(known)), np.concatenate(erased)
    # An erasure takes effect on what is in the archive before it.
    forgets = []
    for batch in batches:
        keys = _identities(batch)
        is_new = archived.searchsorted(keys) == archived.searchsorted(keys, "right")
        batch = batch.filter(is_new & ~np.isin(hash_texts(batch["user"]), forgotten))
        is_forget = batch["kind"].to_numpy() == Kind.FORGET
        forgets.append(batch.filter(is_forget))
        yield batch.filter(~is_forget)
    yield from forgets


def _identities(events: pa.RecordBatch) -> Array:
    keys: Array = filled(events["time"], 0).astype(np.uint64)
    for name in ("user", "item", "type"):
        keys = mix(keys, hash_texts(events[name]))
    return keys
