import pytest

from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.event_types import EventSettings
from antrail.producers.files.reader import read_catalogue


def test_steam(real_logs, read_paths):
    reading = read_paths(real_logs / "steam", columns={"user": 1, "item": 2, "type": 3})
    assert reading.summary.events == 200_000
    distinct = [len(set(values)) for values in (reading.events, reading["user"], reading["item"])]
    assert distinct == [128_804, 12_393, 5_155]


@pytest.mark.parametrize(
    ("name", "count"),
    [("movietweetings", 100_000), ("movielens-small", 100_836), ("deskdrop", 72_312)],
)
def test_every_row_is_an_event_in_time_order(real_logs, read_paths, name, count):
    types = EventSettings(types={"FOLLOW": "like", "COMMENT CREATED": "like"})
    times = read_paths(real_logs / name, events=types)["time"]
    assert (len(times), times) == (count, sorted(times))


def test_ranklens(real_logs, read_paths):
    reading = read_paths(real_logs / "ranklens")
    assert reading.summary.kinds == {Kind.LIKE: 46_125, Kind.IMPRESSION: 235_200, Kind.ITEM: 2_512}
    assert (len(set(reading["user"]) - {None}), reading.skips) == (2_145, {})
    assert sum(map(bool, reading["title"])) == 2_512


def test_online_retail(real_logs, read_paths):
    reading = read_paths(real_logs / "online-retail")
    assert (reading.summary.rows, reading.skips) == (541_909, {"no user": 135_080})
    assert reading.summary.kinds == {Kind.LIKE: 397_924, Kind.DISLIKE: 8_905}
    assert "17850" in reading["user"]


@pytest.mark.parametrize(
    ("path", "count"),
    [("movietweetings/movies.dat", 10_506), ("movielens-small/movies.csv", 9_742)],
)
def test_catalogues(real_logs, path, count):
    summary = read_catalogue(real_logs / path).summary
    assert (summary.events, summary.skipped) == (count, 0)
