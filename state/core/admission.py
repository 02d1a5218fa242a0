"""Decides which rows change the state, and keeps the event clock."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import Kind, filled
from antrail.state.arrays import keylog
from antrail.state.arrays.hashing import hash_texts, mix
from antrail.state.arrays.jit import Array, kernel, step, uint64
from antrail.state.arrays.keylog import NEVER, KeyLog, put, stamp_of
from antrail.state.core.settings import LARGEST_RATING, ModelSettings


class Outcome(IntEnum):
    """What became of a row. APPLIED and LATE rows changed the state; those above DUPLICATE were
    refused."""

    APPLIED = 0
    LATE = 1
    DUPLICATE = 2
    BEFORE_FORGET = 3
    OUT_OF_SCALE = 4
    EXPIRED = 5

    @property
    def reason(self) -> str:
        return _REASONS[self]


_REASONS = {
    Outcome.APPLIED: "applied",
    Outcome.LATE: "applied after newer events",
    Outcome.DUPLICATE: "already applied",
    Outcome.BEFORE_FORGET: "the event is from before its user was forgotten",
    Outcome.OUT_OF_SCALE: "the rating is outside rating.scale, which unset is ±1,000,000",
    Outcome.EXPIRED: "the event is older than the setting retention.days keeps",
}

# `bare_retry_ids` counts those from checkpoint format 1, which are kept by their text alone.
TOTALS = np.dtype(
    [(name, np.int64) for name in ("events", "erasures", "clock", "retry_ids", "bare_retry_ids")]
)
# The stamp of a fingerprint whose row has no time, and so is never refused as too old.
FOREVER = np.iinfo(np.int64).max


class Rules(NamedTuple):
    lowest_rating: float
    highest_rating: float
    retry_horizon: int
    retention: int


class Memory(NamedTuple):
    """Retry ids are stamped with how many came before them, the others with a time."""

    retries: KeyLog
    fingerprints: KeyLog
    forgotten: KeyLog
    totals: Array


class HashedRows(NamedTuple):
    """A batch's columns, with ids hashed. 0 stands for no hash and NEVER for no time.

    A row that has no time happens now, unless it is `from_the_past`, as a table's rows are.
    """

    times: Array
    kinds: Array
    values: Array
    users: Array
    named: Array
    items: Array
    retries: Array
    fingerprints: Array
    from_the_past: bool


class Admitted(NamedTuple):
    """For each row: its outcome, its time, and the clock once it has been applied. A forget's time
    is the earliest that its user's events may have from then on."""

    outcomes: Array
    times: Array
    clocks: Array


def hashed_rows(batch: pa.RecordBatch, from_the_past: bool = False) -> HashedRows:
    users, retries = hash_texts(batch["user"]), hash_texts(batch["id"])
    return HashedRows(
        times=filled(batch["time"], NEVER),
        kinds=filled(batch["kind"], 0),
        values=filled(batch["value"], np.nan),
        users=np.where(users, users, filled(batch["user_hash"], 0)),
        named=users != 0,
        items=hash_texts(batch["item"]) if retries.any() else retries,
        retries=retries,
        fingerprints=filled(batch["fingerprint"], 0),
        from_the_past=from_the_past,
    )


class Admission:
    def __init__(self, settings: ModelSettings, saved: Mapping[str, Array] | None = None) -> None:
        self.configure(settings)
        self._totals = saved["admission.totals"] if saved else np.zeros(1, TOTALS)
        self._logs = {
            name: keylog.new_keylog(
                saved[f"admission.{name}"] if saved else np.zeros(0, keylog.ENTRY)
            )
            for name in ("retries", "fingerprints", "forgotten")
        }

    def configure(self, settings: ModelSettings) -> None:
        lowest, highest = settings.rating.scale or (-LARGEST_RATING, LARGEST_RATING)
        self._rules = Rules(
            float(lowest), float(highest), settings.retries.horizon, settings.retention.microseconds
        )

    @property
    def events(self) -> int:
        return int(self._totals["events"][0])

    @events.setter
    def events(self, count: int) -> None:
        self._totals["events"] = count

    @property
    def erasures(self) -> int:
        return int(self._totals["erasures"][0])

    @property
    def clock(self) -> int:
        return int(self._totals["clock"][0])

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for log in self._logs.values() for array in log)

    def admit(self, rows: HashedRows) -> Admitted:
        count = len(rows.kinds)
        admitted = Admitted(np.zeros(count, np.uint8), *np.zeros((2, count), np.int64))
        _admit(self._memory_for(rows, will_grow=True), self._rules, rows, admitted)
        return admitted

    def screen(self, rows: HashedRows) -> Array:
        """The refusals and duplicates that `admit` would find now, remembering nothing."""
        outcomes = np.zeros(len(rows.kinds), np.uint8)
        _screen(self._memory_for(rows, will_grow=False), self._rules, rows, outcomes)
        return outcomes

    def erased(self) -> Array:
        """The hash of each forgotten user's id, with the earliest time that is accepted of them."""
        return keylog.since(self._logs["forgotten"], NEVER)

    def adopt_duplicates(self, saved: Mapping[str, Array]) -> None:
        """Know the replayed rows and the retry ids that another state's `dump` knows."""
        totals, theirs = self._totals[0], saved["admission.totals"][0]
        for name in ("fingerprints", "retries"):
            own, other = (
                keylog.since(self._logs[name], self._oldest(name)),
                saved[f"admission.{name}"],
            )
            missing = other[~np.isin(other["key"], own["key"])]
            self._logs[name] = keylog.new_keylog(np.concatenate([missing, own]))
        if len(missing):
            # The two states have counted their retry ids differently. Each id keeps its age.
            count, stamps = theirs["retry_ids"], self._logs["retries"].entries["stamp"]
            stamps[len(missing) :] += count - totals["retry_ids"]
            totals["retry_ids"], totals["bare_retry_ids"] = count, theirs["bare_retry_ids"]

    def dump(self) -> dict[str, Array]:
        logs = self._logs.items()
        saved = {f"admission.{name}": keylog.since(log, self._oldest(name)) for name, log in logs}
        return saved | {"admission.totals": self._totals.copy()}

    def _oldest(self, name: str) -> int:
        if name == "retries":
            return int(self._totals["retry_ids"][0]) - self._rules.retry_horizon
        return _oldest_time(self._rules, self.clock) if name == "fingerprints" else NEVER

    def _memory_for(self, rows: HashedRows, *, will_grow: bool) -> Memory:
        """A log is indexed only once rows need it, which keeps a restart quick."""
        needs = {
            "retries": np.count_nonzero(rows.retries),
            "fingerprints": np.count_nonzero(rows.fingerprints),
            "forgotten": np.count_nonzero(rows.kinds == Kind.FORGET) + 1,
        }
        for name, extra in needs.items():
            if extra:
                room = int(extra) * will_grow
                self._logs[name] = keylog.reserve(self._logs[name], room, self._oldest(name))
        return Memory(**self._logs, totals=self._totals)


