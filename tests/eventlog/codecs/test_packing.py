import pyarrow as pa
import pytest

from antrail.eventlog.codecs.packing import PACK_BYTES, pack, split, unpack
from antrail.eventlog.formats.batch import EVENT_SCHEMA, Kind, event_batch
from antrail.eventlog.formats.row_checks import faulty_rows

LIKE = {"kind": Kind.LIKE, "user": "u", "item": "i", "time": 5}


def test_wide_rows_are_split_by_bytes_and_come_back_equal():
    batch = event_batch(kind=[0] * 5000, user=["u" * 500] * 5000, item=list(map(str, range(5000))))
    values = [pack(piece, b"note") for piece in split(batch)]
    assert max(map(len, values)) < PACK_BYTES + 1000
    batches, notes = zip(*(unpack(value, EVENT_SCHEMA) for value in values), strict=True)
    assert (pa.concat_batches(batches), set(notes)) == (batch, {b"note"})


def test_damage_to_any_byte_gives_a_reason_or_a_sound_batch():
    value = pack(
        event_batch(kind=[0, 6], user=["u", None], item=["i", "j"], categories=[[], ["c"]])
    )
    refused = 0
    for at in range(len(value)):
        for damaged in (value[:at], value[:at] + b"\xff" + value[at + 1 :]):
            try:
                faulty_rows(unpack(damaged, EVENT_SCHEMA).batch, 10)
            except ValueError:
                refused += 1
    assert refused > len(value)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"kind": 77}, "kind"),
        ({"kind": None}, "kind"),
        ({"time": 11}, "future"),
        ({"time": -1}, "1970"),
        ({"user": None}, "user is missing"),
        ({"item": "i" * 513}, "longer"),
        ({"kind": Kind.RATING}, "finite"),
        ({"weight": float("nan")}, "weight"),
        ({"user_hash": 0}, "user_hash"),
        ({"kind": Kind.FORGET, "user": None, "user_hash": 7}, "user"),
        ({"type": "t" * 513}, "type"),
        ({"title": "t" * 1001}, "title"),
        ({"categories": ["c", None]}, "categories"),
        ({"text": "t" * 20_001}, "text"),
        ({"published": -(2**62)}, "published"),
        ({"published": 2**62}, "published"),
        *(({"vector": bad}, "vector") for bad in ([], [1, None], [float("inf")], [0] * 4097)),
    ],
)
def test_a_packed_row_obeys_the_rules_of_json_events(change, reason):
    faults = faulty_rows(pa.RecordBatch.from_pylist([LIKE, LIKE | change], EVENT_SCHEMA), 10)
    assert list(faults) == [1]
    assert reason in faults[1]
