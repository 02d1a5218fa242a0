import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.times import parse_time


def log(names, values):
    return f"user_id,item,{names}\na,x,{values}\n"


@pytest.mark.parametrize(
    ("names", "values", "time"),
    [
        ("day,month,year", "1,4,2009", "2009-04-01"),
        ("year,month,day,hour", "2024.0,01,31,9", "2024-01-31 09:00"),
        ("year,month,day,hour,minute,second", "2024,1,31,9,5,7.5", "2024-01-31 09:05:07.5"),
        ("year,month,day,time", "2024,1,31,9:05 PM", "2024-01-31 21:05"),
        ("Order Year,Order Month,Order Day", "24,January,31", "2024-01-31"),
        ("Jahr,Monat,Tag", "2024,3,31", "2024-03-31"),
        ("weekday,year,month,day", "3,2024,1,31", "2024-01-31"),
        ("date,time", "45322,21:05", "2024-01-31 21:05"),
        ("year,month,day", "2.024E+03,1,31", "2024-01-31"),
        ("date,hour", "20240131,9", "2024-01-31 09:00"),
        ("date,time_of_day", "31.01.2024,9:05", "2024-01-31 09:05"),
    ],
)
def test_the_parts_of_a_time_are_joined(read, names, values, time):
    for chosen in ({}, {"user": 1, "item": 2}):
        assert read(log(names, values), columns=chosen)["time"] == [parse_time(time)]
    assert read(log(names, values), columns={"time": ""})["time"] == [None]


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("year,month", "2024,1"),
        ("month,day_of_month", "1,12"),
        ("order_year,order_month,ship_day", "2024,1,12"),
    ],
)
def test_parts_that_give_no_day_are_asked_about(read, names, values):
    with pytest.raises(AntrailError, match=f"split over {names.replace(',', ', ')}.*time= to"):
        read(log(names, values))


def test_parts_can_be_chosen(read):
    chosen = {"year": "a", "month": "b", "day": "c"}
    reading = read(log("a,b,c", "2024,1,31") + "b,x,2024,2,31\n", columns=chosen)
    assert (reading["time"], reading.skips) == (
        [parse_time("2024-01-31")],
        {"an unreadable time": 1},
    )


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("year", "1999"),
        ("birth_year,birth_month", "1999,1"),
        ("time,year,month,day,hour", "1706735100.5,2024,1,31,21"),
        ("time,year,month,day,hour", "2024-01-31 21:05,2024,1,31,21"),
        ("date,time,hour", "2024-01-31,21:05,21"),
        ("date,hours", "2024-01-31,3"),
    ],
)
def test_other_years_and_parts_beside_a_whole_time_are_left_alone(read, names, values):
    assert read(log(names, values)).events == [("a", "like", "x")]
