"""The embedded log: one SQLite file, with a table for each topic and one partition in each."""

import math
import sqlite3
import threading
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import (
    DAY_MS,
    Gap,
    Headers,
    LogSettings,
    LogUnavailable,
    Message,
    Ownership,
    Progress,
    Record,
    Role,
    Topic,
    TopicState,
    state_argument,
)

FILE_NAME = "log.sqlite"
VERSION = 1

_POLL_BYTES = 1 << 20
_POLL_RECORDS = 10_000
_ROWS_PER_INSERT = 1000
_HEADERS = msgspec.msgpack.Decoder(Headers)


class SqliteLog:
    """See `Log`. Other processes may open the same file to append and to read."""

    shared = False
    cluster = "embedded"
    prefix = ""

    def __init__(self, folder: Path, settings: LogSettings) -> None:
        self.arguments = state_argument(folder)
        self._path = folder / FILE_NAME
        self._settings = settings
        self.changed = threading.Condition()
        with self._errors():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"):
                self._db.execute(f"PRAGMA {pragma}")
            self._db.execute(f"PRAGMA journal_size_limit = {64 << 20}")
        with self.transaction() as db:
            [version] = db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise AntrailError(f"{self._path} is from a newer antrail. Upgrade this one.")
            if version == 0:
                _create_tables(db)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        with self.changed, self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield self._db
            if write:
                self.changed.notify_all()

    def inspect(self, topic: Topic) -> TopicState:
        with self.transaction(write=False) as db:
            topic_id, _, end = _span(db, topic)
        return TopicState(topic_id, {0: end})

    def starts(self, topic: Topic) -> dict[int, int]:
        with self.transaction(write=False) as db:
            return {0: _span(db, topic)[1]}

    def reader(self, topic: Topic) -> _Reader:
        return _Reader(self, topic)

    def append(self, messages: Sequence[Message]) -> int:
        with self.transaction() as db:
            _insert(db, messages)
            return _span(db, messages[-1].topic)[2] - 1

    def committer(self) -> _Committer:
        return _Committer(self)

    def join(self, name: str) -> _SoleMember:
        return _SoleMember(self)

    def progress(self, role: Role) -> dict[int, Progress]:
        with self.transaction(write=False) as db:
            row = db.execute("SELECT value FROM marks WHERE name = ?", (role,)).fetchone()
        return {0: msgspec.json.decode(row[0], type=Progress)} if row else {}

    def trim(self, journal_offset: int) -> None:
        """No other worker needs this journal. Events stay until they are sequenced."""
        sequenced = self.progress(Role.SEQUENCER)
        expiry = now() // 1000 - self._settings.events_days * DAY_MS
        with self.transaction() as db:
            unread = sequenced[0].offset if sequenced else 0
            _cut(db, Topic.JOURNAL, journal_offset)
            _cut(db, Topic.EVENTS, min(unread, _first_after(db, Topic.EVENTS, expiry)))
            _cut(db, Topic.REJECTED, _first_after(db, Topic.REJECTED, expiry))
            old_tombstones = "DELETE FROM lists WHERE value IS NULL AND timestamp < ?"
            db.execute(old_tombstones, (now() // 1000 - DAY_MS,))
        # Until the write-ahead log is emptied, it and the main file both keep deleted rows.
        with self.changed, self._errors():
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def segment_seconds(self, topic: Topic) -> float:
        return math.inf

    def recreate_journal(self) -> None:
        with self.transaction() as db:
            db.execute("DELETE FROM journal")
            db.execute("DELETE FROM marks")
            _start_topic(db, Topic.JOURNAL)

    def close(self) -> None:
        with self.changed:
            self._db.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise LogUnavailable(f"The log {self._path} cannot be used: {error}.") from None
        except sqlite3.DatabaseError as error:
            raise AntrailError(
                f"The log {self._path} is damaged: {error}. Restore it from a backup, or move it"
                f" away and run `antrail skip{self.arguments}` to go on from the checkpoint."
            ) from None


class _Reader:
    def __init__(self, log: SqliteLog, topic: Topic) -> None:
        self._log = log
        self._topic = topic
        self.positions: dict[int, int] = {}

    def seek(self, offsets: Mapping[int, int]) -> None:
        self.positions = dict(offsets)

    def poll(self, timeout: float, paused: Collection[int] = ()) -> dict[int, list[Record]]:
        deadline = time.monotonic() + timeout
        with self._log.changed:
            while not (records := self._read(paused)):
                remaining = deadline - time.monotonic()
                if remaining <= 0:
                    return {}
                self._log.changed.wait(remaining)
        return {0: records}

    def _read(self, paused: Collection[int]) -> list[Record]:
        if not self.positions or paused:
            return []
        records, size, position = [], 0, self.positions[0]
        with self._log.transaction(write=False) as db:
            _, start, end = _span(db, self._topic)
            if not start <= position <= end:
                raise Gap(self._topic, 0, position)
            rows = db.execute(f"SELECT * FROM {self._topic} WHERE offset >= ?", (position,))
            for offset, timestamp, key, value, headers in rows:
                records.append(Record(offset, timestamp, value, key, _HEADERS.decode(headers)))
                size += len(value or b"")
                if size >= _POLL_BYTES or len(records) == _POLL_RECORDS:
                    end = offset + 1
                    break
            rows.close()
        self.positions = {0: end}
        return records

    def close(self) -> None:
        """It holds nothing between polls."""


class _Committer:
    def __init__(self, log: SqliteLog) -> None:
        self._log = log
        self._token = uuid.uuid4().bytes
        with log.transaction() as db:
            _mark(db, "committer", self._token)

    def commit(self, messages: Sequence[Message], progress: Mapping[int, Progress]) -> None:
        with self._log.transaction() as db:
            holder = db.execute("SELECT value FROM marks WHERE name = 'committer'").fetchone()
            if holder != (self._token,):
                raise LogUnavailable("Another sequencer has taken over the journal.")
            _insert(db, messages)
            _mark(db, Role.SEQUENCER, msgspec.json.encode(progress[0]))

    def close(self) -> None:
        """It holds nothing between commits."""


class _SoleMember:
    """The claim on the state folder already keeps other workers away."""

    def __init__(self, log: SqliteLog) -> None:
        self._log = log
        self._reported: Mapping[int, Progress] = {}

    def ownership(self) -> Ownership:
        return Ownership(1, frozenset([0]))

    def renew(self, progress: Mapping[int, Progress]) -> None:
        if progress and progress != self._reported:
            with self._log.transaction() as db:
                _mark(db, Role.WORKERS, msgspec.json.encode(progress[0]))
            self._reported = progress
        time.sleep(0.1)

    def close(self) -> None:
        """There is no group to leave."""


def _create_tables(db: sqlite3.Connection) -> None:
    db.execute("CREATE TABLE topics (name TEXT PRIMARY KEY, id TEXT, start INTEGER, end INTEGER)")
    db.execute("CREATE TABLE marks (name TEXT PRIMARY KEY, value BLOB)")
    for topic in Topic:
        db.execute(
            f"CREATE TABLE {topic} (offset INTEGER PRIMARY KEY, timestamp INTEGER,"
            " key BLOB, value BLOB, headers BLOB)"
        )
        _start_topic(db, topic)
    # With this index, a new list replaces the one before it.
    db.execute("CREATE UNIQUE INDEX list_keys ON lists (key)")
    db.execute("CREATE INDEX tombstones ON lists (timestamp) WHERE value IS NULL")
    db.execute(f"PRAGMA user_version = {VERSION}")


def _start_topic(db: sqlite3.Connection, topic: Topic) -> None:
    db.execute("REPLACE INTO topics VALUES (?, ?, 0, 0)", (topic, str(uuid.uuid4())))


def _span(db: sqlite3.Connection, topic: Topic) -> tuple[str, int, int]:
    [span] = db.execute("SELECT id, start, end FROM topics WHERE name = ?", (topic,))
    return tuple(span)


def _mark(db: sqlite3.Connection, name: str, value: bytes) -> None:
    db.execute("REPLACE INTO marks VALUES (?, ?)", (name, value))


def _insert(db: sqlite3.Connection, messages: Sequence[Message]) -> None:
    """Many rows a statement, since each statement has to win the GIL back."""
    timestamp = now() // 1000
    for topic in {message.topic for message in messages}:
        own = [message for message in messages if message.topic is topic]
        end = _span(db, topic)[2]
        for first in range(0, len(own), _ROWS_PER_INSERT):
            chunk = own[first : first + _ROWS_PER_INSERT]
            values: list[Any] = []
            for offset, (_, value, key, _, headers) in enumerate(chunk, end + first):
                values += offset, timestamp, key, value, msgspec.msgpack.encode(headers)
            slots = ",".join(["(?, ?, ?, ?, ?)"] * len(chunk))
            db.execute(f"REPLACE INTO {topic} VALUES {slots}", values)
        db.execute("UPDATE topics SET end = ? WHERE name = ?", (end + len(own), topic))


def _first_after(db: sqlite3.Connection, topic: Topic, timestamp: float) -> int:
    query = f"SELECT offset FROM {topic} WHERE timestamp >= ? ORDER BY offset LIMIT 1"
    row = db.execute(query, (timestamp,)).fetchone()
    return int(row[0]) if row else _span(db, topic)[2]


def _cut(db: sqlite3.Connection, topic: Topic, start: int) -> None:
    db.execute(f"DELETE FROM {topic} WHERE offset < ?", (start,))
    db.execute("UPDATE topics SET start = max(start, ?) WHERE name = ?", (start, topic))
