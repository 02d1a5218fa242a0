"""No event can reach a prediction that is tested on it, or on anything before it."""

import pytest

from antrail.evaluation.experiment import Experiment
from antrail.evaluation.plan import USER_MODELS, make_plan
from antrail.state.core.settings import ModelSettings
from tests.evaluation.logs import mixed_rows, table


def experiment(rows, **options):
    return Experiment(table(rows), ModelSettings(), make_plan(**options))


def hit_rates(rows, **options):
    return {row.model: row.hit_rate.value for row in experiment(rows, **options).results().lists}


def test_another_future_changes_no_earlier_answer():
    rows, other = mixed_rows(240, seed=0), mixed_rows(240, seed=1)
    # Row 201 opens a minute. It stays, and the rest of that minute differs.
    rows[201] = (*rows[201][:2], "new", 5.0)
    first = experiment(rows, test_share=0.5, models=USER_MODELS).answers
    second = experiment(rows[:202] + other[202:], test_share=0.5, models=USER_MODELS).answers
    asked = 1 + [question.wanted for question in first.questions].index({"new"})
    rated = 1 + [rating.item for rating in first.ratings].index("new")
    assert asked > 20
    assert {contender.model for contender in first.lists} == set(USER_MODELS)
    for contender, lists in first.lists.items():
        assert lists[:asked] == second.lists[contender][:asked]
        assert lists[asked:] != second.lists[contender][asked:]
    assert len(first.predictions) == 3
    for contender, predictions in first.predictions.items():
        assert predictions[:rated] == second.predictions[contender][:rated]


@pytest.mark.parametrize("options", [{}, {"protocol": "holdout", "split": "time"}])
def test_a_rush_within_one_moment_is_never_foreseen(options):
    rush = [(item, f"u{user}", f"i{item}") for item in range(10) for user in range(10)]
    assert set(hit_rates(rush, test_share=0.25, **options).values()) == {0}


def test_a_rush_over_several_moments_is_learned():
    rush = [(10 * item + user, f"u{user}", f"i{item}") for item in range(10) for user in range(10)]
    assert hit_rates(rush)["trending"] == 0.9


@pytest.mark.parametrize("protocol", ["holdout", "kfold"])
def test_a_repeat_does_not_give_a_held_out_like_away(protocol):
    rows = [(3 * user + again, f"u{user}", f"i{user}") for user in range(30) for again in range(3)]
    answers = experiment(rows, protocol=protocol, n=30).answers
    for lists in answers.lists.values():
        listed = {item for items in lists[:3] for item in items}
        assert listed
        assert listed.isdisjoint(item for one in answers.questions[:3] for item in one.wanted)
