"""Run by `test_extending` on a copy of the package that has the two examples."""

import numpy as np
import pytest

from antrail import AntrailError, Recommender
from antrail.state.arrays import keylog
from antrail.state.core.query import Query
from antrail.state.queries.ranked_lists import ListRequest
from tests.state.support import engine_after, event, likes


def test_the_new_model_answers_by_its_own_rule():
    model = Recommender({"lists.model": "weighted", "events.weights": {"purchase": 9}})
    model.learn([{"user": user, "item": "often"} for user in "abc"])
    model.learn([{"user": "d", "item": "heavy", "type": "purchase"}, {"user": "me", "item": "own"}])
    assert model.recommend("me") == [("heavy", 9), ("often", 3)]
    assert model.explain("me", "heavy").signals == {"weight": 9}


def test_a_list_that_it_does_not_make_is_an_error():
    with pytest.raises(AntrailError, match="weighted makes no lists for items"):
        engine_after(likes({"a": "x y"})).similar("x", Query(model="weighted"))


def test_the_new_signal_has_weights_and_a_part_in_explanations():
    engine = engine_after([*likes({"a": "x y z", "me": "x"}), event("impression", "b", "y")])
    assert engine.blend_weights()["passes"]["always"] == -0.1
    listed = engine.ranked_list(ListRequest("user", explain=True), "me").items
    added = {entry.item: entry.explanation.signals["passed_over"] for entry in listed}
    assert added["z"] - added["y"] == pytest.approx(0.1 * np.log(2), abs=1e-4)


def test_indexes_are_checked_in_this_run():
    log = keylog.reserve(keylog.new_keylog(np.zeros(0, keylog.ENTRY)), 1, 0)
    log.size[0] = 2
    with pytest.raises(IndexError):
        keylog._fill_cells(log._replace(entries=log.entries[:1]))
