"""The merge and its cursor, with no log. Times are small numbers of microseconds."""

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from antrail.consumers.journal.cursor import onwards, source, token
from antrail.consumers.journal.records import JOURNAL_SCHEMA
from antrail.consumers.sequencer import reorder
from antrail.consumers.sequencer.decode_records import Arrivals
from antrail.consumers.sequencer.reorder import ReorderBuffer
from antrail.eventlog.logs.rejects import reject_text

NOW = 10**9
ROW_BYTES = 80
BAD = None


def arrivals(partition, times, first=0):
    """One event a record. A time of BAD stands for a refused event."""
    events = [(token(offset), time) for offset, time in enumerate(times, first)]
    rows = [{"partition": partition, "token": e, "time": t} for e, t in events if t is not BAD]
    bad = [event for event, time in events if time is BAD]
    rejects = [(e, reject_text("bad", b"", source("t", partition, e), None)) for e in bad]
    batch = pa.RecordBatch.from_pylist(rows, JOURNAL_SCHEMA)
    keys = np.array([row["time"] for row in rows], np.int64)
    return Arrivals(batch, keys, keys, rejects)


def add(buffer, partition, times, first=0, now=NOW):
    buffer.add(partition, arrivals(partition, times, first), [0], now)


def times(released):
    return released.rows["time"].to_pylist()


def test_events_wait_until_their_arrival_has_settled():
    buffer = ReorderBuffer(1e6, 0)
    add(buffer, 0, [5, 3])
    add(buffer, 1, [4, 8], now=NOW + 10)
    assert times(buffer.release(NOW - 1, NOW - 1, [])) == []
    assert times(buffer.release(NOW, NOW, [])) == [3, 4, 5]
    assert times(buffer.release(NOW + 10, NOW + 10, [])) == [8]


def test_a_backlog_flows_up_to_its_slowest_partition_less_the_delay():
    buffer = ReorderBuffer(1e6, delay=2)
    add(buffer, 0, range(100))
    assert times(buffer.release(0, NOW + 2, behind=[0, 1])) == []
    add(buffer, 1, [50, 900, 901, 902])
    assert times(buffer.release(0, NOW + 1, behind=[1])) == []
    assert times(buffer.release(0, NOW + 2, behind=[1])) == list(range(49))


def test_ties_go_by_partition_and_offset():
    buffer = ReorderBuffer(1e6, 0)
    add(buffer, 1, [7, 7])
    add(buffer, 0, [7, 7])
    rows = buffer.release(NOW, NOW, []).rows
    assert rows["partition"].to_pylist() == [0, 0, 1, 1]
    assert rows["token"].to_pylist() == [token(0), token(1)] * 2


def test_a_full_buffer_waits_for_a_backlog_and_reads_only_that():
    buffer = ReorderBuffer(100 * ROW_BYTES, 0)
    add(buffer, 0, range(100, 200))
    add(buffer, 1, range(100, 200))
    assert times(buffer.release(0, 0, behind=[0, 1, 2])) == []
    assert buffer.to_pause(behind=[0, 1, 2]) == [0, 1]
    add(buffer, 2, range(50))
    assert times(buffer.release(0, 0, behind=[0, 1, 2])) == list(range(25))


def test_one_read_of_any_size_waits_for_the_other_partitions():
    buffer = ReorderBuffer(100 * ROW_BYTES, 0)
    add(buffer, 1, range(1, 2000, 2))
    assert times(buffer.release(0, 0, behind=[0])) == []
    add(buffer, 0, range(0, 2000, 2), now=NOW + 1)
    assert times(buffer.release(NOW + 1, NOW + 1, behind=[])) == list(range(2000))


def test_a_few_wrong_clocks_in_a_backlog_make_nobody_late():
    buffer, out = ReorderBuffer(500 * ROW_BYTES, 0), []
    for first in range(1000, 5000, 100):
        for partition in (0, 1):
            add(buffer, partition, [*range(first, first + 98), NOW - 1, 0], first)
            out += times(buffer.release(0, 0, behind=[0, 1]))
    right = [time for time in out if time]
    assert len(right) > 7000
    assert right == sorted(right)


def test_shuffled_input_cannot_grow_the_buffer_or_the_cursor(monkeypatch):
    monkeypatch.setattr(reorder, "MAX_BOUNDS", 100)
    buffer, rng = ReorderBuffer(400 * ROW_BYTES, 0), np.random.default_rng(0)
    for first in range(0, 10_000, 100):
        add(buffer, 0, rng.integers(NOW, size=100).tolist(), first, now=NOW + first)
        buffer.release(0, 0, behind=[0] if first % 1000 else [0, 1])
        assert len(buffer) <= 1200
        assert len(buffer.bounds(0)) <= 100


EVENTS = st.lists(st.integers(0, 9) | st.just(BAD), max_size=25)
STEPS = st.tuples(st.integers(0, 1), st.integers(1, 6), st.integers(0, 3), st.booleans())


@given(st.tuples(EVENTS, EVENTS), st.lists(STEPS, max_size=30), st.sampled_from([3, 8, 1000]))
def test_each_event_is_committed_once_through_any_crashes(partitions, steps, capacity):
    committed, todo = [], {0: [0], 1: [0]}
    crashed = True
    for clock, (partition, count, wait, crash) in enumerate(
        [*steps, (0, 99, 0, False), (1, 99, 0, False)], NOW
    ):
        if crashed:
            buffer, restored = ReorderBuffer(capacity * ROW_BYTES, 0), todo
            offsets = {p: source("t", p, bounds[0]).offset for p, bounds in todo.items()}
        read = partitions[partition][offsets[partition] :][:count]
        new = arrivals(partition, read, offsets[partition])
        buffer.add(partition, new, restored[partition], clock)
        offsets[partition] += len(read)
        rows, rejects, _ = buffer.release(clock - wait, clock, [0, 1])
        committed += [source("t", r["partition"], r["token"]) for r in rows.to_pylist()]
        committed += [reject.source for reject in rejects]
        todo = {p: buffer.bounds(p) + onwards(restored[p], offsets[p]) for p in todo}
        crashed = crash
    everything = [(p, offset) for p in (0, 1) for offset in range(len(partitions[p]))]
    assert sorted((each.partition, each.offset) for each in committed) == everything
