import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.times import parse_time
from antrail.eventlog.values.moments import read_time
from antrail.eventlog.values.spelled_times import UNREADABLE, DayOrder
from antrail.producers.files.convert.time_column import MISSING, TimeColumn

MOMENT = parse_time("2024-01-31T21:05:00Z")


def times(*values):
    return TimeColumn(DayOrder(None), serials=True).read(pa.array(values)).tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        "1706735100",
        "1706735100.0",
        "1706735100,0",
        "1.7067351E+12",
        "1706735100000000000",
        "2024-01-31 21:05",
        "2024-01-31T22:05:00+01:00",
        "2024-01-31 16:05:00-05",
        "2024-01-31T21:05:00.000000000Z",
        "2024-01-31 21:05:00 UTC",
        "20240131T2105Z",
        "20240131210500",
        "202401312105",
        "2024/1/31 21:05",
        "31.01.2024 21:05:00",
        "1/31/24 9:05 PM",
        "31-Jan-24 21:05",
        "January 31st, 2024 at 9:05pm",
        "Wed, 31 Jan 2024 21:05:00 GMT",
        "45322.8784722222",
    ],
)
def test_every_spelling_is_the_same_moment(spelling):
    assert times(spelling) == [MOMENT]
    assert times(spelling, "never") == [MOMENT, UNREADABLE]
    assert spelling.startswith("45322") or read_time(spelling) == MOMENT


@pytest.mark.parametrize("spelling", ["2024-01-31", "20240131", "31/1/2024", "Jan 31, 2024", 45322])
def test_a_date_is_its_midnight(spelling):
    assert times(spelling) == [parse_time("2024-01-31")]


def test_a_zero_does_not_turn_dates_into_seconds():
    assert times(20240131, 0) == [parse_time("2024-01-31"), MISSING]


@pytest.mark.parametrize("usual", [20240131, 1706659200])
def test_dates_and_epochs_may_share_a_column(usual):
    assert set(times(*[usual] * 20, 20240131, 1706659200)) == {parse_time("2024-01-31")}


def test_a_count_of_seconds_holds_no_dates():
    assert times(5, 6, 20240131) == [5 * 10**6, 6 * 10**6, 20240131 * 10**6]


def test_twelve_is_the_first_hour():
    assert times("1/31/24 12:05 AM", "1/31/24 12:05 PM") == times(
        "2024-01-31 00:05", "2024-01-31 12:05"
    )


@pytest.mark.parametrize(
    "spelling", ["31/31/2024", "2024-02-30", "1/31/24 25:00", "1/31/24 9:05 EST", "-5", "1e400"]
)
def test_a_doubtful_time_is_unreadable(spelling):
    assert times(spelling) == [UNREADABLE]


@given(st.integers(10**8, 2 * 10**9), st.sampled_from([1, 10**3, 10**6, 10**9]))
def test_epochs_follow_the_rule_for_one_value(seconds, unit):
    number = seconds * unit + unit // 2
    rows = [1_600_000_000, number]
    assert times(*rows)[1] == times(*map(str, rows))[1] == parse_time(number)


def test_a_later_file_settles_day_and_month_for_all(tmp_path, read_paths):
    (tmp_path / "a.csv").write_text("user,item,date\na,x,1/2/2024\n")
    (tmp_path / "b.csv").write_text("user,item,date\nb,x,1/13/2024\n")
    assert read_paths(tmp_path)["time"] == [parse_time("2024-01-02"), parse_time("2024-01-13")]


@pytest.mark.parametrize("dates", [["1/2/2024"], ["13/2/2024", "2/13/2024"]])
def test_an_unsettled_order_is_asked_for(read, dates):
    content = "user,item,date\n" + "".join(f"a,x,{date}\n" for date in dates)
    with pytest.raises(AntrailError, match="--day-first or --month-first"):
        read(content)
    assert read(content, day_first=True)["time"][0] >= parse_time("2024-02-01")


@pytest.mark.parametrize("dates", [["24-01-10", "24-01-11"], ["24/01/10 09:05"], ["11.11.11"]])
def test_dates_that_could_begin_with_the_year_are_asked_about(read, dates):
    content = "user,item,date\n" + "".join(f"a,x,{date}\n" for date in dates)
    with pytest.raises(AntrailError, match="could begin with its year"):
        read(content)
    assert read(content, day_first=True)["time"] == read(content + "a,x,31-12-99")["time"][1:]
