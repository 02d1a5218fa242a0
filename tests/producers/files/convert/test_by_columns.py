"""What is read by columns comes out as it does record by record."""

import json
from unittest import mock

import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.event_types import EventSettings
from antrail.producers.files.convert import converter, found
from antrail.producers.files.convert.by_records import RecordReader
from antrail.producers.files.convert.catalogue import CatalogueConverter
from antrail.producers.files.formats import records, text
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.reader import read_catalogue, read_events

OPTIONS = ReadOptions(events=EventSettings(types={"ping": "ignore"}, weights={"purchase": 3}))
T = 1_700_000_000
IDS = st.sampled_from(["a1", "b2", "c3"]) | st.sampled_from(["", "NA", "7.0", "é1", "y" * 513])
CATEGORIES = st.sampled_from(["A", "B c", "", " x", "é", "a,b", "(no genres listed)", "z" * 201])
OTHER_FIELDS = {
    "item": IDS | st.none(),
    "type": st.sampled_from(["click", "purchase", "impression", "rating", "", "ping", "what"]),
    "rating": st.sampled_from(["4", "0", "", "x", None]),
    "qty": st.sampled_from(["1", "-1", "0", None]),
    "id": st.sampled_from(["e", "", None]),
}
ENTRIES = st.fixed_dictionaries(
    {
        "item": IDS,
        "title": st.sampled_from(["Tea", "", None, " T", "The\u0301", "t" * 1001]),
        "genres": st.lists(CATEGORIES, max_size=3) | st.sampled_from([None, ["k"] * 101]),
        "available": st.sampled_from(["yes", "0", "", None, "soon"]),
    }
)
with_one_folder = settings(
    max_examples=150, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def joined(rows, separator):
    """With no separator, the lists stay lists."""
    return [
        {n: separator.join(v) if separator and isinstance(v, list) else v for n, v in row.items()}
        for row in rows
    ]


@st.composite
def pages(draw):
    style = draw(st.sampled_from(["ids", "flags", "marks", "none"]))
    others = draw(st.sets(st.sampled_from(sorted(OTHER_FIELDS))))
    rows = []
    for slots in draw(st.lists(st.lists(st.tuples(IDS, st.booleans()), max_size=4), max_size=6)):
        slots = slots if rows else [("a1", False), ("b2", True), ("c3", False)]
        row = {"user": draw(st.sampled_from(["u", "v", ""])), "shown": [item for item, _ in slots]}
        if style == "marks":
            row["shown"] = [f"{item}-{is_clicked:d}" for item, is_clicked in slots]
        elif style == "flags":
            row["clicked"] = [f"{flag:d}" for _, flag in slots][draw(st.integers(0, 1)) :]
        elif style == "ids":
            row["clicked"] = [item for item, is_clicked in slots if is_clicked]
        rows.append(row | {name: draw(OTHER_FIELDS[name]) for name in sorted(others)})
    return joined(rows, " " if style == "marks" else draw(st.sampled_from([None, "|", ","])))


def outcome(read):
    try:
        files = read()
    except AntrailError:
        return None
    return files.table().to_pylist(), files.summary.skipped


def assert_same_without(owner, name, read):
    by_columns = outcome(read)
    with mock.patch.object(owner, name, return_value=None):
        assert by_columns == outcome(read)


def write(rows, path):
    pyarrow.parquet.write_table(pa.Table.from_pylist(rows), path)


@given(pages().filter(len))
@with_one_folder
def test_pages(tmp_path, rows):
    write(rows, tmp_path / "log")
    assert_same_without(converter, "read_columns", lambda: read_events([tmp_path / "log"], OPTIONS))


@given(st.lists(ENTRIES, min_size=1, max_size=6), st.sampled_from([None, "|", ";"]))
@with_one_folder
def test_catalogue_entries_alone_and_among_likes(tmp_path, entries, separator):
    rows = joined(entries, separator)
    write(rows, path := tmp_path / "log")
    assert_same_without(CatalogueConverter, "_by_columns", lambda: read_catalogue(path))
    write([row | {"user": "u", "type": kind} for row in rows for kind in ("item", "like")], path)
    assert_same_without(converter, "read_columns", lambda: read_events([path], OPTIONS))


SHAPES = [
    {"user": "u", "item": "a", "type": "click", "time": T},
    {"user": "u", "items": ["a", "b"], "type": "impression", "time": T, "id": "e"},
    {"item": "a", "type": "item", "title": "Tea", "categories": ["x"]},
    {"userId": "v", "item": "a", "rating": 4.5, "timestamp": "2023-11-14T22:13:20Z"},
    {"userId": "v", "item": "b", "rating": None, "timestamp": "2023-11-14T22:13:20Z"},
    {"user": "w", "time": T},
]


def as_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


@pytest.mark.parametrize("spell", [as_lines, json.dumps])
@given(events=st.lists(st.sampled_from(SHAPES), min_size=1, max_size=12))
@with_one_folder
def test_json_of_mixed_shapes(tmp_path, monkeypatch, spell, events):
    monkeypatch.setattr(found, "MANY_ROWS", 2)
    monkeypatch.setattr(records, "SCHEMA_LINES", 2)
    (path := tmp_path / "log").write_text(spell(events))
    assert_same_without(records._Tables, "rows", lambda: read_events([path], OPTIONS))


@pytest.mark.parametrize(
    "content",
    [
        "user,shown,clicked\nu,a|b,b\nv,a|b,\n",
        "user,shown,clicked\nu,a|b,0|1\n",
        "user,impressions\nu,a1-0 b1-1\n",
        "USER_ID,ITEM_ID,EVENT_TYPE,IMPRESSION\nu,b,click,a|b\nu,b,click,\n",
        as_lines(SHAPES[:1] * found.MANY_ROWS + SHAPES[1:4] * found.MANY_ROWS),
        json.dumps(SHAPES[:1] * 2),
    ],
    ids=["ids", "flags", "marks", "own item", "mixed", "array"],
)
def test_usual_inputs_are_not_read_record_by_record(read, monkeypatch, content):
    monkeypatch.delattr(RecordReader, "read")
    reading = read(content)
    assert (reading.summary.events > 1, reading.skips) == (True, {})


@pytest.mark.parametrize("block_bytes", [2000, 1 << 20])
def test_a_rare_field_far_down_is_still_asked_about(read, monkeypatch, block_bytes):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    events = SHAPES[:1] * 200 + [SHAPES[0] | {"type": "like", "liked": 0}]
    with pytest.raises(AntrailError, match="'liked' could be"):
        read(as_lines(events))
