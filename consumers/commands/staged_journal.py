"""Holds a rebuild's journal in a temporary file, so that the old one stays until it is complete."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

import msgspec
import pyarrow as pa

from antrail.consumers.journal.position import Position
from antrail.consumers.journal.records import JOURNAL_SCHEMA, NO_ROWS, Note
from antrail.consumers.sequencer.sequencer import commit
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import EVENT_SCHEMA
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import Log, Message, Progress, Reader, Record, Topic, TopicState

_MESSAGES = msgspec.msgpack.Decoder(list[Message])


class _Commit(NamedTuple):
    start: int
    size: int
    progress: Mapping[int, Progress]


class StagedJournal:
    """`log` is the real one, except that its journal is this. Each offset there is one commit.

    The file has no name, so a kill leaves no events behind.
    """

    def __init__(self, real: Log, folder: Path) -> None:
        self.real = real
        self._folder = folder
        self._commits: list[_Commit] = []
        with self._file_errors():
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.log = cast(Log, _StagingLog(real, self))

    @property
    def end(self) -> int:
        return len(self._commits)

    def begin_with(self, history: Iterable[pa.RecordBatch], position: Position) -> Position:
        """With the history in the journal, a worker with an empty folder can follow."""
        cursor = position.cursor
        for events in chain(history, [NO_ROWS.select(EVENT_SCHEMA.names)]):
            sources = [
                pa.repeat(pa.scalar(0, kind), len(events)) for kind in (pa.int32(), pa.int64())
            ]
            rows = pa.RecordBatch.from_arrays([*events.columns, *sources], schema=JOURNAL_SCHEMA)
            number = cursor.commit + 1
            cursor = msgspec.structs.replace(cursor, commit=number, reported=number)
            commit(_Committer(self), "", rows, Note(cursor, now()), [])
        return position.but(offset=self.end, cursor=cursor)

    def append(self, messages: Sequence[Message], progress: Mapping[int, Progress]) -> None:
        content = msgspec.msgpack.encode(messages)
        with self._file_errors():
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(content)
            self._file.flush()
        self._commits.append(_Commit(start, len(content), progress))

    def messages(self, number: int) -> list[Message]:
        start, size, _ = self._commits[number]
        with self._file_errors():
            self._file.seek(start)
            return _MESSAGES.decode(self._file.read(size))

    def replace_journal(self, position: Position) -> Position:
        """Returns the position at the new journal's end. No worker starts until `finish`."""
        real, cursor = self.real, position.cursor
        with closing(real.committer()) as committer:
            old = real.inspect(Topic.JOURNAL).id
            commit(committer, old, NO_ROWS, Note(cursor, now()), [], rebuilding=True)
        real.recreate_journal()
        journal = real.inspect(Topic.JOURNAL).id
        with closing(real.committer()) as committer:
            for number, staged in enumerate(self._commits):
                progress = {
                    partition: msgspec.structs.replace(mark, journal=journal, rebuilding=True)
                    for partition, mark in staged.progress.items()
                }
                committer.commit(self.messages(number), progress)
        end = real.inspect(Topic.JOURNAL).ends[0]
        return position.bound_to(real, journal, lineage=journal).but(offset=end)

    def finish(self, position: Position) -> None:
        """Call it once the state that goes with the new journal is saved."""
        with closing(self.real.committer()) as committer:
            commit(committer, position.journal, NO_ROWS, Note(position.cursor, now()), [])

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()

    @contextmanager
    def _file_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise AntrailError(
                f"The new journal cannot be prepared in {self._folder}: {error}. Free some space"
                " or fix the permissions."
            ) from None


class _StagingLog:
    """What a sequencer and a worker use of a log."""

    def __init__(self, real: Log, staged: StagedJournal) -> None:
        self._real = real
        self._staged = staged

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def inspect(self, topic: Topic) -> TopicState:
        if topic is Topic.JOURNAL:
            return TopicState("", {0: self._staged.end})
        return self._real.inspect(topic)

    def reader(self, topic: Topic) -> Reader:
        return _Reader(self._staged) if topic is Topic.JOURNAL else self._real.reader(topic)

    def committer(self) -> _Committer:
        return _Committer(self._staged)


class _Committer:
    def __init__(self, staged: StagedJournal) -> None:
        self._staged = staged

    def commit(self, messages: Sequence[Message], progress: Mapping[int, Progress]) -> None:
        self._staged.append(messages, progress)

    def close(self) -> None:
        """It holds nothing between commits."""


class _Reader:
    def __init__(self, staged: StagedJournal) -> None:
        self._staged = staged
        self.positions = {0: 0}

    def seek(self, offsets: Mapping[int, int]) -> None:
        self.positions = dict(offsets)

    def poll(self, timeout: float, paused: Collection[int] = ()) -> dict[int, list[Record]]:
        offset = self.positions[0]
        if offset >= self._staged.end:
            return {}
        self.positions = {0: offset + 1}
        messages = self._staged.messages(offset)
        return {0: [Record(offset, 0, m.value) for m in messages if m.topic is Topic.JOURNAL]}

    def close(self) -> None:
        """It holds nothing between polls."""
