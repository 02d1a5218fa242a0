"""The archive: every event that an engine has applied, except those erased or expired since.

Events gather in memory, and a thread of the archive's own writes them as segments. A segment is
never changed: one that must lose rows is written again under a new name.
"""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.formats.batch import Kind, filled, is_interaction, with_column
from antrail.state.arrays.hashing import hash_texts
from antrail.state.arrays.jit import Array
from antrail.state.core.admission import Admitted, Outcome
from antrail.state.learning.removal import Expiry
from antrail.state.storage import segments
from antrail.state.storage.folders import Folder
from antrail.state.storage.segments import ARCHIVE_SCHEMA, Contents, Segment, places_in_time
from antrail.state.storage.serial_executor import SerialExecutor

Applied = tuple[pa.RecordBatch, Admitted]

# Bounds on what waits in memory. A batch costs some kilobytes, however few rows it has.
_SEGMENT_ROWS = 1 << 19
_WAITING_BATCHES = 2000
# An `item` event with a text or a vector can be as large as a thousand likes.
_WAITING_CONTENT_BYTES = 64 << 20


class Archive:
    """One thread at a time may call `record`, `add`, `seed` and `seal`."""

    def __init__(self, folder: Folder, contents: Contents, expiry: Callable[[], Expiry]) -> None:
        """EventRows that the segments hold from `contents.stop` on are dropped."""
        self.folder = folder
        self._expiry = expiry
        self._waiting: list[Applied] = []
        self._waiting_rows = self._waiting_content = 0
        self._thread = SerialExecutor("archive")
        # What follows belongs to that thread. After a failed write, the next one takes it up.
        self._contents = contents
        self._unwritten: deque[list[Applied]] = deque()
        self._handed_over = self._taken_up = 0
        # By the hash of a user's id, the number of their last erasure that is not yet carried out.
        self._erasures: dict[int, int] = {}
        self._expired: Expiry | None = None
        # The files of the contents that checkpoints name, or are about to.
        self._promised = set(contents.names)

    def protect(self, names: Iterable[str]) -> None:
        """Keep these files too, until the next checkpoint."""
        self._promised.update(names)

    def seed(self, events: Iterable[pa.RecordBatch], revision: str) -> None:
        """Begin with events that stand in for the past of the state with this revision."""
        for batch in filter(len, events):
            self._append(_archived([_unapplied(batch)], self._contents.stop))
        self._contents = msgspec.structs.replace(
            self._contents, seeded_from=revision, seed_stop=self._contents.stop
        )

    def add(self, events: Iterable[pa.RecordBatch]) -> None:
        """Keep events that the engine is yet to learn from here."""
        for batch in filter(len, events):
            self.record([_unapplied(batch)])

    def record(self, applied: list[Applied]) -> None:
        for pair in applied:
            self._waiting.append(pair)
            self._waiting_rows += len(pair[0])
            self._waiting_content += _content_bytes(pair[0])
            if (
                self._waiting_rows >= _SEGMENT_ROWS
                or len(self._waiting) >= _WAITING_BATCHES
                or self._waiting_content >= _WAITING_CONTENT_BYTES
            ):
                self._hand_over(sealing=False)

    def seal(self) -> Future[Contents]:
        """The contents up to now, once they are written and all erasures are carried out."""
        return self._hand_over(sealing=True)

    def release_all_but(self, contents: Contents) -> None:
        """Call it once a checkpoint names these contents, the last that were sealed."""

        def release() -> None:
            self._promised = set(contents.names)
            self._delete_unused()

        self._thread.submit(release).result()

    def _hand_over(self, *, sealing: bool) -> Future[Contents]:
        self._unwritten.append(self._waiting)
        self._waiting, self._waiting_rows, self._waiting_content = [], 0, 0
        self._handed_over += 1
        return self._thread.submit(partial(self._write, self._handed_over, self._expiry(), sealing))

    def _write(self, handed_over: int, expiry: Expiry, sealing: bool) -> Contents:
        stop = self._contents.stop
        self._rewrite(lambda segment: segment.stop > stop, lambda rows: _numbers(rows) < stop)
        while self._taken_up < handed_over:
            if applied := self._unwritten[0]:
                rows = _archived(applied, self._contents.stop)
                forgets = rows.filter(rows["user_hash"].is_valid())
                self._append(rows)
                hashes, numbers = forgets["user_hash"].to_pylist(), forgets["number"].to_pylist()
                self._erasures |= zip(hashes, numbers, strict=True)
                if len(rows) and self._expired and places_in_time(rows).min() < expiry.oldest:
                    self._expired = None
            self._unwritten.popleft()
            self._taken_up += 1
        if expiry.oldest and expiry != self._expired:
            self._expire(expiry)
        if sealing:
            self._erase()
            self._promised.update(self._contents.names)
        self._delete_unused()
        return self._contents

    def _append(self, rows: pa.Table) -> None:
        """Small segments before these rows join them, so that there are few files and each row is
        written only a few times."""
        if len(rows):
            kept, stop = list(self._contents.segments), self._contents.stop + len(rows)
            while kept and kept[-1].rows <= min(2 * len(rows), _SEGMENT_ROWS - len(rows)):
                rows = pa.concat_tables([segments.read(self.folder, kept.pop()), rows])
            written = (*kept, segments.write(self.folder, rows))
            self._contents = msgspec.structs.replace(self._contents, segments=written, stop=stop)

    def _expire(self, expiry: Expiry) -> None:
        def has_expired_rows(segment: Segment) -> bool:
            return segment.oldest is not None and segment.oldest < expiry.oldest

        def stays(rows: pa.Table) -> Array:
            times = places_in_time(rows)
            is_recent = (times >= expiry.oldest) | (times == expiry.spared)
            return np.asarray(is_recent | ~is_interaction(rows["kind"].to_numpy()))

        self._rewrite(has_expired_rows, stays)
        self._expired = expiry

    def _erase(self) -> None:
        if not self._erasures:
            return
        hashes = pa.array(self._erasures, pa.uint64())
        erased_at = np.array([*self._erasures.values(), 0])

        def stays(rows: pa.Table) -> Array:
            users = hash_texts(rows["user"].combine_chunks())
            which = pc.index_in(users, hashes).fill_null(-1).to_numpy()
            return np.asarray(_numbers(rows) >= erased_at[which])

        def has_erased_rows(segment: Segment) -> bool:
            return not stays(segments.read(self.folder, segment, ["user", "number"])).all()

        self._rewrite(has_erased_rows, stays)
        self._erasures = {}

    def _rewrite(
        self, is_affected: Callable[[Segment], bool], stays: Callable[[pa.Table], Array]
    ) -> None:
        kept = []
        for segment in self._contents.segments:
            if not is_affected(segment):
                kept.append(segment)
                continue
            rows = segments.read(self.folder, segment)
            rows = rows.filter(stays(rows))
            if len(rows):
                kept.append(
                    segments.write(self.folder, rows) if len(rows) < segment.rows else segment
                )
        self._contents = msgspec.structs.replace(self._contents, segments=tuple(kept))

    def _delete_unused(self) -> None:
        delete_all_but(self.folder, self._promised.union(self._contents.names))


