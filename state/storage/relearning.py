"""Reads an archive back as events: all of it for a new state, or its tail for an older one."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.formats.batch import EVENT_SCHEMA, Kind, with_column
from antrail.eventlog.formats.event_types import EventSettings, EventTypes
from antrail.state.arrays.hashing import hash_texts
from antrail.state.engine import Engine
from antrail.state.storage import segments
from antrail.state.storage.folders import Folder
from antrail.state.storage.segments import Contents, places_in_time

_ROWS_AT_ONCE = 1 << 20
_LAST = np.iinfo(np.int64).max


def in_time_order(folder: Folder, contents: Contents) -> Iterator[pa.Table]:
    """Events with equal times keep the order in which they were applied.

    Erasures come last. What they erased is gone already, so they only refuse what comes later.
    """
    places = [np.zeros(0, np.int64)]
    for segment in contents.segments:
        rows = segments.read(folder, segment, ["kind", "time", "clock"])
        places.append(np.where(rows["kind"].to_numpy() == Kind.FORGET, _LAST, places_in_time(rows)))
    starts = np.cumsum([len(some) for some in places])
    order = np.argsort(np.concatenate(places), kind="stable")
    del places
    for first in range(0, len(order), _ROWS_AT_ONCE):
        wanted = order[first : first + _ROWS_AT_ONCE]
        stored = np.sort(wanted)
        by_segment = np.split(stored, stored.searchsorted(starts[1:-1]))
        parts = [
            segments.read(folder, segment, EVENT_SCHEMA.names).take(some - start)
            for segment, start, some in zip(contents.segments, starts, by_segment, strict=False)
            if len(some)
        ]
        yield pa.concat_tables(parts).take(stored.searchsorted(wanted)).combine_chunks()


def catch_up(engine: Engine, folder: Folder, contents: Contents, start: int) -> None:
    """Apply the events from number `start` on, to a state that holds those before them."""
    names = pa.array(engine.users(), pa.string())
    hashes = pa.array(hash_texts(names))
    for segment in contents.segments:
        if segment.stop > start:
            rows = segments.read(folder, segment)
            rows = rows.filter(pc.field("number") >= start).select(EVENT_SCHEMA.names)
            erased = names.take(pc.index_in(rows["user_hash"], hashes))
            users = pc.coalesce(rows["user"], erased).combine_chunks()
            engine.apply(with_column(rows, "user", users))


def ignored_types(settings: EventSettings) -> set[str]:
    """Their events are dropped as they are read, and so never reach the archive."""
    types = settings.types.items()
    return {EventTypes.plain_name(name) for name, meaning in types if meaning == "ignore"}


def retyped(events: pa.Table, settings: EventSettings) -> pa.Table:
    """Interactions with the meanings and weights that these settings give their types' names.

    A type that `events.types` does not name keeps the meaning with which it was read.
    """
    if events["type"].null_count == len(events):
        return events
    types, kinds = EventTypes(settings), events["kind"].to_numpy().copy()
    encoded = events["type"].combine_chunks().dictionary_encode()
    codes, stays = encoded.indices.fill_null(-1).to_numpy(), np.ones(len(events), np.bool_)
    weights = events["weight"].fill_null(1).to_numpy().copy()
    named = set(map(types.plain_name, settings.types))
    weight_of = {types.plain_name(name): weight for name, weight in settings.weights.items()}
    for code, name in enumerate(encoded.dictionary.to_pylist()):
        rows = (codes == code) & (kinds < Kind.FORGET)
        weights[rows] = weight_of.get(name, 1)
        if name in named and (meaning := types.resolve(name)):
            if meaning.kind is None:
                stays &= ~rows
            elif meaning.kind < Kind.FORGET and meaning.kind != Kind.RATING:
                kinds[rows] = meaning.kind
    return with_column(with_column(events, "kind", kinds), "weight", weights).filter(stays)
