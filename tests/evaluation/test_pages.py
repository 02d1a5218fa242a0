"""The protocol `pages`."""

import math

import pytest

from antrail import AntrailError
from antrail.evaluation.experiment import Experiment
from antrail.evaluation.log import Log
from antrail.evaluation.pages import plain_orders, shown_pages
from antrail.evaluation.plan import make_plan
from antrail.evaluation.protocols import Question
from antrail.eventlog.formats.batch import Kind
from antrail.state.core.settings import ModelSettings
from tests.evaluation.logs import table


def page(minute, user, items):
    return [(minute, user, item, Kind.IMPRESSION) for item in items]


def asked(rows, test_share=0.99):
    trial = shown_pages(Log(table(rows)), test_share, 99)
    return [
        (q.user, "".join(q.page), "".join(sorted(q.wanted))) for s in trial for q in s.questions
    ]


def results(rows, **options):
    return Experiment(
        table(rows), ModelSettings(), make_plan(protocol="pages", **options)
    ).results()


def test_a_like_belongs_to_the_latest_page_that_showed_it_to_its_user():
    rows = [*page(0, "u", "cab"), *page(1, "u", "bd"), (2, "u", "a"), (2, "u", "b"), (2, "v", "c")]
    assert asked(rows) == [("u", "cab", "a"), ("u", "bd", "b")]


def test_pages_of_one_moment_are_told_apart_and_may_hold_their_likes():
    rows = [
        (0, "u", "a"),
        *page(0, "u", "a"),
        *page(0, "v", "bc"),
        *page(0, "u", "ca"),
        (1, "v", "c"),
    ]
    assert asked(rows) == [("u", "ac", "a"), ("v", "bc", "c")]


def test_lone_impressions_and_pages_without_a_later_like_are_not_asked():
    rows = [(0, "u", "a"), *page(1, "u", "ab"), *page(2, "u", "c"), (3, "u", "c")]
    assert asked(rows) == []


def test_the_last_pages_are_asked_before_any_of_their_moment_is_learned():
    rows = [row for n in range(4) for row in [(n, f"u{n}", "b"), *page(n, f"u{n}", "ab")]]
    trial = shown_pages(Log(table(rows)), 0.5, 99)
    assert [step.questions[0].user for step in trial] == ["u2", "u3"]
    assert [step.training for step in trial] == [table(rows[:6]), table(rows[6:9])]


def test_the_random_order_puts_each_item_first_as_often():
    orders = plain_orders([Question("u", frozenset("a"), page=tuple("abcd"))] * 400, seed=0)
    assert {"".join(sorted(order)) for order in orders["random"]} == {"abcd"}
    assert 70 < sum(order[0] == "a" for order in orders["random"]) < 130


def test_models_lift_the_item_that_is_shown_last_and_always_liked():
    rows = [row for n in range(20) for row in [*page(n, f"u{n}", "abc"), (n, f"u{n}", "c")]]
    found = results(rows)
    scores = {row.model: row for row in found.pages}
    assert found.counts.lists == 4
    assert scores["trending"].ndcg.value == scores["popular"].ndcg.value == 1
    assert scores["as shown"].ndcg.value == pytest.approx(1 / math.log2(4))
    assert scores["as shown"].mrr.value == pytest.approx(1 / 3)
    assert {row.model: row.hit_rate.value for row in results(rows, n=2).pages}["as shown"] == 0


@pytest.mark.parametrize("minutes", [range(9), [None] * 9])
def test_a_log_without_pages_is_told_what_one_is(minutes):
    rows = [(minute, "u", f"i{n}", Kind.IMPRESSION) for n, minute in enumerate(minutes)]
    with pytest.raises(AntrailError, match="A page is two or more impressions"):
        results([*rows, (minutes[-1], "u", "i8")])
