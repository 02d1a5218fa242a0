import json

import pytest

from antrail.consumers.intake import Intake
from antrail.consumers.reorder import ReorderBuffer
from antrail.eventlog.batch import Kind, event_batch
from antrail.eventlog.decoding import EventDecoder
from antrail.eventlog.event_types import EventSettings
from antrail.eventlog.feed import KEEP_ORDER
from antrail.eventlog.log import Record
from antrail.eventlog.packing import pack
from tests.sites import START_MS

HOUR_MS = 3_600_000
LIKE = {"user": "u", "item": "i"}


def sequenced(*stamped, read_at=START_MS + HOUR_MS):
    """The (kind, time in ms) of the rows that records of (timestamp, value) give, in order."""
    records = [
        Record(offset, stamp, value if isinstance(value, bytes) else json.dumps(value).encode())
        for offset, (stamp, value) in enumerate(stamped)
    ]
    buffer, now = ReorderBuffer(1e9, 0), read_at * 1000
    for arrivals in Intake(EventDecoder(EventSettings()), "topic", 0).read(records, now):
        buffer.add(0, arrivals, [0], now)
    rows = buffer.release(now, now, []).rows.to_pylist()
    return [(row["kind"], row["time"] and row["time"] // 1000) for row in rows]


@pytest.mark.parametrize("read_at", [START_MS + 1000, START_MS + HOUR_MS])
@pytest.mark.parametrize("pause", [0, 1000])
def test_a_fast_clock_yields_to_the_stamp_whenever_it_is_read(read_at, pause):
    like, forget = LIKE | {"time": START_MS + 6000}, {"user": "u", "type": "forget"}
    rows = sequenced((START_MS, like), (START_MS + pause, forget), read_at=read_at)
    assert rows == [(Kind.LIKE, START_MS), (Kind.FORGET, START_MS + pause)]


@pytest.mark.parametrize("stamp", [-1, 0, 1, START_MS - HOUR_MS, START_MS])
def test_an_old_or_missing_stamp_leaves_the_time_alone(stamp):
    assert sequenced((stamp, LIKE | {"time": START_MS})) == [(Kind.LIKE, START_MS)]


def test_a_packed_row_that_was_in_the_future_stays_refused():
    batch = event_batch(kind=[Kind.LIKE], user=["u"], item=["i"], time=[START_MS * 1000])
    assert sequenced((START_MS - HOUR_MS, pack(batch))) == []


@pytest.mark.parametrize("kind", [Kind.ITEM, Kind.FORGET, Kind.UNLIKE])
def test_replayed_rows_with_no_time_keep_their_place(kind):
    replayed = pack(event_batch(kind=[kind], user=["u"], item=["i"]), KEEP_ORDER)
    rows = sequenced((START_MS, LIKE), (START_MS + 1, replayed), (START_MS + 2, LIKE))
    assert rows == [(Kind.LIKE, START_MS), (kind, None), (Kind.LIKE, START_MS + 2)]
