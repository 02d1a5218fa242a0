"""What the events topic lacks of a state's history."""

from collections.abc import Container, Iterator
from itertools import groupby, islice
from operator import itemgetter

from antrail.consumers.journal.position import Position
from antrail.consumers.sequencer.decode_records import Arrivals, RecordDecoder
from antrail.eventlog.codecs.decoding import EventDecoder
from antrail.eventlog.formats.event_types import EventSettings
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import Log, Record, Topic, read_to_end
from antrail.eventlog.logs.rejects import Source

_RECORDS_AT_ONCE = 200


def gaps(
    log: Log, position: Position, settings: EventSettings, refused: Container[Source]
) -> Iterator[str]:
    """Why the topic alone cannot give the state again. `refused` has what was refused before."""
    if any(log.starts(Topic.EVENTS).values()):
        yield "the oldest events have expired from the log"
    if position.unlogged_events:
        yield "the state holds files that were replayed without the log"
    if position.skipped or position.cursor.topic not in ("", log.inspect(Topic.EVENTS).id):
        yield "the state holds events that this events topic does not"
    reasons = [
        reject.reason
        for arrivals in _decoded(log, settings, {})
        for _, reject in arrivals.rejects
        if (source := reject.source) and source not in refused
        if not position.cluster or position.cursor.has_done(source.partition, source.offset)
    ]
    if reasons and (position.cluster or log.inspect(Topic.JOURNAL).ends[0]):
        yield f"{len(reasons):,} events that were accepted would now be refused ({reasons[0]})"


def unexplained_lists(
    log: Log, position: Position, events: int, settings: EventSettings
) -> Iterator[str]:
    """A complaint if the lists are of another state than the one that has so many `events`."""
    last = {partition: record.headers for partition, record in read_to_end(log, Topic.LISTS)}
    versions = [
        int(headers.get("events", 0))
        for headers in map(dict, last.values())
        if headers.get("writer", b"").startswith(position.lineage.encode())
    ]
    published = max(versions, default=0)
    if published > events:
        is_same_topic = position.cursor.topic == log.inspect(Topic.EVENTS).id
        later = _decoded(log, settings, position.cursor.offsets if is_same_topic else {})
        if published > events + sum(len(arrivals.rows) for arrivals in later):
            yield (
                f"the published lists reflect {published:,} events, more than the state folder and"
                " the events topic have (check --state)"
            )


def record_runs(log: Log, offsets: dict[int, int]) -> Iterator[tuple[int, list[Record]]]:
    """The topic's records from these offsets on, or from as near to them as it has. They come a
    few at a time, with their partition."""
    ends = log.inspect(Topic.EVENTS).ends
    starts = {
        partition: min(max(start, offsets.get(partition, 0)), ends[partition])
        for partition, start in log.starts(Topic.EVENTS).items()
    }
    for partition, run in groupby(read_to_end(log, Topic.EVENTS, starts), itemgetter(0)):
        records = map(itemgetter(1), run)
        while some := list(islice(records, _RECORDS_AT_ONCE)):
            yield partition, some


def _decoded(log: Log, settings: EventSettings, offsets: dict[int, int]) -> Iterator[Arrivals]:
    decoder, topic = EventDecoder(settings), log.inspect(Topic.EVENTS).id
    for partition, records in record_runs(log, offsets):
        yield from RecordDecoder(decoder, topic, partition).read(records, now())
