import pytest

from antrail.eventlog.errors import AntrailError


def log(names, values):
    return f"user,item,{names}\na,x,{values}\n"


@pytest.mark.parametrize(
    ("names", "values", "time"),
    [
        ("year,month,day", "2024,1,31", ""),
        ("year,month,day,hour", "2024.0,01,31,9", ""),
        ("Order Year,Order Month,Order Day", "24,January,31", ""),
        ("Jahr,Monat,Tag", "2024,März,31", ""),
        ("year,month", "2024,1", ""),
        ("month,day_of_month", "1,12", ""),
        ("date,hour", "2024-01-31,9", "date"),
        ("date,time_of_day", "31.01.2024,9:05", "date"),
    ],
)
def test_a_split_time_is_named_and_can_be_done_without(read, names, values, time):
    with pytest.raises(AntrailError) as error:
        read(log(names, values))
    assert f"split over the columns {names.replace(',', ', ')}." in str(error.value)
    assert f"--columns time={time} to" in str(error.value)
    assert read(log(names, values), columns={"time": time}).events == [("a", "like", "x")]


def test_choosing_the_user_and_the_item_does_not_hide_it(read):
    with pytest.raises(AntrailError, match="split over"):
        read(log("year,month,day", "2024,1,31"), columns={"user": 1, "item": 2})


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
