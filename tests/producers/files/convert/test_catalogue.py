import pytest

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
