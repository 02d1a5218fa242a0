import json

import pytest

from antrail.consumers.sequencer.decode_records import RecordDecoder
from antrail.consumers.sequencer.reorder import ReorderBuffer
from antrail.eventlog.codecs.decoding import EventDecoder
from antrail.eventlog.codecs.packing import pack
from antrail.eventlog.formats.batch import EVENT_SCHEMA, Kind, event_batch
from antrail.eventlog.formats.event_types import EventSettings
from antrail.eventlog.logs.protocol import Record
from antrail.eventlog.logs.replay_client import KEEP_ORDER
from tests.sites import START_MS
from tests.state.support import engine_after

HOUR_MS = 3_600_000
LIKE = {"user": "u", "item": "i"}
FORGET = {"user": "u", "type": "forget"}


def in_order(*stamped, read_at=START_MS + HOUR_MS):
    """The rows that records of (timestamp, value) give."""
    records = [
        Record(offset, stamp, value if isinstance(value, bytes) else json.dumps(value).encode())
        for offset, (stamp, value) in enumerate(stamped)
    ]
    buffer, now = ReorderBuffer(1e9, 0), read_at * 1000
    for arrivals in RecordDecoder(EventDecoder(EventSettings()), "topic", 0).read(records, now):
        buffer.add(0, arrivals, [0], now)
    return buffer.release(now, now, []).rows


def sequenced(*stamped, **options):
    """Each row's kind and its time in ms."""
    rows = in_order(*stamped, **options).to_pylist()
    return [(row["kind"], row["time"] and row["time"] // 1000) for row in rows]


@pytest.mark.parametrize("read_at", [START_MS + 1000, START_MS + HOUR_MS])
@pytest.mark.parametrize("pause", [0, 1000])
def test_a_fast_clock_yields_to_the_stamp_whenever_it_is_read(read_at, pause):
    like, forget = LIKE | {"time": START_MS + 6000}, {"user": "u", "type": "forget"}
    rows = sequenced((START_MS, like), (START_MS + pause, forget), read_at=read_at)
    assert rows == [(Kind.LIKE, START_MS), (Kind.FORGET, START_MS + pause + 1)]


@pytest.mark.parametrize("early", [0, 400, 2000, 20 * 24 * HOUR_MS, 900 * 24 * HOUR_MS])
@pytest.mark.parametrize("own_stamp", [True, False])
def test_a_forget_follows_what_was_sent_before_it_whatever_its_time(early, own_stamp):
    forget = FORGET | {"time": START_MS - early}
    rows = sequenced((START_MS, LIKE), (START_MS - early * own_stamp, forget))
    assert [kind for kind, _ in rows] == [Kind.LIKE, Kind.FORGET]


def test_what_follows_a_forget_in_the_same_millisecond_comes_after_it():
    sent = [LIKE, FORGET, LIKE, FORGET, LIKE | {"item": "kept"}]
    for records in ([(START_MS, one) for one in sent], [(START_MS, sent)]):
        engine = engine_after()
        assert not engine.apply(in_order(*records).select(EVENT_SCHEMA.names)).any()
        assert [one.item for one in engine.history("u")] == ["kept"]


def test_a_forget_moves_no_other_users_event():
    others = [LIKE | {"user": "other", "time": START_MS - back} for back in (3000, 1000)]
    rows = sequenced((START_MS, [others[0], FORGET | {"time": START_MS - 2000}, others[1]]))
    assert [time - START_MS for _, time in rows] == [-3000, -1000, 1]


def test_a_forget_within_an_old_history_keeps_its_place():
    times = [START_MS - days * 24 * HOUR_MS for days in (90, 80, 70)]
    sent = [one | {"time": time} for one, time in zip((LIKE, FORGET, LIKE), times, strict=True)]
    assert [time for _, time in sequenced(*((START_MS, one) for one in sent))] == times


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
