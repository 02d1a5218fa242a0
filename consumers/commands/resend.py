"""Sending refused events again, once the settings accept them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import numpy as np
import pyarrow as pa

from antrail.consumers.journal.cursor import token
from antrail.consumers.sequencer.decode_records import RecordDecoder, with_fingerprints
from antrail.eventlog.codecs.decoding import EventDecoder
from antrail.eventlog.formats.batch import EVENT_SCHEMA, filled, is_interaction, with_column
from antrail.eventlog.formats.events import FUTURE, now
from antrail.eventlog.formats.times import parse_time
from antrail.eventlog.logs.protocol import Gap, Log, Topic, read_to_end
from antrail.eventlog.logs.rejects import Reject, Source, read_reject
from antrail.eventlog.logs.replay_client import event_messages
from antrail.state.engine import Engine, Outcome

# No setting brings these back.
_FINAL = (Outcome.BEFORE_FORGET.reason, Outcome.EXPIRED.reason)


def stored_rejects(log: Log) -> Iterator[tuple[int, Reject]]:
    for _, record in read_to_end(log, Topic.REJECTED):
        if reject := read_reject(record.value):
            yield record.offset, reject


def resend(
    log: Log, decoder: EventDecoder, engine: Engine | None, *, only_new: bool = False
) -> tuple[int, Counter[str]]:
    """Returns the number of events sent, and the reasons of those that are still refused.

    Each is sent with a fingerprint, so running this twice applies nothing twice. Nothing is sent of
    a user whom `engine` has erased. With `only_new`, neither is anything else that it would
    leave out, nor an event whose time lay in the future.
    """
    rejected_topic = log.inspect(Topic.REJECTED).id
    sent, refused = 0, Counter[str]()
    rejects = stored_rejects(log)
    while some := list(islice(rejects, 1000)):
        batches = []
        for offset, reject in some:
            rows = FUTURE if only_new and reject.reason == FUTURE else _rows(log, decoder, reject)
            if isinstance(rows, str):
                refused[rows] += 1
            elif len(rows):
                origin = reject.source or Source(rejected_topic, 0, offset, 0)
                rows = with_fingerprints(_before_refusal(rows, reject), [origin] * len(rows))
                outcome = _outcome(rows, engine) if engine else Outcome.APPLIED
                if outcome == Outcome.BEFORE_FORGET or (only_new and outcome):
                    refused[outcome.reason] += 1
                else:
                    batches.append(rows)
        if batches:
            log.append(event_messages(pa.concat_batches(batches)))
            sent += len(batches)
    return sent, refused


def _outcome(rows: pa.RecordBatch, engine: Engine) -> Outcome:
    """A refused event's time cannot be trusted to say that it is from after an erasure."""
    users = rows["user"].filter(is_interaction(rows["kind"].to_numpy())).unique().to_pylist()
    if engine.has_forgotten(users).any():
        return Outcome.BEFORE_FORGET
    return Outcome(engine.screen(rows).min())


def _before_refusal(rows: pa.RecordBatch, reject: Reject) -> pa.RecordBatch:
    """No event happened after it arrived. A later time could carry it past an erasure."""
    arrived = (reject.reason == FUTURE and reject.default_time) or parse_time(reject.at)
    return with_column(rows, "time", np.minimum(filled(rows["time"], arrived), arrived))


def _rows(log: Log, decoder: EventDecoder, reject: Reject) -> pa.RecordBatch | str:
    """The event's rows, or why it has none."""
    if reject.reason in _FINAL:
        return reject.reason
    if not reject.complete:
        original = reject.source and _original(log, decoder, reject.source)
        return original or reject.reason
    decoded = decoder.decode_records([reject.event.encode()], [reject.default_time])
    if decoded.refusals:
        return decoded.refusals[0].reason
    is_unchecked = reject.source is None and reject.format == 1
    if is_unchecked and not is_interaction(decoded.batch["kind"].to_numpy()).all():
        return "it is not known whether its sender had the right to erase or to edit the catalogue"
    return with_column(decoded.batch, "fingerprint", [reject.fingerprint] * len(decoded.batch))


def _original(log: Log, decoder: EventDecoder, source: Source) -> pa.RecordBatch | None:
    """Read an event that was too long to keep from the events topic, if that still has it."""
    if log.inspect(Topic.EVENTS).id != source.topic:
        return None
    with closing(log.reader(Topic.EVENTS)) as reader:
        reader.seek({source.partition: source.offset})
        try:
            records = reader.poll(5).get(source.partition, [])[:1]
        except Gap:
            return None
    for rows, *_ in RecordDecoder(decoder, source.topic, source.partition).read(records, now()):
        wanted = np.equal(rows["token"], token(source.offset, source.index))
        return rows.filter(pa.array(wanted)).select(EVENT_SCHEMA.names)
    return None
