import pytest

from antrail.eventlog.formats.batch import event_batch
from antrail.producers.pacing import MAX_WAIT_SECONDS, TICK_SECONDS, Pace


def release_times(event_seconds, origin):
    slept = []
    pace = Pace(100, clock=lambda: sum(slept), sleep=slept.append)
    events = event_batch(kind=[0] * len(event_seconds), time=[s * 10**6 for s in event_seconds])
    released = pace.release([events[:1], events[1:]], origin * 10**6)
    return [sum(slept) for batch in released for _ in range(len(batch))]


def test_events_are_released_at_their_scaled_times():
    assert release_times([50, 50, 150, 350], 50) == pytest.approx(
        [0, 0, 1, 3], abs=TICK_SECONDS * 1.1
    )


def test_events_before_the_origin_do_not_wait():
    assert release_times([0, 500, 900], 900) == [0, 0, 0]


def test_a_long_gap_is_shortened_and_the_pace_goes_on():
    expected = [0, MAX_WAIT_SECONDS, MAX_WAIT_SECONDS + 1]
    times = release_times([1, 10**9, 10**9 + 100], 1)
    assert times == pytest.approx(expected, abs=TICK_SECONDS * 1.1)
