from datetime import UTC, datetime

import pytest

from antrail.eventlog.formats.lists import as_datetime
from antrail.eventlog.formats.times import FIRST_PUBLISHED
from antrail.eventlog.values.faults import FaultError
from antrail.eventlog.values.published import read_published
from antrail.eventlog.values.spelled_times import DayOrder


@pytest.mark.parametrize(
    ("moment", "spellings"),
    [
        ((1995, 1, 1), [1995, 1995.0, " 1995 ", "1995.0", "1995-01", "01-Jan-1995", 19950101]),
        ((2024, 1, 31, 21, 5), [1706735100, "1706735100000", "1/31/24 9:05 PM", 202401312105]),
        ((2024, 1, 31, 12), [45322.5, "45322,5", "2024-01-31T22:00+1000", "20240131T1200Z"]),
        ((1939, 8, 25), ["1939-08-25", "25.08.1939", "August 25, 1939", 19390825, 14482]),
        ((1969, 12, 31, 23), ["1969-12-31T23:00:00Z", "1970-01-01T00:00:00+01:00"]),
        ((1904, 2, 29), ["29 Feb 1904"]),
        ((1605, 1, 1), [1605]),
    ],
)
def test_spellings(moment, spellings):
    for spelling in spellings:
        assert as_datetime(read_published(spelling)) == datetime(*moment, tzinfo=UTC), spelling


@pytest.mark.parametrize(
    "value", ["1900-02-29", "0000-00-00", "0001-01-01", "9999-12-31", 95, 1995.5, -1995, [1995]]
)
def test_what_is_no_date(value):
    with pytest.raises(FaultError, match="unreadable date"):
        read_published(value)


def test_an_early_date_settles_the_order_of_later_ones():
    order = DayOrder(None)
    read_published("12/15/1939", order)
    assert as_datetime(read_published("01/02/2024", order)).month == 1
    assert order.confirm()


def test_the_first_year_is_the_first_that_a_packed_record_may_hold():
    assert read_published(1000) == FIRST_PUBLISHED
