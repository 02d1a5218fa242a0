import json
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet
import pytest

from antrail.eventlog.formats.lists import as_datetime
from antrail.producers.files.reader import read_catalogue


def entries(tmp_path, content, **chosen):
    (tmp_path / "items").write_text(content)
    table = read_catalogue(tmp_path / "items", chosen).table()
    fields = table.select(["item", "title", "categories", "available"])
    return [tuple(row.values()) for row in fields.to_pylist()]


@pytest.mark.parametrize(
    "content",
    [
        "01::Up, again::Comedy|Film Noir\n",
        'movieId,title,genres\n01,"Up, again",Comedy|Film Noir\n',
        "id;name;category\n01;Up, again;Comedy, Film Noir\n",
        '{"item":"01","title":"Up, again","categories":["Comedy","Film Noir"]}',
    ],
)
def test_usual_layouts(tmp_path, content):
    assert entries(tmp_path, content) == [("01", "Up, again", ["Comedy", "Film Noir"], None)]


def test_blanks_leave_fields_as_they_are(tmp_path):
    content = "sku,title,genres,in stock\na,,,no\nb,None,(no genres listed),\nc,x,y,perhaps\n"
    assert entries(tmp_path, content) == [("a", None, None, False), ("b", "None", [], None)]


def test_columns_can_be_chosen(tmp_path):
    assert entries(tmp_path, "1|Up|1995\n", item=1, title=2) == [("1", "Up", None, None)]


def test_each_json_record_is_read_by_its_own_fields(tmp_path):
    lines = [
        '{"item":"a","fields":[{"name":"title","value":"Up"},{"name":"genres","value":["x"]}]}',
        '{"item":"a","user":"u","type":"click"}',
        '{"sku":"b","properties":{"in_stock":0}}',
    ]
    expected = [("a", "Up", ["x"], None), ("b", None, None, False)]
    assert entries(tmp_path, "\n".join(lines)) == expected


def content(path, **options):
    files = read_catalogue(path, **options)
    rows = files.table().select(["title", "text", "published", "vector"]).to_pylist()
    for row in rows:
        row["published"] = row["published"] and str(as_datetime(row["published"]).date())
    return [tuple(row.values()) for row in rows], "\n".join(files.summary.lines())


def test_a_description_is_the_title_unless_there_is_one(tmp_path):
    (tmp_path / "log").write_text("StockCode,Description,CustomerID\n7,WHITE MUG,1\n")
    (tmp_path / "items").write_text("sku,name,description\n7,Mug,White\n")
    assert content(tmp_path / "log")[0] == [("WHITE MUG", None, None, None)]
    assert content(tmp_path / "items")[0] == [("Mug", "White", None, None)]


@pytest.mark.parametrize("as_records", [False, True])
def test_unusable_content_costs_no_row_and_is_counted(tmp_path, as_records):
    rows = [
        {"id": "a", "title": "A", "text": "t" * 20_001, "published": "TBA", "vector": "1 2"},
        {"id": "b", "title": "B", "text": "Fine", "published": "TBA", "vector": "1 x"},
        {"id": "c", "title": "C", "text": "", "published": "1939", "vector": ""},
    ]
    lines = [json.dumps(row | ({"data": {}} if as_records else {})) + "\n" for row in rows]
    (tmp_path / "items").write_text("".join(lines))
    found, summary = content(tmp_path / "items")
    assert found == [
        ("A", "t" * 20_000, None, [1, 2]),
        ("B", "Fine", None, None),
        ("C", None, "1939-01-01", None),
    ]
    assert "`published` in 2 rows with an unreadable date of publication, such as 'TBA'" in summary
    assert "Left out `vector` in 1 row" in summary
    assert "Cut `text` in 1 row" in summary


@pytest.mark.parametrize(
    ("dates", "day_first", "expected"),
    [
        ("01/02/2024 12/31/2024", None, ["2024-01-02", "2024-12-31"]),
        ("01/02/2024 31/12/2024", None, ["2024-02-01", "2024-12-31"]),
        ("01/02/2024 2024-12-31", False, ["2024-01-02", "2024-12-31"]),
        ("01/02/2024 2024-12-31", None, [None, "2024-12-31"]),
        ("01/02/2024 12/31/2024 31/12/2024", None, [None, "2024-12-31", "2024-12-31"]),
    ],
)
def test_the_order_of_day_and_month_is_never_guessed(tmp_path, dates, day_first, expected):
    lines = [f"{item},{date}\n" for item, date in enumerate(dates.split())]
    (tmp_path / "items").write_text("".join(["id,release_date\n", *lines]))
    found, summary = content(tmp_path / "items", day_first=day_first)
    assert [published for _, _, published, _ in found] == expected
    assert ("add --day-first or --month-first" in summary) == (None in expected)


@pytest.mark.parametrize(
    ("date_type", "vector_type"),
    [
        (pa.date32(), pa.list_(pa.float32(), 2)),
        (pa.timestamp("ns"), pa.large_list(pa.float64())),
        (pa.timestamp("ms", "Asia/Tokyo"), pa.list_(pa.int8())),
    ],
)
def test_typed_columns(tmp_path, date_type, vector_type):
    dates = pa.array([datetime(1939, 8, 25), None]).cast(date_type)
    vectors = pa.array([[1, 2], [3, 4]], vector_type)
    table = pa.table({"id": [1, 2], "published_at": dates, "embedding": vectors})
    pyarrow.parquet.write_table(table, tmp_path / "items")
    expected = [(None, None, "1939-08-25", [1, 2]), (None, None, None, [3, 4])]
    assert content(tmp_path / "items")[0] == expected
