import datetime
import warnings
from decimal import Decimal
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.event_types import EventSettings
from antrail.producers.frames import ObjectReader, SkippedRowsWarning

T = 1_700_000_000
LIKE = {"user": "b", "item": "y"}


def read(events, fields=("user", "kind", "value")):
    with warnings.catch_warnings(action="ignore", category=SkippedRowsWarning):
        batches = ObjectReader(EventSettings()).read(events)
    return [tuple(row.values()) for batch in batches for row in batch.select(fields).to_pylist()]


@pytest.mark.parametrize(
    ("event", "meaning"),
    [
        ({"user": "a", "item": "x", "action": "remove"}, []),
        ({"user": "a", "item": "x", "rating": 1}, [("a", Kind.RATING, 1)]),
        ({"user": "a", "item": "x", "note": object(), 7: 1}, [("a", Kind.LIKE, None)]),
        ({"user": "a", "item": "x", "label": 0}, [("a", Kind.IMPRESSION, None)]),
        ({"user": "a", "item": "x", "was_clicked": False}, [("a", Kind.IMPRESSION, None)]),
        ({"userId": "a", "type": "forget"}, [("a", Kind.FORGET, None)]),
        ({"type": "item", "item_id": "x", "title": "Tea"}, [(None, Kind.ITEM, None)]),
    ],
)
def test_a_dict_means_the_same_among_any_neighbours(event, meaning):
    cases = [
        (event, meaning),
        (LIKE, [("b", Kind.LIKE, None)]),
        ({"user": "c", "movieId": 1, "stars": 5}, [("c", Kind.RATING, 5)]),
    ]
    for order in permutations(cases):
        assert read([given for given, _ in order]) == [row for _, rows in order for row in rows]


def test_an_untimed_dict_follows_those_before_it_and_the_rest_are_sorted():
    events = [
        {"type": "item", "item": "x"},
        {"user": "a", "item": "x", "time": T + 2},
        {"user": "b", "item": "x", "timestamp": T + 1},
        {"user": "a", "item": "y"},
        {"user": "c", "item": "x", "time": T + 3},
        {"user": "d", "item": "x", "time": T},
    ]
    assert [user for (user,) in read(events, ["user"])] == [None, "d", "b", "a", "a", "c"]


@pytest.mark.parametrize("user", [np.int64(1), np.uint8(1), np.str_("1"), 1.0, np.float32(1)])
@pytest.mark.parametrize(
    "time",
    [
        datetime.date(2024, 1, 5),
        pd.Timestamp("2024-01-05 09:00", tz="Japan"),
        pd.Period("2024-01-05"),
        np.datetime64("2024-01-05"),
        np.datetime64("2024-01-05", "ns"),
        np.int64(1_704_412_800),
    ],
)
def test_numpy_and_pandas_values_work_in_dicts(user, time):
    events = [
        {"user": user, "items": np.array([7]), "type": "rating", "value": value, "time": time}
        for value in (np.float64(4), Decimal(4))
    ]
    expected = ("1", "7", 4, 1_704_412_800_000_000)
    assert read(events, ["user", "item", "value", "time"]) == [expected] * 2


def test_a_date_does_not_cut_the_hour_from_a_later_dict():
    times = [datetime.date(2024, 1, 5), datetime.datetime(2024, 1, 5, 1)]
    first, second = read([LIKE | {"timestamp": time} for time in times], ["time"])
    assert second[0] - first[0] == 3_600_000_000


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([LIKE | {"rating": 1}, LIKE | {"user": np.nan}], "index 1 is refused: user is missing"),
        ([LIKE | {"user": 2.0**60}], "index 0 is refused"),
        ([LIKE | {"time": pd.NaT}], "index 0 is refused: time"),
        ([LIKE, LIKE | {"liked": 0}], "columns={'clicked': 'liked'}"),
        ([{"uid": "b", "item": "y", "label": "promo"}], "columns={'clicked': ''}"),
        ({"userId": [1, 2], "movieId": [3, 4]}, "neither text nor a number"),
        (np.array([[1, 2]]), "of type ndarray"),
        (np.array(1), "not ndarray"),
    ],
)
def test_a_bad_dict_is_named(events, message):
    with pytest.raises(AntrailError) as error:
        read(events)
    assert message in str(error.value)
