from itertools import permutations

import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.state.core.settings import DAY
from antrail.state.engine import Engine, Outcome
from antrail.state.learning import learner
from tests.state.support import START, batch, engine_after, event


def outcomes(engine, events):
    return [Outcome(outcome) for outcome in engine.apply(batch(events))]


def test_a_retry_applies_once_within_the_horizon():
    engine = engine_after(retries__horizon=2)
    sent = [event("like", "u", "i", id=name) for name in "aabaca"]
    applied, duplicate = Outcome.APPLIED, Outcome.DUPLICATE
    assert outcomes(engine, sent) == [applied, duplicate, applied, duplicate, applied, applied]
    assert engine.events == 4


def test_a_replayed_row_applies_once_and_screening_remembers_nothing():
    engine, rows = engine_after(), [event("like", "u", "i", fingerprint=n) for n in range(1, 200)]
    assert not engine.screen(batch(rows)).any()
    assert set(outcomes(engine, rows)) == {Outcome.APPLIED}
    assert set(engine.screen(batch(rows))) == set(outcomes(engine, rows)) == {Outcome.DUPLICATE}


def test_a_late_event_is_applied_but_undoes_nothing_newer():
    engine = engine_after([event("like", "u", "kept", START), event("unlike", "u", "gone", START)])
    late = [
        event(kind, "u", item, START - 1)
        for kind, item in (("unlike", "kept"), ("like", "gone"), ("like", "new"))
    ]
    assert outcomes(engine, late) == [Outcome.LATE] * 3
    assert [engine.likes("u", item) for item in ("kept", "gone", "new")] == [True, False, True]


def test_an_event_from_before_a_forget_does_not_bring_the_user_back():
    engine = engine_after([event("like", "u", "i", START), event("forget", "u", time=START + 5)])
    assert outcomes(engine, [event("like", "u", "i", START + 4)]) == [Outcome.BEFORE_FORGET]
    assert engine.users() == engine.items() == []
    assert outcomes(engine, [event("like", "u", "i", START + 6)]) == [Outcome.APPLIED]


def test_a_scale_refuses_outliers_and_splits_at_its_midpoint():
    engine = engine_after(rating__scale=[1, 5])
    rated = [event("rating", "u", f"i{value}", value=value) for value in (2.5, 3, 6)]
    assert outcomes(engine, rated)[2] == Outcome.OUT_OF_SCALE
    assert [(one.item, one.stance) for one in engine.history("u")] == [
        ("i3", "liked"),
        ("i2.5", "disliked"),
    ]


def test_an_event_older_than_the_retention_is_refused():
    engine = engine_after([event("like", "u", "i", START)], retention__days=2)
    assert outcomes(engine, [event("like", "u", "j", START - 3 * DAY)]) == [Outcome.EXPIRED]


def test_a_state_interrupted_in_a_batch_cannot_be_saved(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    engine = engine_after()
    monkeypatch.setattr(learner, "apply_rows", interrupt)
    with pytest.raises(KeyboardInterrupt):
        engine.apply(batch([event("like", "u", "i", fingerprint=1)]))
    with pytest.raises(AntrailError, match="interrupted"):
        engine.snapshot()


def test_a_forget_without_a_time_covers_the_newest_moment_too():
    sent = [event("like", "u", "i", START)]
    assert outcomes(engine_after([*sent, event("forget", "u")]), sent) == [Outcome.BEFORE_FORGET]


@pytest.mark.parametrize("value", [1e39, -1e7, float("nan")])
def test_an_absurd_rating_is_refused_without_a_scale(value):
    assert outcomes(engine_after(), [event("rating", "u", "i", value=value)]) == [
        Outcome.OUT_OF_SCALE
    ]


@pytest.mark.parametrize("kinds", list(permutations(["like", "dislike", "unlike"])))
def test_a_stance_does_not_depend_on_the_order_of_arrival(kinds):
    in_order = [event(kind, "u", "i", START + place) for place, kind in enumerate(kinds)]
    for arrived in permutations(in_order):
        assert engine_after(arrived).history("u") == engine_after(in_order).history("u")


def test_a_late_forget_erases_everything_and_refuses_it_from_then_on():
    kinds = {"like": {}, "impression": {}, "dislike": {}, "rating": {"value": 3}}
    sent = [event(kind, "u", kind, START + DAY, **more) for kind, more in kinds.items()]
    engine = engine_after([*sent, event("forget", "u", time=START)])
    assert set(outcomes(engine, sent)) == {Outcome.BEFORE_FORGET}
    assert engine.users() == engine.items() == []


def test_an_untimed_row_of_a_forgotten_user_is_refused_unless_it_happens_now():
    engine = engine_after([event("forget", "u", time=START)], retention__days=1)
    engine.apply(batch([event("like", "other", "i", START + 30 * DAY)]))
    engine = Engine(engine.settings, engine.snapshot())
    like = event("like", "u", "i")
    assert outcomes(engine, [like | {"fingerprint": 1}]) == [Outcome.BEFORE_FORGET]
    assert list(engine.apply(batch([like]), from_the_past=True)) == [Outcome.BEFORE_FORGET]
    assert outcomes(engine, [like]) == [Outcome.APPLIED]


def test_an_id_is_a_retry_only_of_the_same_event():
    sent = [
        event("like", "ann", "tea", id="1"),
        event("like", "bob", "tea", id="1"),
        event("like", "bob", "cup", id="1"),
        event("unlike", "bob", "cup", id="1"),
        event("forget", "bob", id="1"),
    ]
    engine = engine_after()
    assert set(outcomes(engine, sent)) == {Outcome.APPLIED}
    assert set(outcomes(engine, sent)) == {Outcome.DUPLICATE}
    assert engine.users() == ["ann"]


def test_unlikes_do_not_evict_a_dislike():
    unlikes = [event("unlike", "u", f"i{number}") for number in range(5001)]
    engine = engine_after([event("like", "v", "bad"), event("dislike", "u", "bad"), *unlikes])
    history = engine.history("u")
    assert (len(history), [one.item for one in history if one.stance == "disliked"]) == (
        5000,
        ["bad"],
    )
    assert "bad" not in dict(engine.recommend("u"))


@pytest.mark.parametrize("before", [[], [event("like", "old", "i", START - 400 * DAY)]])
def test_untimed_events_are_kept_for_a_retention_from_the_next_timed_one(before):
    untimed = [
        event("like", "a", "i", fingerprint=1),
        event("impression", "b", "i"),
        event("rating", "c", "i", value=1),
    ]
    engine = engine_after([*before, *untimed], retention__days=10)
    for day, kept in ((0, {"a", "b", "c"}), (9, {"a", "b", "c"}), (11, set())):
        engine.apply(batch([event("like", "live", "j", START + day * DAY)]))
        assert set(engine.users()) - {"live", "old"} == kept
        assert outcomes(engine, untimed[:1]) == [Outcome.DUPLICATE]
