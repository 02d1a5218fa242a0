"""Large calls take other routes than small ones, and must give the same bits."""

import gc

import numpy as np
import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.state.arrays.snapshot_buffer import SnapshotBuffer
from antrail.state.core.query import Query
from antrail.state.models.lcf import user_scores
from antrail.state.models.lcf.user_scores import sum_for_group
from tests.state.support import START, engine_after


def ratings(count, users, items, skew):
    rng = np.random.default_rng(0)
    return event_batch(
        kind=np.full(count, Kind.RATING, np.uint8),
        user=(users * rng.random(count) ** skew).astype(int).astype(str),
        item=(items * rng.random(count) ** skew).astype(int).astype(str),
        time=START + np.arange(count) * 10**8,
        value=rng.integers(2, 6, count).astype(float),
    )


@pytest.mark.parametrize("shape", [(20_000, 900, 3000, 3), (12_000, 1500, 500, 2)])
def test_lists_in_bulk_equal_those_made_one_by_one(shape, monkeypatch):
    engine, users_in_groups = engine_after(), []
    engine.apply(ratings(*shape))

    def noted(history, theta2, users, *arrays):
        users_in_groups.extend(users)
        sum_for_group(history, theta2, users, *arrays)

    monkeypatch.setattr(user_scores, "sum_for_group", noted)
    users = [*engine.users(), "unknown"]
    for query in (Query(model="lcf", exclude=["1"]), Query(offset=3)):
        assert engine.recommend_many(users, query) == [engine.recommend(u, query) for u in users]
    assert 0 < len(users_in_groups) < len(users)
    assert gc.isenabled()


def test_learning_on_two_threads_gives_the_state_of_one():
    events, at_once, in_steps = ratings(50_000, 3000, 2000, 3), engine_after(), engine_after()
    at_once.apply(events)
    for start in range(0, len(events), 1500):
        in_steps.apply(events[start : start + 1500])
    assert at_once.snapshot().arrays["models.iacf.pheromones.items.sizes"].any()
    assert at_once.snapshot().differences(in_steps.snapshot()) == []


def test_after_an_interruption_lists_work_but_nothing_is_saved(monkeypatch):
    engine = engine_after()
    intern = engine._store.items.intern

    def interrupt_the_second(texts):
        found = intern(texts)
        if engine.events > 10_000:
            raise KeyboardInterrupt
        return found

    monkeypatch.setattr(engine._store.items, "intern", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        engine.apply(ratings(30_000, 10**6, 10**6, 1))
    assert len(engine._store.tables.availability) >= engine.item_count
    assert len(engine.recommend(engine.users()[0], Query(model="lcf"))) == 10
    with pytest.raises(AntrailError, match="interrupted"):
        engine.snapshot()


def test_a_snapshot_is_whole_whether_or_not_it_fits_its_buffer():
    engine, events = engine_after(), ratings(20_000, 2000, 500, 2)
    engine.apply(events[:10_000])
    buffer = engine.reserve_snapshot_buffer()
    early = engine.snapshot()
    kept = {name: array.copy() for name, array in early.arrays.items()}
    engine.apply(events[10_000:])
    assert engine.snapshot(buffer).differences(engine.snapshot(SnapshotBuffer(10**8))) == []
    assert early.differences(early._replace(arrays=kept)) == []
