import json
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from antrail.eventlog.codecs.batches import MANY
from antrail.eventlog.codecs.decoding import MAX_EVENTS, MAX_RECORD_BYTES, EventDecoder
from antrail.eventlog.fields import shapes
from antrail.eventlog.formats.batch import EVENT_SCHEMA, Kind
from antrail.eventlog.formats.event_types import EventSettings
from antrail.eventlog.formats.events import now
from antrail.eventlog.formats.row_checks import faulty_rows

DECODER = EventDecoder(EventSettings(types={"ping": "ignore"}, weights={"purchase": 3}))
GOOD = b'{"user": "u", "item": "a,]}\\""}'
BAD_EVENTS = {
    "null": (b"null", "Expected `object`"),
    "nan": (b'{"user": "u", "item": "i", "type": "rating", "value": NaN}', "malformed"),
    "infinite": (b'{"user": "u", "item": "i", "type": "rating", "value": 1e999}', "out of range"),
    "no value": (b'{"user": "u", "item": "i", "type": "rating"}', "finite number"),
    "not utf-8": (b'{"user": "\xff", "item": "i"}', "UTF-8"),
    "deep": (b'{"item": "i", "user": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "nested"),
    "endless id": (b'{"user": "' + b"u" * 100_000 + b'", "item": "i"}', "longer than 512"),
    "wide id": (f'{{"user": "{"語" * 171}", "item": "i"}}'.encode(), "longer than 512"),
    "odd id": (b'{"user": true, "item": "i"}', "user is neither text nor a number"),
    "too many items": (b'{"user": "u", "items": [' + b"1," * 1000 + b"1]}", "more than 1000"),
    "wide": (json.dumps(dict.fromkeys(range(10_001))).encode(), "over 10000 fields"),
    "no user": (b'{"user": "", "item": "i"}', "user is missing"),
    "no item": (b'{"user": "u"}', "item is missing"),
    "unknown type": (b'{"user": "u", "item": "i", "type": "remove_from_cart"}', "events.types"),
    "future": (b'{"user": "u", "item": "i", "time": "2999-01-01"}', "future"),
    "odd time": (b'{"user": "u", "item": "i", "time": [1]}', "time is"),
    "endless vector": (b'{"type": "item", "item": "i", "vector": [1e999]}', "finite numbers"),
    "text not utf-8": (b'{"type": "item", "item": "i", "text": "\xff"}', "UTF-8"),
    "item twice": (b'{"user": "u", "item": "i", "items": ["j"]}', "both"),
}


def rows(decoded):
    return [{k: v for k, v in row.items() if v is not None} for row in decoded.batch.to_pylist()]


def test_each_type_becomes_its_rows():
    events = [
        {"user": 7, "item": "i", "time": "1970-01-01T00:00:02Z", "extra": {"a": 1}},
        {"user": "u", "items": ["a", 2], "type": "impression", "id": "e"},
        {"user": "u", "item": "i", "type": "rating", "value": "4"},
        {"user": "u", "item": "i", "type": "ping"},
        {"user": "u", "item": "i", "type": "Purchase"},
        {"user": "u", "type": "forget"},
        {"item": "i", "type": "item", "title": "T", "categories": ["c"], "available": False},
    ]
    decoded = DECODER.decode_records([json.dumps(events).encode()], [5])
    usual = {"time": 5, "user": "u"}
    assert rows(decoded) == [
        usual | {"kind": Kind.LIKE, "user": "7", "item": "i", "time": 2_000_000},
        usual | {"kind": Kind.IMPRESSION, "type": "impression", "item": "a", "id": "e"},
        usual | {"kind": Kind.IMPRESSION, "type": "impression", "item": "2", "id": "e\x1f1"},
        usual | {"kind": Kind.RATING, "type": "rating", "item": "i", "value": 4.0},
        usual | {"kind": Kind.LIKE, "type": "purchase", "item": "i", "weight": 3.0},
        usual | {"kind": Kind.FORGET, "type": "forget"},
        {"time": 5, "kind": Kind.ITEM, "type": "item", "item": "i"}
        | {"title": "T", "categories": ["c"], "available": False},
    ]
    assert decoded.events.tolist() == [0, 1, 1, 2, 4, 5, 6]
    assert decoded.batch.schema == EVENT_SCHEMA
    assert not decoded.refusals


@pytest.mark.parametrize(("bad", "reason"), BAD_EVENTS.values(), ids=BAD_EVENTS)
def test_a_bad_event_is_refused_and_its_neighbours_kept(bad, reason):
    three = [GOOD, bad, GOOD]
    records = DECODER.decode_records(three, [1, 1, 1])
    assert records.records.tolist() == [0, 2]
    assert [refusal.record for refusal in records.refusals] == [1]
    for body in (b"[" + b",".join(three) + b"]", b"\r\n\n".join(three)):
        decoded = DECODER.decode_body(body, 1)
        assert decoded.events.tolist() == [0, 2]
        [refusal] = decoded.refusals
        assert (refusal.event, refusal.text) == (1, bad)
        assert reason in refusal.reason


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (None, "empty"),
        (b" " * MAX_RECORD_BYTES + GOOD, "over 1048576 bytes"),
        (b"[" + b"{}," * MAX_EVENTS + b"{}]", "more than 65536"),
        (b"[" * 500_000, "Expected `object`"),
        (b"[" + GOOD + b"," + GOOD[:9], "Expected `object`"),
    ],
    ids=["null", "oversized", "too many", "deep", "cut short"],
)
def test_a_bad_record_is_refused_whole(value, reason):
    decoded = DECODER.decode_records([value], [1])
    [refusal] = decoded.refusals
    assert reason in refusal.reason
    assert len(decoded.batch) == 0


