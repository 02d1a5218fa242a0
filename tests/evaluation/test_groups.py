"""Hit rates for new users, returning users and new items."""

import pytest

from antrail.evaluation import protocols
from antrail.evaluation.experiment import Experiment
from antrail.evaluation.groups import groups
from antrail.evaluation.log import Log
from antrail.evaluation.plan import make_plan
from antrail.eventlog.formats.batch import Kind
from antrail.state.core.settings import ModelSettings
from tests.evaluation.logs import table

DAY = 24 * 60
LEARNED = [
    (0, "lapsed", "a"),
    (DAY, "on the day", "a"),
    (DAY + 1, "a minute short", "a"),
    (30 * DAY, "lapsed", "c", Kind.IMPRESSION),
    (30 * DAY, "onlooker", "b", Kind.DISLIKE),
    (30 * DAY, "regular", "c"),
]
TESTED = [
    (31 * DAY, "lapsed", "b"),
    (31 * DAY, "on the day", "b"),
    (31 * DAY, "a minute short", "c"),
    (31 * DAY, "onlooker", "a"),
    (32 * DAY, "onlooker", "c"),
    (32 * DAY, "regular", "b"),
]


def members(group):
    return {(one.user, item) for one in group.questions.values() for item in one.wanted}


def test_groups_go_by_the_likes_before_each_moment():
    log = Log(table(LEARNED + TESTED))
    questions = [one for step in protocols.next_event(log, 0.5, 99) for one in step.questions]
    found = groups(log, questions, 30)
    assert members(found.new_users) == {("onlooker", "a")}
    assert members(found.returning_users) == {("lapsed", "b"), ("on the day", "b")}
    assert members(found.new_items) == {("lapsed", "b"), ("on the day", "b")}


def test_after_a_cut_only_the_new_items_of_a_user_count_as_new():
    log = Log(table([(0, "u", "a"), (1, "v", "a"), (2, "v", "b"), (3, "v", "c"), (4, "u", "b")]))
    found = groups(log, protocols.later_span(log, 1, 5, 99).questions, 30)
    assert members(found.new_items) == {("v", "b"), ("v", "c"), ("u", "b")}
    assert found.new_users.likes == 3
    assert found.new_items.hit_rate([["a", "b"], ["a"]], 2).value == pytest.approx(1 / 3)


def results(**options):
    plan = make_plan(models="popular", n=1, test_share=0.5, **options)
    return Experiment(table(LEARNED + TESTED), ModelSettings(), plan).results()


def test_results_give_each_group_with_its_sample():
    found = results(away_days=29)
    counts, popular = found.counts, found.lists[0]
    assert (counts.new_user_likes, counts.returning_user_likes, counts.new_item_likes) == (1, 3, 2)
    # The new user gets a. Those who have it get c, which one of them goes on to like.
    assert popular.new_users.value == 1
    assert popular.returning_users.value == pytest.approx(1 / 3)
    assert popular.new_items.value == 0
    assert "Returning users: 3 likes by users whose last like was 29 or more days" in str(found)


def test_a_random_split_has_no_groups():
    found = results(protocol="holdout")
    assert {(row.new_users, row.returning_users, row.new_items) for row in found.lists} == {
        (None, None, None)
    }
    assert "New users" not in str(found)
