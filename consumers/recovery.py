"""What the recovery commands do. Their caller has claimed the state folder."""

import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from antrail.consumers.agreement import SIGN_OF_LIFE_SECONDS
from antrail.consumers.cursor import Cursor, onwards, token
from antrail.consumers.intake import Intake
from antrail.consumers.journal import NO_ROWS, Note, read_entry
from antrail.consumers.memory import MemoryGuard
from antrail.consumers.metrics import Metrics
from antrail.consumers.position import Position
from antrail.consumers.resend import stored_rejects
from antrail.consumers.sequencer import Sequencer, commit
from antrail.consumers.settings import PipelineSettings
from antrail.consumers.worker import Worker
from antrail.eventlog.decoding import EventDecoder
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.events import now
from antrail.eventlog.log import Log, Role, Topic, has_reached, read_to_end
from antrail.state.admission import Gate, arrivals
from antrail.state.checkpoint import Checkpoints
from antrail.state.engine import Engine
from antrail.state.store import Snapshot

logger = logging.getLogger(__name__)


def rebuild(log: Log, folder: Path, settings: PipelineSettings, *, accept_incomplete: bool) -> int:
    """Make a new journal and state from the events topic. Returns the events applied."""
    _require_no_workers(log)
    missing = list(_missing_history(log, folder, settings))
    if missing and not accept_incomplete:
        raise AntrailError(
            f"A rebuild would lose history: {'; '.join(missing)}."
            " Add --accept-incomplete to rebuild from what is left."
        )
    refused = {each.source: each.reason for _, each in stored_rejects(log) if each.source}
    log.recreate_journal()
    engine, memory = Engine(settings), MemoryGuard(settings.memory)
    ends = log.inspect(Topic.EVENTS).ends
    worker = Worker(log, engine, Position().attached(log), Metrics(), lambda *_: None)
    sequencer = Sequencer(log, settings, lambda: worker.position, refused)
    with closing(worker), closing(sequencer):
        while not has_reached(worker.position.cursor.offsets, ends) or worker.position.unreported:
            if complaint := memory.complaint(engine.nbytes):
                raise AntrailError(complaint)
            sequencer.step()
            while worker.step(0, 1):
                pass
    _save(folder, settings, engine.snapshot(), worker.position)
    return engine.events


def skip(log: Log, folder: Path, settings: PipelineSettings) -> list[str]:
    """Keep the state, and move it on to what the log still has. Returns what that passes over."""
    _require_no_workers(log)
    snapshot, stored = Checkpoints(folder).read() or (Engine(settings).snapshot(), {})
    position, losses = Position.load(stored), []
    journal, start = log.inspect(Topic.JOURNAL), log.starts(Topic.JOURNAL)[0]
    if position.journal and position.journal != journal.id:
        if any(len(read_entry(record).rows) for _, record in read_to_end(log, Topic.JOURNAL)):
            raise AntrailError(
                "The new journal already holds events, which this state may have too. Start with"
                " an empty state folder, or with the checkpoint of the worker that wrote them."
            )
        losses.append("whatever the old journal held after the checkpoint")
        position = position.but(offset=start)
    if not start <= position.offset <= journal.ends[0]:
        resume = min(max(start, position.offset), journal.ends[0])
        losses.append(f"journal offsets {position.offset} to {resume}")
        position = position.but(offset=resume)
    with closing(log.committer()) as committer:
        cursor = _within_events(log, position.latest_cursor(log), losses)
        commit(committer, journal.id, NO_ROWS, Note(cursor, now()), [])
    # Its lists may now have fewer events behind them than those that were published.
    position = position.bound_to(log, journal.id, lineage=uuid.uuid4().hex)
    _save(folder, settings, snapshot, position.but(skipped=position.skipped or bool(losses)))
    return losses


def _within_events(log: Log, cursor: Cursor, losses: list[str]) -> Cursor:
    events, todo = log.inspect(Topic.EVENTS), {}
    same_topic = cursor.topic == events.id
    if cursor.topic and not same_topic:
        losses.append("whatever the old events topic held unread")
    for partition, start in log.starts(Topic.EVENTS).items():
        offset = cursor.offsets.get(partition, 0) if same_topic else start
        resume = min(max(start, offset), events.ends[partition])
        if resume != offset:
            losses.append(f"events partition {partition}, offsets {offset} to {resume}")
        known = cursor.todo.get(partition) if same_topic and resume >= offset else None
        todo[partition] = onwards(known, resume) if known else [token(resume)]
    return Cursor(events.id, todo, cursor.commit + 1, cursor.reported, cursor.clock)


def _missing_history(log: Log, folder: Path, settings: PipelineSettings) -> Iterator[str]:
    if any(log.starts(Topic.EVENTS).values()):
        yield "the oldest events have expired from the log"
    try:
        snapshot, stored = Checkpoints(folder).read() or (None, {})
    except AntrailError:
        yield "no checkpoint can be read, so the state may hold events that the log never had"
        return
    saved = Gate(snapshot.settings, snapshot.arrays).events if snapshot else 0
    published = _published_events(log)
    if published > saved and published > _logged_events(log, settings):
        yield (
            f"the published lists reflect {published:,} events, more than the events topic or"
            f" any checkpoint in {folder} has (check --state)"
        )
    position = Position.load(stored)
    if position.replayed:
        yield "the state holds files that were replayed without the log"
    if position.skipped or position.cursor.topic not in ("", log.inspect(Topic.EVENTS).id):
        yield "the state holds events that this events topic does not"


def _published_events(log: Log) -> int:
    """By each partition's last list, as earlier ones may be from before a rebuild."""
    last = {partition: record.headers for partition, record in read_to_end(log, Topic.LISTS)}
    return max((int(dict(headers).get("events", 0)) for headers in last.values()), default=0)


def _logged_events(log: Log, settings: PipelineSettings) -> int:
    """How many of the topic's events a new state would admit."""
    gate, intake = Gate(settings), Intake(EventDecoder(settings.events), "", 0)
    records = (record for _, record in read_to_end(log, Topic.EVENTS))
    while some := list(islice(records, 200)):
        for rows, *_ in intake.read(some, now()):
            gate.admit(arrivals(rows))
    return gate.events


def _require_no_workers(log: Log) -> None:
    if log.shared and (before := log.progress(Role.WORKERS)):
        time.sleep(SIGN_OF_LIFE_SECONDS)
        if log.progress(Role.WORKERS) != before:
            raise AntrailError("A worker is running. Stop every `antrail serve` on this log first.")


def _save(folder: Path, settings: PipelineSettings, snapshot: Snapshot, position: Position) -> None:
    for location in filter(None, (str(folder), settings.checkpoint.shared)):
        Checkpoints(location).write(snapshot, position.stored())
