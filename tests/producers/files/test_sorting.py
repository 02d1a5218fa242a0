from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.producers.files import sorting
from antrail.producers.files.fingerprints import fingerprinted


def likes(times, items):
    count = len(times)
    return event_batch(kind=[Kind.LIKE] * count, time=times, user=["u"] * count, item=items)


def fingerprints(batches):
    return [value for batch in fingerprinted(batches) for value in batch["fingerprint"].to_pylist()]


@given(
    st.lists(st.none() | st.sampled_from([0, 1, 2, 10**6, 10**16, 10**17 - 1]), max_size=80),
    st.integers(0, 6000),
)
def test_the_sort_is_stable_on_disk_and_in_memory(times, run_bytes):
    events = likes(times, [str(row) for row in range(len(times))])
    with mock.patch.object(sorting, "SPILLED_ROWS", 4):
        sorter = sorting.Sorter(run_bytes)
        for start in range(0, len(events), 7):
            sorter.add(events[start : start + 7])
        sorter.finish()
        rows = [int(item) for batch in sorter for item in batch["item"].to_pylist()]
    assert rows == sorted(range(len(times)), key=lambda i: -1 if times[i] is None else times[i])


@pytest.mark.parametrize("step", [1, 10**3, 10**6])
def test_a_long_span_is_sorted_to_its_finest_step(step):
    times = [2 * 10**15, step, 0, 2 * step] * 10_000
    [events] = sorting.in_time_order([likes(times, list(map(str, range(len(times)))))], len(times))
    rows = [int(item) for item in events["item"].to_pylist()]
    assert rows == sorted(range(len(times)), key=times.__getitem__)


@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from("ab")), min_size=1, max_size=40),
    st.integers(1, 9),
)
def test_fingerprints_are_distinct_and_survive_splitting_and_growth(rows, size):
    def batch(some):
        return likes(*zip(*sorted(some, key=lambda row: row[0]), strict=True))

    events = batch(rows)
    whole = fingerprints([events])
    assert len(set(whole)) == len(rows)
    assert fingerprints(events[i : i + size] for i in range(0, len(rows), size)) == whole
    assert set(fingerprints([batch(rows[:size])])) <= set(whole)


def test_fingerprints_are_the_same_in_every_release():
    events = event_batch(
        kind=[Kind.ITEM, Kind.RATING, Kind.RATING],
        time=[None, 5, 5],
        user=[None, "u", "u"],
        item=["i"] * 3,
        value=[None, 4.5, 4.5],
        title=["Tea", None, None],
    )
    assert fingerprints([events]) == [
        18130658953646158887,
        17656200825882349369,
        12694754237990856189,
    ]


def test_exports_that_overlap_count_once_together_as_they_do_apart(tmp_path, read_paths):
    def seen(*paths):
        batches = read_paths(*paths).files.batches()
        return {value for batch in batches for value in batch["fingerprint"].to_pylist()}

    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    old.write_text("user,item,time\na,x,1\nb,x,2\nb,x,2\n")
    new.write_text("user,item,time\nb,x,2\nb,x,2\nb,x,2\nc,x,3\n")
    assert seen(old, new) == seen(new, old) == seen(old) | seen(new)
    assert len(seen(old, new)) == 5
    assert read_paths(old, new)["user"] == list("abbbc")
