"""`antrail skip`, and the checks that it shares with `rebuild`. Callers have claimed the folder."""

import uuid
from contextlib import closing
from pathlib import Path

from antrail.consumers.journal import errors
from antrail.consumers.journal.cursor import Cursor, onwards, token
from antrail.consumers.journal.position import Position
from antrail.consumers.journal.records import NO_ROWS, Note, read_entry
from antrail.consumers.sequencer.sequencer import commit
from antrail.consumers.settings import PipelineSettings
from antrail.consumers.worker.restore import fuller_state, shared_state
from antrail.consumers.worker.settings_check import has_running_workers
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import Log, Topic, read_to_end
from antrail.state.engine import Engine
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter


def skip(log: Log, folder: Path, settings: PipelineSettings) -> list[str]:
    """Keep the state, and move it on to what the log still has. Returns what that passes over."""
    require_no_workers(log)
    errors.require_no_unfinished_rebuild(log)
    own, shared = SavedState(folder), shared_state(settings)
    restored, losses = fuller_state(own, shared).load(), []
    writer = StateWriter.resume(restored, own) if restored else StateWriter(Engine(settings), own)
    targets = [own, shared] if shared else [own]
    if shared:
        writer.require_no_loss(shared)
    position = before = Position.load(restored.position if restored else {})
    journal, start = log.inspect(Topic.JOURNAL), log.starts(Topic.JOURNAL)[0]
    if position.journal and position.journal != journal.id:
        if any(len(read_entry(record).rows) for _, record in read_to_end(log, Topic.JOURNAL)):
            raise AntrailError(
                "The new journal already holds events, which this state may have too. Start from"
                " the checkpoint of the worker that wrote them."
            )
        losses.append("whatever the old journal held after the checkpoint")
        position = position.but(offset=start)
    if not start <= position.offset <= journal.ends[0]:
        resume = min(max(start, position.offset), journal.ends[0])
        losses.append(f"journal offsets {position.offset} to {resume}")
        position = position.but(offset=resume)
    if losses:
        _require_none_further(targets, before, log)
    with closing(log.committer()) as committer:
        cursor = within_events(log, position.latest_cursor(log), losses)
        commit(committer, journal.id, NO_ROWS, Note(cursor, now()), [])
    # Its lists may now have fewer events behind them than those that were published.
    position = position.bound_to(log, journal.id, lineage=uuid.uuid4().hex)
    copy = writer.copy(position.but(skipped=position.skipped or bool(losses)).stored())
    for target in targets:
        writer.write(copy, target, last=True)
    return losses


def within_events(log: Log, cursor: Cursor, losses: list[str]) -> Cursor:
    """The cursor, moved on to what the events topic has. What that passes over joins `losses`."""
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


def require_no_workers(log: Log) -> None:
    if has_running_workers(log):
        raise AntrailError("A worker is running. Stop every `antrail serve` on this log first.")


def _require_none_further(states: list[SavedState], position: Position, log: Log) -> None:
    """A part of the journal is not lost while another checkpoint has its events."""
    for saved in states:
        if (header := saved.header()) and Position.load(header.position).is_past(position):
            raise AntrailError(
                f"{saved.path} holds events that skipping would lose, and lacks a replay that the"
                f" other state has. Nothing was changed. Run `antrail rebuild{log.arguments}`, or"
                " move away the state that you can do without."
            )