@pytest.mark.parametrize("value", [b"1e999", b'"caf\xe9"'])
def test_an_ignored_field_may_hold_what_cannot_be_decoded(value):
    events = [b'{"user": "u", "item": "i", "%s": %s}' % (n, value) for n in (b"note", b"rating")]
    decoded = DECODER.decode_records(events, [1, 1])
    assert decoded.records.tolist() == [0]
    assert [refusal.record for refusal in decoded.refusals] == [1]


def test_short_items_cannot_expand_without_limit():
    event = json.dumps({"user": "u" * 500, "items": [1] * 1000}, separators=",:")
    decoded = DECODER.decode_body(f"[{','.join([event] * 400)}]".encode(), 1)
    assert len(decoded.batch) == 55_000
    assert [refusal.event for refusal in decoded.refusals] == list(range(55, 400))


def test_a_body_may_be_indented_and_have_a_byte_order_mark():
    body = json.dumps({"user": "u", "item": "i"}, indent=2).encode("utf-8-sig")
    assert len(DECODER.decode_body(body, 1).batch) == 1


def test_dicts_may_hold_datetimes_or_no_time():
    like = {"user": "u", "item": "i"}
    decoded = DECODER.decode_objects(
        [
            like | {"time": datetime(1970, 1, 1, 0, 0, 3, tzinfo=UTC)},
            like | {"type": "rating", "value": float("nan")},
            like | {"user": "\ud800"},
            like,
        ]
    )
    assert decoded.batch["time"].to_pylist() == [3_000_000, None]
    assert [refusal.event for refusal in decoded.refusals] == [1, 2]


NUMERIC_TIMES = [5, 20240105, 10**9, 10**12, 10**15 + 1, 10**18 + 1, 10**25, -1, 1.5]
SPELLED_TIMES = ["2001-02-03", "2001-02-03T04:05:06.7+01:30", "1969-12-31T23:59:59Z", "20010203"]
ODD_VALUES = [None, "", " ", "NA", 0, 1, -2, 2**70, 4.5, 7.0, 1e20, 1e-9, True, False, "3", "yes"]
ODD_VALUES += [
    "語",
    "1,234",
    " x ",
    "1.5E+15",
    "u" * 513,
    "a|b",
    [],
    ["a", 1],
    {"id": 1},
    [{"id": 1}],
]
TYPES = [None, "", "Purchase", "view", "rating", "impression", "forget", "item", "ping", "what", 3]
NAMES = (
    "userId anonymousId sku items shown id value rating clicked label qty title liked properties"
)
EVENTS = st.builds(
    dict.__or__,
    st.fixed_dictionaries(
        {"user": st.sampled_from(["u", 7]), "item": st.sampled_from(["i", 0])},
        optional={
            "type": st.sampled_from(TYPES),
            "time": st.sampled_from([0, None, *NUMERIC_TIMES, *SPELLED_TIMES]),
        },
    ),
    st.dictionaries(
        st.sampled_from(["user", "item", "event", "date", *NAMES.split()]),
        st.sampled_from(ODD_VALUES),
        max_size=3,
    ),
)


