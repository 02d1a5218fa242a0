import doctest
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from antrail import AntrailError, Recommender, SkippedRowsWarning, recommender


def test_the_docstrings_example_runs():
    assert doctest.testmod(recommender) == (0, 4)


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md"])
def test_the_docs_example_runs(page, tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / page).read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(example, names)
    assert names["model"].recommend("bob")[0].item == "cup"


def test_integer_ids_mean_their_digits():
    model = Recommender()
    model.learn(pd.DataFrame({"userId": [1, 1, 2], "movieId": [10, 20, 10]}))
    assert model.recommend(2)[0].item == "20"
    assert model.recommend_many(np.array([2, 1])) == [model.recommend("2"), []]
    assert model.recommend(2.0, exclude=20) == []
    with pytest.raises(AntrailError, match="text or an integer"):
        model.recommend(None)


def test_a_loaded_model_goes_on_with_its_settings_and_types(tmp_path):
    model = Recommender(
        {
            "lcf": {"p": np.float64(3)},
            "events.types": {"follow": "like"},
            "events.weights": {"follow": 2},
        }
    )
    model.learn([{"user": "a", "item": "x", "type": "follow"}, {"user": "b", "item": "y"}])
    model.save(tmp_path / "saved")
    loaded = Recommender.load(tmp_path / "saved")
    for one in (model, loaded):
        one.learn([{"user": "b", "item": "z", "type": "follow"}])
    assert loaded.trending() == [("x", 2), ("z", 2), ("y", 1)]
    assert loaded.recommend("a", model="lcf") == model.recommend("a", model="lcf")
    with pytest.raises(AntrailError, match="no saved state"):
        Recommender.load(tmp_path / "elsewhere")


def test_ratings_are_predicted_and_every_kind_of_list_is_explained():
    model = Recommender()
    rows = [(user, item, 4) for user in range(20) for item in (1, 2)] + [("other", 3, 4)]
    model.learn(pd.DataFrame(rows, columns=["user", "item", "rating"]))
    assert model.predict("other", 1) == pytest.approx(4)
    assert model.explain_for([1], 2).because[0].item == "1"
    [evidence] = model.explain_similar(1, 2).because
    assert (evidence.r, evidence.sample) == (pytest.approx(1 - 20 / 21), 20)


def test_refused_events_are_reported():
    model = Recommender({"rating.scale": (1, 5)})
    with pytest.warns(SkippedRowsWarning, match=r"1 because the rating is outside"):
        model.learn([{"user": "a", "item": "x", "type": "rating", "value": v} for v in (4, 9)])
    assert model.events == 1


def test_forget_erases():
    model = Recommender()
    model.learn([{"user": "a", "item": "x"}])
    model.forget("a")
    assert model.trending() == []
