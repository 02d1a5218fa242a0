"""The protocol `items`."""

import pytest

from antrail import AntrailError
from antrail.evaluation.experiment import Experiment
from antrail.evaluation.item_lists import following_likes, with_baskets_shuffled
from antrail.evaluation.log import Log
from antrail.evaluation.plan import make_plan
from antrail.eventlog.formats.batch import Kind
from antrail.state.core.settings import ModelSettings
from tests.evaluation.logs import table


def in_turn(likes):
    return table([(minute, *like) for minute, like in enumerate(likes)])


def test_each_later_like_is_asked_of_the_like_before_it():
    learned = [("u", "a"), ("v", "b"), ("u", "c"), ("v", "d"), ("u", "e", Kind.DISLIKE), ("x", "a")]
    later = [("u", "b"), ("w", "a"), ("u", "new"), ("u", "d"), ("v", "b"), ("w", "c")]
    [step] = following_likes(Log(in_turn(learned + later)), 0.5, 99)
    assert step.training == in_turn(learned)
    asked = [(one.user, one.item, *one.wanted) for one in step.questions]
    assert asked == [("u", "c", "b"), ("u", "b", "new"), ("w", "a", "c")]


def test_niche_items_have_3_to_15_learned_likes():
    learned = [(f"u{user}", f"i{count}") for count in (2, 3, 15, 16) for user in range(count)]
    later = [(f"v{user}", "i2") for user in range(len(learned))]
    [step] = following_likes(Log(in_turn(learned + later)), 0.5, 99)
    assert [(one.item, one.wanted) for one in step.questions] == [("i3", set()), ("i15", set())]


def test_only_baskets_are_shuffled():
    rows = [(minute, user, f"{minute}-{i}") for minute in (0, 1) for i in range(9) for user in "uv"]
    events = table(rows)
    first, again, other = (with_baskets_shuffled(Log(events), seed).events for seed in (0, 0, 1))
    assert events != first == again != other
    assert first.select(["time", "user"]) == events.select(["time", "user"])
    assert sorted(first.to_pylist(), key=str) == sorted(events.to_pylist(), key=str)


def test_a_log_without_times_keeps_its_order():
    events = table([(None, "u", f"i{item}") for item in range(9)])
    assert with_baskets_shuffled(Log(events), 0).events == events


def test_popularity_gives_niche_items_the_bestseller_and_acf_their_sequels():
    crowd = [(f"fan{user}", "hit") for user in range(24)]
    readers = [(f"u{u}", f"saga{u % 2}-{part}") for u in range(10) for part in (1, 2)]
    plan = make_plan(protocol="items", n=1, test_share=0.09)
    results = Experiment(in_turn(crowd + readers), ModelSettings(), plan).results()
    rows = {row.model: row for row in results.item_lists}
    assert (results.counts.likes, results.counts.niche_items) == (2, 4)
    assert (rows["popular"].hit_rate.value, rows["popular"].niche_bestsellers.value) == (0, 1)
    assert (rows["acf"].hit_rate.value, rows["acf"].niche_bestsellers.value) == (1, 0)
    assert next(iter(rows)) == "default"
    assert "blend" not in rows
    assert results.lists == []


def test_users_with_one_like_each_leave_nothing_to_ask():
    events = in_turn([(f"u{user}", "a") for user in range(20)])
    with pytest.raises(AntrailError, match="no like that follows another"):
        Experiment(events, ModelSettings(), make_plan(protocol="items"))
