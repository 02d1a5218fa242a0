import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.producers.files.formats import text

HEADER = "user,shown,clicked\n"
PAGE = [("u", "impression", "a"), ("u", "impression", "b"), ("u", "like", "b")]


def of_kind(reading, wanted):
    return [user + item for user, kind, item in reading.events if kind == wanted]


@pytest.mark.parametrize(
    "content",
    [
        "user,shown,clicked\nu,a|b,b\n",
        "user,shown,clicked\nu,a b,b\n",
        'user,items,clicks\nu,"a, b",b\n',
        "user;shown;clicked\nu;['a', 'b'];['b']\n",
        "user;shown;clicked\nu;['a' 'b'];['b']\n",
        "user;shown;clicked\nu;{a,b};{b}\n",
        "user,shown,clicked\nu,a|b,0|1\n",
        "user,type,shown,clicked\nu,impression,a|b,b\n",
        "user,impressions\nu,a-0 b-1\n",
        '{"user":"u","shown":["a","b"],"clicked":["b"]}',
        "USER_ID,ITEM_ID,EVENT_TYPE,IMPRESSION\nu,b,click,a|b\n",
    ],
)
def test_a_row_for_each_page(read, content):
    assert read(content).events == PAGE


def test_pages_may_lack_clicks_or_impressions(read):
    reading = read("user,shown,clicked\nv,c,\nu,a|b,b\nw,,\n,a,a\n")
    assert reading.events == [("v", "impression", "c"), *PAGE]
    assert reading.skips == {"no item": 1, "no user": 1}


@pytest.mark.parametrize("clicked", ["b", "0|1"])
def test_a_repeated_header_is_no_page(read, clicked):
    reading = read(f"{HEADER}u,a|b,{clicked}\n" * 3)
    assert (reading.events, reading.skips) == (PAGE * 3, {"a repeated header": 2})


@pytest.mark.parametrize("block_bytes", [34, 1000])
@pytest.mark.parametrize(
    ("rows", "likes", "skipped"),
    [
        ("a,x|y|z,0|1|0\nb,x|y|z,", ["ay"], 0),
        ("b,x|y|z,\nb,x|y|z,\na,x|y|z,0|1|0", ["ay"], 0),
        ("a,x||z,0|0|1", ["az"], 0),
        ("a,x|y|z|,0|1|0", ["ay"], 0),
        ("a,x|y|z,|1|", ["ay"], 0),
        ("a,x|y|z,0 1 0", ["ay"], 0),
        ("a,x|y,0.0|1.0\nb,x|y,TRUE|no", ["ay", "bx"], 0),
        ("a,0|1|2,0|0|1\nb,0|1,1|0", ["a2", "b0"], 0),
        ("a,0|1|2,1\nb,0|1,0|1", ["a1", "b0", "b1"], 0),
        ("a,x|y|z,0|1|0\nb,x|y|z,0|1", ["ay"], 1),
        ("a,x|y|z,0|1|0\nc,x|y,0|?", ["ay"], 1),
        ("a,x|y|z,y\nb,x|y|z,0\nc,x|y,other", ["ay", "cother"], 1),
    ],
)
def test_flags_never_become_items(read, monkeypatch, block_bytes, rows, likes, skipped):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    reading = read(HEADER + rows)
    assert (of_kind(reading, "like"), reading.summary.skipped) == (likes, skipped)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,x|y|z,0", "'0' is neither a shown item"),
        ("a,x|y|z,1\nb,x|y|z,0\nc,x,1", "'1' is neither a shown item"),
        ("a,x|y|z,2", "'2' is neither a shown item"),
        ("a,0|1,0|1", "flags or the items 0 and 1"),
        ("a,Dota 2,\nb,Dota,\nc,Portal,", "'Dota 2' could be one item or several"),
        ("a,Dota 2,Dota 2", "'Dota 2' could be one item or several"),
    ],
)
def test_an_unclear_page_stops_the_reading(read, rows, message):
    with pytest.raises(AntrailError, match=message):
        read(HEADER + rows)


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ("user,shown\na,x y z\nb,x\nc,y", ["ax", "ay", "az", "bx", "cy"]),
        ("user,shown\na,p1 p2\nb,p3\nc,p4", ["ap1", "ap2", "bp3", "cp4"]),
        ("user,shown\na,Dota 2|\nb,Portal", ["aDota 2", "bPortal"]),
        ("user,item,impression\na,2,1 2", ["a1", "a2"]),
        ("user,item,impression\na,Dota 2,Dota 2", ["aDota 2"]),
    ],
)
def test_spaces_separate_where_the_cells_show_it(read, content, shown):
    assert of_kind(read(content), "impression") == shown