def delete_all_but(folder: Folder, names: Iterable[str]) -> None:
    for name in set(folder.names()).difference(names):
        if segments.FILE_NAME.fullmatch(name):
            folder.delete(name)


def _unapplied(events: pa.RecordBatch) -> Applied:
    """An interaction with no time is placed at the newest time before it."""
    times = filled(events["time"], 0)
    clocks = np.maximum.accumulate(times * is_interaction(events["kind"].to_numpy()))
    return events, Admitted(np.zeros(len(events), np.uint8), times, clocks)


def _content_bytes(events: pa.RecordBatch) -> int:
    columns = events["text"], events["vector"]
    return sum(column.nbytes for column in columns if column.null_count < len(events))


def _numbers(rows: pa.Table) -> Array:
    numbers: Array = rows["number"].to_numpy()
    return numbers


def _archived(applied: list[Applied], first: int) -> pa.Table:
    """The rows that changed the state. An erasure keeps only a hash of its user's id."""
    batches, admitted = zip(*applied, strict=True)
    events = pa.concat_batches(batches)
    outcomes, times, clocks = map(np.concatenate, zip(*admitted, strict=True))
    kinds = events["kind"].to_numpy()
    if (is_forget := kinds == Kind.FORGET).any():
        hashes = hash_texts(events["user"]) | filled(events["user_hash"], 0)
        events = with_column(events, "user_hash", pa.array(hashes, mask=~is_forget))
        events = with_column(events, "user", pc.if_else(is_forget, None, events["user"]))
        events = with_column(events, "time", pc.if_else(is_forget, times, events["time"]))
    is_placed = is_interaction(kinds) & events["time"].is_valid().to_numpy(zero_copy_only=False)
    changed = outcomes <= Outcome.LATE
    added = pa.array(first - 1 + changed.cumsum()), pa.array(clocks, mask=is_placed)
    rows = pa.Table.from_arrays([*events.columns, *added], schema=ARCHIVE_SCHEMA)
    return rows if changed.all() else rows.filter(changed)
