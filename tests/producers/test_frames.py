import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import EVENT_SCHEMA
from antrail.eventlog.formats.event_types import EventSettings
from antrail.producers.files.tables.rows import RECORD_ROWS, arrow_rows
from antrail.producers.frames import ObjectReader, SkippedRowsWarning

FRAME = pd.DataFrame(
    {
        "CustomerID": [17850.0, 12.0],
        "StockCode": ["0123", "A"],
        "InvoiceDate": pd.to_datetime(["2011-01-02", "2011-01-01"]),
    }
)
EXPECTED = [(1_293_840_000_000_000, "12", "A"), (1_293_926_400_000_000, "17850", "0123")]


def read(events, **options):
    table = pa.Table.from_batches(
        ObjectReader(EventSettings()).read(events, **options), EVENT_SCHEMA
    )
    return [tuple(row.values()) for row in table.select(["time", "user", "item"]).to_pylist()]


@pytest.mark.parametrize(
    "events",
    [
        FRAME,
        FRAME.astype({"StockCode": "category", "CustomerID": "Int64"}),
        FRAME.astype(str),
        FRAME.assign(CustomerID=[17850, "12"], anything=[object(), {1}]),
        FRAME.assign(InvoiceDate=FRAME.InvoiceDate.dt.date),
        FRAME.assign(InvoiceDate=FRAME.InvoiceDate.dt.tz_localize("UTC").dt.tz_convert("Japan")),
        FRAME.set_index("InvoiceDate"),
        FRAME.set_index("InvoiceDate").rename_axis(None),
        FRAME.set_index("InvoiceDate").rename_axis(None).to_period("D"),
        FRAME.set_index(FRAME.InvoiceDate.to_numpy() + pd.Timedelta(days=1).to_numpy()),
        pl.from_pandas(FRAME).cast({"CustomerID": pl.Int128}),
        FRAME.to_dict("records"),
        pl.from_pandas(FRAME),
        pl.from_pandas(FRAME).cast({"StockCode": pl.Categorical}),
        pa.concat_tables([pa.table(FRAME)[:1], pa.table(FRAME)[1:]]),
        [{"time": time, "user": user, "item": item} for time, user, item in reversed(EXPECTED)],
    ],
)
def test_every_kind_of_table_gives_the_same_events(events):
    assert read(events) == EXPECTED


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA])
def test_skipped_rows_are_reported(missing):
    frame = pd.DataFrame({"user": [1, "b", missing], "item": ["x", "y", "z"]})
    with pytest.warns(SkippedRowsWarning, match="1  no user; first at row:2"):
        assert [user for _, user, _ in read(frame)] == ["1", "b"]


def test_an_empty_table_is_no_error():
    assert read(FRAME[:0]) == read([]) == []


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([{"user": "a", "item": "x"}, {"user": "a"}], "index 1 is refused: item is missing"),
        (FRAME.assign(CustomerID=2.0**60), "rounded number"),
        (FRAME.assign(type="FOLLOW"), "events.types={'FOLLOW': 'like'}"),
        (FRAME.assign(user_id=1), "columns={'user': 'CustomerID'} or columns={'user': 'user_id'}"),
        (FRAME.assign(InvoiceDate="1/2/2011"), "day_first=True or False"),
        (FRAME.assign(StockCode=b"\xff"), "not text"),
        (FRAME.assign(InvoiceDate=FRAME.InvoiceDate.dt.to_period("Q-MAR")), "to_timestamp"),
        (FRAME.assign(InvoiceDate=pd.Timedelta(days=1)), "holds durations"),
        (pl.Series([1]), "cannot be read as a table"),
        ("events.csv", "not str"),
    ],
)
def test_errors_speak_python(events, message):
    with pytest.raises(AntrailError) as error:
        read(events)
    assert message in str(error.value)


def test_columns_and_day_order_can_be_given():
    frame = pd.DataFrame([["A", 12, "1/1/2011"], ["0123", 17850, "1/2/2011"]])
    assert read(frame, columns={"item": 1, "user": 2, "time": 3}, day_first=False) == EXPECTED


@pytest.mark.parametrize("frequency", ["D", "h", "min", "s", "W", "M", "Q", "Y"])
def test_a_period_is_its_start(frequency, tmp_path, read_paths):
    period = pd.Period("2024-05-17 09:05", frequency)
    frame = pd.DataFrame({"user": ["a"], "item": ["x"], "time": [period]})
    start = period.start_time.value // 1000
    frame.to_parquet(tmp_path / "events")
    assert read(frame) == read(pa.table(frame)) == [(start, "a", "x")]
    assert read_paths(tmp_path / "events")["time"] == [start]


def test_a_period_is_known_without_pandas():
    marks = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "D"}'}
    field = pa.field("time", pa.int64(), metadata=marks)
    assert arrow_rows(pa.table([[1]], pa.schema([field])), 0).sample("time") == [
        "1970-01-02 00:00:00"
    ]


def test_each_object_in_a_column_is_read_by_its_own_fields():
    frame = pd.DataFrame(
        {
            "user": ["a", {"id": "b"}, ["c", 1]],
            "properties": [{"sku": "x", "rating": np.int64(2)}, {"sku": "y"}, {"sku": "z"}],
        }
    )
    with pytest.warns(SkippedRowsWarning, match="1  an id that is neither text nor a number"):
        [batch] = ObjectReader(EventSettings()).read(frame)
    rows = batch.select(["user", "item", "value"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [("a", "x", 2), ("b", "y", None)]


def test_a_frame_of_pages_may_be_longer_than_a_block_of_records():
    count = RECORD_ROWS + 2
    frame = pd.DataFrame({"user": range(count), "shown": [np.array([1, 2])] * count, "time": 5})
    assert read(frame) == [(5 * 10**6, str(user), item) for user in range(count) for item in "12"]
