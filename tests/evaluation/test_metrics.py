import math

import numpy as np
import pytest

from antrail.evaluation.metrics import ListScores, rmse
from antrail.evaluation.protocols import Question, Rating


def scores_of(hits_by_user):
    asked = [(user, hit) for user, hits in enumerate(hits_by_user) for hit in hits]
    questions = [Question(str(user), frozenset("a")) for user, _ in asked]
    return ListScores(questions, [["a" if hit else "b"] for _, hit in asked], 1)


def test_each_metric_on_a_worked_example():
    questions = [Question("u", frozenset("abz")), Question("v", frozenset("a"))]
    scores = ListScores(questions, [list("xayb"), list("xy")], 4)
    assert scores.hit_rate().value == 2 / 4
    assert scores.precision().value == 2 / 8
    assert scores.mrr().value == (1 / 2 + 0) / 2
    assert scores.coverage(10).value == 4 / 10
    accumulated = (2 / 4 + 4 / 4 + 2 * 5 / 4) + 4 * 5 / 4
    assert scores.ranking_accumulation().value == pytest.approx(accumulated / 2)
    gain, ideal = 1 / math.log2(3) + 1 / math.log2(5), 1 + 1 / math.log2(3) + 1 / 2
    assert scores.ndcg().value == pytest.approx(gain / ideal / 2)


def test_overlap_and_shares_on_a_worked_example():
    questions = [Question("u", frozenset("z"), other=other) for other in (None, "v", "w")]
    scores = ListScores(questions, [list("xyz"), list("abc"), list("a")], 3)
    overlap = scores.overlap([list("cbx"), list("bca")])
    assert 0 < overlap.low < overlap.value == (2 + 1) / 2 < overlap.high < 3
    assert scores.share_of({"a", "x"}).value == 3 / 7


def test_one_user_has_no_overlap_and_empty_lists_no_shares():
    scores = ListScores([Question("u", frozenset("a"))] * 2, [[], []], 3)
    assert (scores.overlap([]), scores.share_of({"a"})) == (None, None)


def test_rmse_on_a_worked_example():
    estimate = rmse([Rating("u", "a", 4), Rating("v", "a", 1)], [3, 4])
    assert estimate.low < estimate.value == pytest.approx(math.sqrt(5))
    assert estimate.high > estimate.value


def test_no_hits_still_leave_room_for_doubt():
    estimate = scores_of([[False]] * 20).hit_rate()
    assert (estimate.value, estimate.low) == (0, 0)
    assert estimate.high == pytest.approx(0.161, abs=0.001)


def test_intervals_cover_the_truth_when_users_differ():
    random, covered = np.random.default_rng(0), 0
    for _ in range(200):
        rates = random.beta(1, 3, size=40)
        estimate = scores_of(random.random((40, 25)) < rates[:, None]).hit_rate()
        covered += estimate.low <= 0.25 <= estimate.high
    assert 180 <= covered <= 198
