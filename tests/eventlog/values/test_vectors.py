import pyarrow as pa
import pytest

from antrail.eventlog.values.faults import FaultError
from antrail.eventlog.values.vectors import read_vector, read_vectors


@pytest.mark.parametrize(
    "spelling",
    [
        "[0.5, -2, 30]",
        "[ 0.5 -2.\n  3e1]",
        "{0.5,-2,30}",
        "(.5, -2, 30)",
        "0.5,-2,30",
        "0.5 -2 30",
        "0,5 -2 30",
        "0,5;-2;30",
        "0.5 | -2 | 30",
    ],
)
def test_spellings(spelling):
    assert read_vector(spelling).tolist() == [0.5, -2, 30]


@pytest.mark.parametrize("spelling", ["[1 2 ... 9]", "1,,2", "[1, 2", "1 inf", "[1e999]", "0.5"])
def test_what_is_no_vector(spelling):
    with pytest.raises(FaultError, match="finite numbers"):
        read_vector(spelling)


def test_a_column_of_lists_is_read_as_each_list_is():
    lists = [[9.0], [1.0, 2.0], None, [], [float("nan")], [3.0], [1.0, None], [1e39], [0.0] * 4097]
    values, faults = read_vectors(pa.array(lists)[1:])
    assert values.to_pylist() == [[1, 2], None, None, None, [3], None, None, None]
    assert [rows.nonzero()[0].tolist() for _, rows in faults] == [[3, 5, 6], [7]]