@given(st.lists(EVENTS, min_size=1, max_size=4))
@settings(max_examples=600)
def test_many_records_decode_as_each_does_alone(events):
    assert_many_decode_as_few(events)


def assert_many_decode_as_few(events):
    values = [json.dumps(event).encode() for event in events]
    alone = [DECODER.decode_records([value], [3]) for value in values]
    many = DECODER.decode_records(values * MANY, [3] * len(values) * MANY)
    assert many.batch == pa.concat_batches([each.batch for each in alone] * MANY)
    reasons = [refusal.reason for each in alone for refusal in each.refusals]
    assert [refusal.reason for refusal in many.refusals] == reasons * MANY


def test_what_is_remembered_of_field_names_is_limited(monkeypatch):
    monkeypatch.setattr(shapes, "_MEMORY", 20_000)
    decoder = EventDecoder(EventSettings())
    events = [{"userId": n, "item": "i", "rating": n, f"note{n}": 1} for n in range(500)]
    decoded = decoder.decode_body(json.dumps(events).encode(), 1)
    assert decoded.batch["value"].to_pylist() == list(range(500))
    assert len(decoder._shapes._memory.shapes) < 50


@pytest.mark.parametrize("other", [None, 10**9, "2001-02-03 04:05Z"])
@pytest.mark.parametrize("time", NUMERIC_TIMES + SPELLED_TIMES)
def test_a_column_of_times_is_read_as_each_is_alone(time, other):
    times = [other or time, time]
    assert_many_decode_as_few([{"user": "u", "item": "i", "time": each} for each in times])


@given(st.lists(st.sampled_from([b"[", b"]", b"{", b"}", b",", b'"', b"\\", b"\xff", b"1", GOOD])))
def test_any_bytes_give_rows_or_refusals(pieces):
    value = b"".join(pieces)
    decoded = DECODER.decode_records([value], [1])
    assert len(decoded.batch) or decoded.refusals or value == b"[]"


ANY_NAME = st.sampled_from(
    [
        *NAMES.split(),
        "user",
        "item",
        "type",
        "time",
        "date",
        "hour",
        "year",
        "month",
        "day",
        "fields",
        "name",
        "$oid",
        "category",
        "in_stock",
        "data.qty",
        "",
    ]
)
ANY_VALUE = st.recursive(
    st.sampled_from([*ODD_VALUES, *TYPES, "9:05", "45322", "1/2/24", "[a", "a-1 b-0", 1e308])
    | st.text("0123456789-:/ .,eE+[]{}'\"|T²٣", max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ANY_NAME, inner, max_size=3),
    max_leaves=5,
)


@given(st.lists(st.dictionaries(ANY_NAME, ANY_VALUE, max_size=4), min_size=1, max_size=3))
@settings(max_examples=300)
def test_any_fields_give_sound_rows_or_refusals(extras):
    events = [{"user": "u", "item": "i"} | extra for extra in extras]
    for copies in (1, MANY):
        decoded = DECODER.decode_body(json.dumps(events * copies).encode(), 1)
        assert faulty_rows(decoded.batch, now() + DECODER.max_ahead) == {}
        assert {refusal.event for refusal in decoded.refusals}.isdisjoint(decoded.events.tolist())


def test_a_like_is_not_refused_for_content_that_it_does_not_use():
    decoded = DECODER.decode_body(b'{"user": "u", "item": "i", "summary": "caf\xe9"}', 5)
    assert (len(decoded.batch), decoded.refusals) == (1, [])
