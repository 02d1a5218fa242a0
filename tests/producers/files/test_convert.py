import json

import pytest

from antrail.eventlog.decoding import EventDecoder
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.event_types import EventSettings
from antrail.producers.files import text


@pytest.mark.parametrize(
    ("spelling", "meant"),
    [
        ("0104257", "0104257"),
        ("-8845298781299428018", "-8845298781299428018"),
        ("17850.0", "17850"),
        ('"17850,0"', "17850"),
        ("1.785E+04", "17850"),
        ("1.10", "1.10"),
        ("2.000", "2.000"),
        ("17850.000", "17850"),
        ('"151,603,712"', "151603712"),
        ("Zoe\u0308", "Zoë"),
        ("Zoë览冲番唉览冲", "Zoë览冲番唉览冲"),
        ("85123E1", "85123E1"),
        (" u1 ", "u1"),
        (" Dota 2 ", "Dota 2"),
        ("Universe Sandbox ", "Universe Sandbox "),
        ("Nan", "Nan"),
    ],
)
def test_ids_stay_text(read, spelling, meant):
    assert read(f"user,item\n{spelling},x\n")["user"] == [meant]


def test_an_id_that_a_spreadsheet_rounded_stops_the_reading(read):
    with pytest.raises(AntrailError, match=r"-8\.8453E\+18 was stored as a rounded number"):
        read("user,item\n-8.8453E+18,x\n")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        *[(f"{user},x,buy,1,,5", "no user") for user in ("", " ", "NA", "null", "NaN", "#N/A")],
        ("b,,buy,1,,5", "no item"),
        (f"b,{'x' * 513},buy,1,,5", "an id of over 512 bytes"),
        ("b,x,,1,,5", "no type"),
        ("b,x,scroll,1,,5", "an ignored type"),
        ("b,x,Remove,1,,5", "unknown type 'Remove' (add --types Remove=like, or =ignore)"),
        *[(f"b,x,buy,{n},,5", "a negative quantity") for n in ("-1", "(2)", "3-", '"-1,200.5"')],
        ("b,x,buy,0,,5", "a quantity of zero"),
        ("b,x,buy,some,,5", "a quantity that is not a number"),
        *[(f"b,x,rating,,{n},5", "a rating that is not a number") for n in ("", "inf", "good")],
        ("b,x,buy,1,,", "no time"),
        ("b,x,buy,1,,soon", "an unreadable time"),
        ("b,x,buy,1,,2999-01-01", "a time in the future (see the setting events.max_ahead)"),
        ("user,item,type,quantity,rating,time", "a repeated header"),
    ],
)
def test_an_unusable_row_is_counted_by_reason(read, row, reason):
    content = f"user,item,type,quantity,rating,time\na,x,buy,2,,5\n{row}\n"
    reading = read(content, events=EventSettings(types={"scroll": "ignore"}))
    assert reading.events == [("a", "like", "x")]
    assert reading.skips == {reason: 1}


def test_a_first_row_or_a_user_is_not_mistaken_for_a_header(read):
    assert read("user,item\nuser,x\n")["user"] == ["user"]
    assert read("guest,x,buy\n1,y,buy\n", columns={"user": 1, "item": 2})["user"] == ["guest", "1"]


def test_a_span_has_its_start_but_not_its_end(read):
    reading = read("user,item,time\na,x,1\nb,x,2\nc,x,3\n", start=2_000_000, stop=3_000_000)
    assert reading["user"] == ["b"]


def test_a_row_for_each_shown_item(read):
    reading = read("user,item,clicked\nu,a,0\nu,b,1\nu,c,FALSE\nu,d,maybe\n")
    assert [kind for _, kind, _ in reading.events] == ["impression", "like", "impression"]
    assert reading.skips == {"clicked is not 0 or 1": 1}


def test_the_event_format_reads_as_it_does_from_the_log(read):
    events = [
        {"type": "item", "item": "a", "title": "Tea", "categories": ["x", "y"], "available": False},
        {"user": 1, "item": "a", "time": 1_600_000_000, "value": 2},
        {"user": "u", "items": ["a", 2], "type": "impression", "time": 1_600_000_001, "id": "r"},
        {"user": "u", "items": ["a", "b"], "type": "purchase", "time": 1_600_000_002_000},
        {"user": "u", "item": "b", "type": "rating", "value": 4.5, "time": "2021-01-01T00:00Z"},
        {"user": "u", "type": "forget", "time": "2021-01-02"},
    ]
    settings = EventSettings(weights={"purchase": 3})
    from_file = read("\n".join(map(json.dumps, events)), events=settings).files.table()
    from_log = EventDecoder(settings).decode_objects(events).batch

    def rows(table):
        return [row | {"weight": row["weight"] or 1} for row in table.to_pylist()]

    assert rows(from_file) == rows(from_log)


def test_a_flag_does_not_overrule_a_type_or_a_rating(read):
    rows = ["dislike,0", "purchase,0", "purchase,", "impression,0", "impression,1", "impression,"]
    reading = read("user,item,type,clicked\n" + "".join(f"a,x,{row}\n" for row in rows))
    kinds = "dislike like like impression like impression"
    assert [kind for _, kind, _ in reading.events] == kinds.split()
    reading = read("user,item,rating,clicked\na,x,2,0\na,x,,1\na,x,,0\n")
    assert [kind for _, kind, _ in reading.events] == ["rating", "like", "impression"]


@pytest.mark.parametrize("block_bytes", [60, 1000])
def test_an_untimed_forget_follows_the_rows_above_it(read, monkeypatch, block_bytes):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    events = [
        {"user": "a", "item": "x", "time": 1_700_000_002},
        {"user": "a", "item": "y", "time": 1_700_000_001},
        {"user": "b", "item": "x", "time": "2999-01-01"},
        {"type": "forget", "user": "a"},
        {"user": "a", "item": "z", "time": 1_700_000_003},
    ]
    reading = read("\n".join(map(json.dumps, events)))
    assert reading["item"] == ["y", "x", None, "z"]
    assert reading.events[2] == ("a", "forget", None)


def test_an_untimed_forget_at_the_top_precedes_all(read):
    reading = read("user,item,type,time\na,,forget,\na,x,like,2\na,y,like,1\n")
    assert reading["time"] == [999_999, 1_000_000, 2_000_000]