@step
def _oldest_time(rules: Rules, clock: int) -> int:
    return clock - rules.retention if rules.retention else NEVER + 1


@step
def _outcome(memory: Memory, rules: Rules, rows: HashedRows, row: int) -> int:
    if _seen_before(memory, rules, rows, row):
        return Outcome.DUPLICATE.value
    kind, time = rows.kinds[row], rows.times[row]
    if kind == Kind.RATING and not rules.lowest_rating <= rows.values[row] <= rules.highest_rating:
        return Outcome.OUT_OF_SCALE.value
    if kind < Kind.FORGET:
        if time != NEVER and time < _oldest_time(rules, memory.totals[0].clock):
            return Outcome.EXPIRED.value
        happens_now = time == NEVER and not (rows.from_the_past or rows.fingerprints[row])
        if not happens_now and time < stamp_of(memory.forgotten, rows.users[row]):
            return Outcome.BEFORE_FORGET.value
    return Outcome.APPLIED.value


@step
def _retry_key(rows: HashedRows, row: int) -> int:
    """A retry repeats its event, so the same id on another user, item or kind is no retry."""
    subject = mix(mix(rows.users[row], uint64(rows.kinds[row])), rows.items[row])
    return uint64(mix(subject, rows.retries[row]))


@step
def _seen_before(memory: Memory, rules: Rules, rows: HashedRows, row: int) -> bool:
    totals, fingerprint = memory.totals[0], rows.fingerprints[row]
    if rows.retries[row]:
        horizon = totals.retry_ids - rules.retry_horizon
        if stamp_of(memory.retries, _retry_key(rows, row)) >= horizon:
            return True
        may_be_bare = totals.bare_retry_ids > max(horizon, 0) and rows.kinds[row] != Kind.FORGET
        if may_be_bare and stamp_of(memory.retries, rows.retries[row]) >= horizon:
            return True
    oldest = _oldest_time(rules, totals.clock)
    return bool(fingerprint != 0 and stamp_of(memory.fingerprints, fingerprint) >= oldest)


@step
def _remember(memory: Memory, rows: HashedRows, row: int, time: int) -> None:
    is_forget = rows.kinds[row] == Kind.FORGET
    if rows.retries[row]:
        put(memory.retries, _retry_key(rows, row), memory.totals[0].retry_ids)
        memory.totals[0].retry_ids += 1
    if rows.fingerprints[row]:
        is_untimed = rows.times[row] == NEVER and rows.kinds[row] != Kind.ITEM
        put(
            memory.fingerprints,
            rows.fingerprints[row],
            FOREVER if is_untimed or is_forget else time,
        )
    if is_forget and time > stamp_of(memory.forgotten, rows.users[row]):
        put(memory.forgotten, rows.users[row], time)


@kernel
def _admit(memory: Memory, rules: Rules, rows: HashedRows, admitted: Admitted) -> None:
    """outcomes[r] = outcome(rows[r]), given the rows before it; clocks[r] = max(times[0 … r])"""
    totals = memory.totals[0]
    for row in range(len(rows.kinds)):
        time = totals.clock if rows.times[row] == NEVER else rows.times[row]
        # An erasure comes after all that was applied before it, whatever time it claims. One from
        # the archive, which names nobody, has had its time settled already.
        if rows.kinds[row] == Kind.FORGET and rows.named[row]:
            time = max(time, totals.clock + 1)
        admitted.outcomes[row] = _outcome(memory, rules, rows, row)
        if admitted.outcomes[row] == Outcome.APPLIED:
            _remember(memory, rows, row, time)
            totals.events += 1
            totals.erasures += rows.kinds[row] == Kind.FORGET
            # Only what users do moves the clock: a catalogue upload must not age a replayed past.
            if rows.kinds[row] < Kind.FORGET:
                if time < totals.clock:
                    admitted.outcomes[row] = Outcome.LATE
                totals.clock = max(totals.clock, time)
        admitted.times[row], admitted.clocks[row] = time, totals.clock


@kernel
def _screen(memory: Memory, rules: Rules, rows: HashedRows, outcomes: Array) -> None:
    """outcomes[r] = outcome(rows[r]), as if it were the only row"""
    for row in range(len(outcomes)):
        outcomes[row] = _outcome(memory, rules, rows, row)
