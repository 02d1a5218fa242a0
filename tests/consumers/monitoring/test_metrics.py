import numpy as np
import pytest

from antrail.consumers.monitoring import hit_rates
from antrail.consumers.monitoring.metrics import Metrics
from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.producers.shop import Shop, ShopPlan
from antrail.state.core.settings import ModelSettings
from antrail.state.engine import Engine

SECOND = 1_000_000


@pytest.fixture
def metrics(monkeypatch):
    monkeypatch.setattr(hit_rates, "_LONGEST_PAUSE", 0)
    return Metrics()


@pytest.fixture
def engine():
    return Engine(ModelSettings())


def value(metrics, name, **labels):
    return metrics.registry.get_sample_value(f"antrail_{name}", labels)


def likes(users, items, **columns):
    return event_batch(kind=[Kind.LIKE] * len(users), user=[*users], item=[*items], **columns)


def observed(metrics, engine, batch):
    metrics.before_batch(engine, batch)
    outcomes = engine.apply(batch)
    metrics.after_batch(engine, batch, outcomes)
    return outcomes


def test_events_are_counted_by_outcome_and_lateness_is_measured(metrics, engine):
    times = np.array([100, 130, 110, 140]) * SECOND
    observed(metrics, engine, likes("abca", "xxxx", time=times, id=["1", "2", "3", "1"]))
    observed(metrics, engine, likes("e", "x", time=[127 * SECOND]))
    for outcome, count in {"applied": 2, "late": 2, "duplicate": 1}.items():
        assert value(metrics, "events_total", type="like", outcome=outcome) == count
    assert value(metrics, "event_lateness_seconds_sum") == 20 + 3
    assert value(metrics, "event_lateness_seconds_bucket", le="5.0") == 1


def test_a_like_is_tried_before_it_is_learned(metrics, engine):
    for user, item in ["ax", "bx", "cy"]:
        observed(metrics, engine, likes(user, item))
    assert value(metrics, "hit_trials_total") == 3
    assert value(metrics, "hits_total", model="trending") == 1
    assert value(metrics, "hit_ratio", model="trending") == pytest.approx(1 / 3)


def test_repeats_and_low_ratings_are_not_tried(metrics, engine):
    observed(metrics, engine, likes("a", "x"))
    observed(metrics, engine, likes("a", "x"))
    for item, stars in [("y", 5), ("z", 1)]:
        observed(
            metrics, engine, event_batch(kind=[Kind.RATING], user=["a"], item=[item], value=[stars])
        )
    assert value(metrics, "hit_trials_total") == 2


def test_measuring_leaves_the_state_as_it_would_be(metrics, engine):
    unmeasured = Engine(ModelSettings())
    for batch in Shop(ShopPlan(users=50, likes=1000)).season():
        assert observed(metrics, engine, batch).tolist() == unmeasured.apply(batch).tolist()
    assert value(metrics, "hit_trials_total") > 10
    assert engine.snapshot().differences(unmeasured.snapshot()) == []


def test_quantiles_interpolate_within_a_bucket(metrics):
    freshness = metrics.freshness
    assert freshness.quantile(0.5, freshness.cumulative_counts()) is None
    freshness.observe([0.15, 0.15, 0.15, 0.15, 9000])
    assert freshness.quantile(0.4, freshness.cumulative_counts()) == pytest.approx(0.15)
    assert freshness.quantile(0.99, freshness.cumulative_counts()) == 300
