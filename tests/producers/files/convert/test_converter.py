import json
import re
from typing import get_args

import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.event_types import EventSettings, Meaning
from antrail.eventlog.formats.events import now
from antrail.producers.files.formats import text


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


@pytest.mark.parametrize(
    "header", ["user,item,id", "item,user,id", "id,user,item", "items,user,id"]
)
def test_a_rounded_id_stops_the_reading_unless_such_rows_are_listed(read, tmp_path, header):
    content = f"{header}\na,b,c\n-8.8453E+18,d,e\n"
    with pytest.raises(AntrailError, match=r"Line 3 .* rounded number.*-8\.8453E\+18.*--skipped"):
        read(content)
    assert read(content, skipped=tmp_path / "skipped.csv").summary.events == 1
    assert "-8.8453E+18,d,e" in (tmp_path / "skipped.csv").read_text()


@pytest.mark.parametrize(
    ("name", "likeliest"),
    [
        ("remove_from_cart", "unlike"),
        ("unfollow", "unlike"),
        ("search_list_view", "impression"),
        ("playlist_add", "like"),
        ("thumbs_down", "dislike"),
        ("write_review", "rating"),
        ("scroll", "ignore"),
        ("detail_view", "like"),
    ],
)
def test_advice_on_an_unknown_type_offers_every_meaning_the_likeliest_first(read, name, likeliest):
    [reason] = read(f"user,item,type\na,x,buy\na,x,{name}\n").skips
    offered = re.findall(r"=(\w+)", reason)
    assert (offered[0], sorted(offered)) == (likeliest, sorted(get_args(Meaning)))


def test_only_so_many_unknown_types_are_named(read):
    reading = read("user,item,type\na,x,buy\n" + "".join(f"a,x,t{n}\n" for n in range(50)))
    assert (len(reading.skips), reading.skips["another unknown type"]) == (21, 30)


def ratings(*values):
    return "user,item,rating\n" + "".join(f"u,i{n},{value}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("meaning", "kinds"),
    [("like", ["like"] * 3), ("rating", ["rating"] * 3), ("ignore", [])],
)
def test_many_zeros_beside_high_ratings_are_asked_about(read, meaning, kinds):
    content = ratings(0, 0, 0, 9, 7)
    with pytest.raises(AntrailError, match=f"3 of 5 ratings are 0.*zero_rating={meaning}"):
        read(content)
    reading = read(content, events=EventSettings(types={"zero_rating": meaning}))
    assert [kind for _, kind, _ in reading.events] == [*kinds, "rating", "rating"]


@pytest.mark.parametrize(
    "values", [[0, 1, 2, 3, 4, 5] * 5, [0, 0, 0, 1], [0, 0, 0, -4, 4], [0] * 3 + [8] * 90]
)
def test_zeros_that_belong_to_a_scale_are_ratings(read, values):
    assert read(ratings(*values))["value"] == values


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        (["0", "1700000000"], [1_700_000_000]),
        (["1970-01-01T00:00:00Z", "2023-11-14T22:13:20Z"], [1_700_000_000]),
        (["0", "0"], [None, None]),
        (["0", "1", "2"], [0, 1, 2]),
    ],
)
def test_a_time_of_zero_is_no_time_except_in_a_count(read, times, seconds):
    reading = read("user,item,time\n" + "".join(f"a,x,{time}\n" for time in times))
    assert reading["time"] == [time and time * 10**6 for time in seconds]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        *[(f"{user},x,buy,1,,5", "no user") for user in ("", " ", "NA", "null", "NaN", "#N/A")],
        ("b,,buy,1,,5", "no item"),
        (f"b,{'x' * 513},buy,1,,5", "an id of over 512 bytes"),
        ("b,x,,1,,5", "no type"),
        ("b,x,scroll,1,,5", "an ignored type"),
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


@pytest.mark.parametrize(
    "rows", ["a,,forget,\na,x,like,2\nb,y,like,3", "a,x,like,2\na,,forget,\nb,y,like,3"]
)
def test_any_other_untimed_forget_happens_now(read, rows):
    began = now()
    *others, forget = read(f"user,item,type,time\n{rows}\n")["time"]
    assert (others, forget >= began) == ([2_000_000, 3_000_000], True)
