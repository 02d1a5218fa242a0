from datetime import datetime

import pytest

from antrail.eventlog.formats.times import parse_time

SECONDS = 1_798_884_000


@pytest.mark.parametrize(
    "value",
    [
        SECONDS,
        float(SECONDS),
        SECONDS * 10**3,
        SECONDS * 10**6,
        SECONDS * 10**9,
        f"{SECONDS}",
        f"{SECONDS}.000",
        202701021000,
        20270102100000,
        "20270102100000",
        "2027-01-02T10:00:00Z",
        "2027-01-02t10:00:00z",
        "2027-01-02 10:00",
        "2027-01-02 10:00:00 UTC",
        "2027-01-02T11:30:00+01:30",
        datetime(2027, 1, 2, 10),
    ],
)
def test_every_spelling_is_the_same_moment(value):
    assert parse_time(value) == SECONDS * 10**6


@pytest.mark.parametrize("value", ["2027-01-02", "20270102", 20270102, 20270102.0])
def test_a_date_is_its_midnight(value):
    assert parse_time(value) == (SECONDS - 36_000) * 10**6


def test_fractions_are_kept():
    assert (
        parse_time(SECONDS + 0.25) == parse_time("2027-01-02T10:00:00.25") == SECONDS * 1e6 + 25e4
    )


@pytest.mark.parametrize(
    "value",
    [-1, True, float("nan"), float("inf"), 10**20, "", "02/01/2027", "1969-12-31"],
)
def test_other_values_are_refused(value):
    with pytest.raises(ValueError, match="time is"):
        parse_time(value)


def test_digits_that_are_no_date_are_refused():
    with pytest.raises(ValueError, match="is no date"):
        parse_time(20271301)
