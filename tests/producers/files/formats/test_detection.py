import bz2
import csv
import gzip
import io
import json
import zipfile
from compression import zstd
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.producers.files.formats import text

HEADER = ["userId", "movieId", "rating", "timestamp"]
ROWS = [["7", "0104257", 4.5, 1_600_000_020], ["Zoë", "Café €", 3.0, 1_600_000_010]]
CLEAN = "userId,movieId,rating,timestamp\n7,0104257,4.5,1600000020\nZoë,Café €,3.0,1600000010\n"
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def parquet(records):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), content)
    return content.getvalue()


def workbook(*sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


FORMS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "colons": CLEAN.replace(",", "::"),
    "spaces after commas": CLEAN.replace(",", ", ").replace("Café €", '"Café €"'),
    "title": "Ratings, by user\n\nsep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("\nZ", "\n\n  \n,,,\nZ") + ",,,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "gzip": gzip.compress(CLEAN[:40].encode()) + gzip.compress(CLEAN[40:].encode()),
    "zstd": zstd.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "bzip2 --fast": bz2.compress(CLEAN.encode(), 1),
    "zip": zipped(README="a,b\n1,2\n", ratings=CLEAN, movies="movieId,title\n1,Up\n"),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json lines with gaps": "\n\n".join(map(json.dumps, RECORDS)),
    "json array": json.dumps(RECORDS),
    "indented json": json.dumps(RECORDS, indent=2),
    "json array, a record a line": "[" + ",\n".join(map(json.dumps, RECORDS)) + "]",
    "json array, a bracket a line": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]",
    "wrapped json": json.dumps({"Cursor": "", "Feedback": RECORDS}),
    "parquet": parquet(RECORDS),
    "gzipped parquet": gzip.compress(parquet(RECORDS)),
    "zipped parquet": zipped(ratings=parquet(RECORDS)),
    "xlsx": workbook([["About"]], [["Ratings"], [], HEADER, [7, *ROWS[0][1:]], [], ROWS[1]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(read, form):
    reading = read(FORMS[form])
    assert reading.events == [("Zoë", "rating", "Café €"), ("7", "rating", "0104257")]
    assert reading["value"] == [3, 4.5]
    assert reading["time"] == [1_600_000_010_000_000, 1_600_000_020_000_000]
    assert (reading.summary.rows, reading.summary.skipped) == (2, 0)


@pytest.mark.parametrize("block_bytes", range(20, 44, 3))
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_blocks_may_end_anywhere(read, monkeypatch, tmp_path, block_bytes, encoding):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    content = (
        'user,item,note\r\na,x,\r\nb,y,"one\r\ntwo, ""2""\r\nthree"\r\n,é,\r\nc,é,7" disc\r\nd\r\n'
    )
    reading = read(content.encode(encoding), skipped=tmp_path / "skipped.csv")
    assert reading["item"] == ["x", "y", "é"]
    with (tmp_path / "skipped.csv").open(encoding="utf-8-sig") as file:
        assert [row[1:] for row in csv.reader(file)] == [
            ["line", "reason", "row"],
            ["6", "no user", ",é,"],
            ["8", "wrong number of columns", "d"],
        ]


@pytest.mark.parametrize("rest", ["b,y,fine\n", 'b,y,fine\nc,z,"quoted"\n'])
def test_a_stray_quote_cannot_swallow_rows(read, rest):
    with pytest.raises(AntrailError, match="quote on line 2"):
        read('user,item,note\na,x,"oops\n' + rest)


def test_tab_separated_text_need_not_use_quotes(read):
    assert read('user\titem\na\t"Heroes" live\nb\ty\n')["item"] == ['"Heroes" live', "y"]


def test_a_bad_json_line_is_skipped_alone(read):
    reading = read('{"user":1,"item":"a"}\n{"user":\n[1]\n{"user":"b","item":18446744073709551615}')
    assert reading.events == [("1", "like", "a"), ("b", "like", "18446744073709551615")]
    assert reading.skips == {"not a JSON object": 2}


def test_a_json_field_may_first_appear_in_a_later_block(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 50)
    like, dislike = '{"user":1,"item":"a"}\n', '{"user":"b","item":2,"type":"dislike"}\n'
    events = read(like * 5 + dislike + like * 5).events
    assert events == [("1", "like", "a")] * 5 + [("b", "dislike", "2")] + [("1", "like", "a")] * 5


def test_a_workbook_has_dates_and_several_sheets(read):
    sheets = [[["user", "item", "date"], [day, "x", datetime(2024, 1, day)]] for day in (2, 1)]
    reading = read(workbook(*sheets))
    assert reading["user"] == ["1", "2"]
    assert reading["time"][0] == 1_704_067_200_000_000


def test_a_workbook_cannot_hold_a_long_number(read):
    with pytest.raises(AntrailError, match="rounded number"):
        read(workbook([["user", "item"], [8_845_298_781_299_428_018, "x"]]))


@pytest.mark.parametrize("form", ["gzip", "zstd", "zip", "parquet", "xlsx", "indented json"])
def test_a_file_that_is_cut_short_is_an_error(read, form):
    with pytest.raises(AntrailError, match="events"):
        read(FORMS[form][:-30])


@pytest.mark.parametrize("content", ["", "\n\n", "user,item\n", "[]", "user,item\nNA,x\n"])
def test_loading_nothing_is_an_error(read, content):
    with pytest.raises(AntrailError, match="Nothing was loaded"):
        read(content)


def test_folders_and_globs_are_merged_by_time(tmp_path, read_paths):
    (tmp_path / "day10.csv").write_text("user,item,time\na,x,1\nc,x,5\n")
    (tmp_path / "day2.jsonl").write_text('{"user":"b","item":"x","time":5}\n')
    (tmp_path / "_SUCCESS").touch()
    assert read_paths(tmp_path)["user"] == ["a", "b", "c"]
    assert read_paths(tmp_path / "day*", tmp_path / "day10.csv")["user"] == ["a", "b", "c"]


def test_files_with_and_without_times_are_not_merged(tmp_path, read_paths):
    (tmp_path / "a.csv").write_text("user,item,time\na,x,1\n")
    (tmp_path / "b.csv").write_text("user,item\nb,x\n")
    with pytest.raises(AntrailError, match="cannot be merged"):
        read_paths(tmp_path)


def test_partition_folders_are_columns(tmp_path, read_paths):
    (tmp_path / "event_type=dislike").mkdir()
    (tmp_path / "event_type=dislike/0.parquet").write_bytes(parquet([{"user": 1, "item": 2}]))
    assert read_paths(tmp_path).events == [("1", "dislike", "2")]


def test_skipped_rows_never_overwrite_an_input(read, tmp_path):
    with pytest.raises(AntrailError, match="one of the inputs"):
        read(CLEAN, skipped=tmp_path / "events")
    assert (tmp_path / "events").read_bytes() == CLEAN.encode()
