"""The evaluator as users call it, from Python and from the command line."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from antrail import AntrailError, evaluate
from antrail.cli.main import app
from antrail.evaluation.studies import shuffled
from antrail.state.live.registry import COMPARED_MODELS
from tests.evaluation.logs import mixed_rows, table


@pytest.fixture
def clubs():
    """Two clubs, whose members rate only their own club's six items."""
    rows = [
        (f"u{user}", f"club{user % 2}-{(user // 2 + turn) % 6}", 4 + turn % 2)
        for user in range(40)
        for turn in range(5)
    ]
    frame = pd.DataFrame(rows, columns=["user", "item", "rating"])
    return frame.assign(time=1_700_000_000 + 60 * frame.index)


@pytest.fixture
def command(clubs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clubs.to_csv("<b>&.csv", index=False)

    def run(*arguments):
        arguments = ["evaluate", "<b>&.csv", *arguments]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return run


@pytest.mark.parametrize("protocol", ["next", "holdout", "kfold"])
def test_lcf_finds_the_clubs_and_popularity_does_not(clubs, protocol):
    results = evaluate(clubs, protocol=protocol, n=3)
    rates = {row.model: row.hit_rate.value for row in results.lists}
    assert list(rates) == list(COMPARED_MODELS)
    assert rates["lcf"] > rates["popular"] + 0.15
    assert [row.model for row in results.ratings] == ["default", "acf", "mean"]
    assert len({row.rmse for row in results.ratings}) == 3


@pytest.mark.parametrize("protocol", ["next", "holdout"])
@pytest.mark.parametrize(
    ("setting", "values"), [("lcf.p", [0.0, 2.0]), ("trending.half_life_hours", [0.05, 500.0])]
)
def test_a_sweep_equals_separate_runs(clubs, protocol, setting, values):
    options = {"protocol": protocol, "n": 8, "models": setting.partition(".")[0]}
    swept = evaluate(clubs, sweep=(setting, values), **options).lists[:2]
    apart = [evaluate(clubs, {setting: value}, **options).lists[0] for value in values]
    assert [row.settings for row in swept] == [{setting: value} for value in values]
    assert [row.ndcg for row in swept] == [row.ndcg for row in apart]
    assert swept[0].ndcg != swept[1].ndcg


def test_the_docs_example_runs(clubs):
    page = (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text("utf-8")
    [example] = re.findall(r"```python\n(.*?)```", page, re.S)
    names = {"frame": clubs}
    exec(example, names)
    assert names["best"].model == "lcf"


def test_options_may_be_numpy_values(clubs):
    rows = evaluate(clubs, sweep=("lcf.p", np.linspace(0, 2, 3)), n=np.int64(8)).lists[:3]
    assert [row.settings for row in rows] == [{"lcf.p": value} for value in (0, 1, 2)]


def test_ratings_are_not_predicted_before_there_are_any():
    events = [{"user": f"u{row}", "item": "a", "time": row} for row in range(8)]
    events += [
        {"user": "v", "item": f"i{row}", "type": "rating", "value": 3, "time": row}
        for row in (8, 9)
    ]
    assert evaluate(events).counts.ratings == 1


def test_the_mean_stands_in_once_every_rating_is_erased():
    events = [
        {"user": "u", "item": "a", "type": "rating", "value": 4, "time": 0},
        {"user": "u", "type": "forget", "time": 1},
        {"user": "v", "item": "a", "type": "rating", "value": 3, "time": 2},
    ]
    assert [row.rmse.value for row in evaluate(events).ratings] == [1, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "last"}, "no protocol 'last'. Choose next"),
        ({"models": "als"}, "no model 'als'"),
        ({"n": 0}, ">= 1"),
        ({"test_share": 20}, "option test share is not valid"),
        ({"fold": 3}, "unknown field `fold`"),
        ({"sweep": ("kafka.prefix", ["a"])}, "a model's setting"),
        ({"protocol": "items", "models": "blend"}, "blend does not make. Choose default"),
        ({"models": "default"}, "no model 'default'"),
        ({"protocol": "pages", "first_likes": True}, "needs the impressions"),
        ({"protocol": "items", "away_days": 7}, "items takes no away days"),
        ({"folds": 3}, "next takes no folds"),
        ({"sweep": ("lcf.q", [1])}, "Did you mean lcf.p"),
        ({"sweep": ("lcf.p", ["high"])}, "lcf.p is not valid"),
        ({"sweep": ("rating.scale", [[1, 5]])}, "changes the questions"),
    ],
)
def test_bad_options_are_named(clubs, options, message):
    with pytest.raises(AntrailError, match=message):
        evaluate(clubs, **options)


@pytest.mark.parametrize("events", [[], [{"user": "u", "item": "a"}] * 9])
def test_nothing_to_ask_is_an_error(events):
    with pytest.raises(AntrailError, match="nothing to evaluate"):
        evaluate(events)


def test_json_and_table_agree(command):
    options = "--model", "lcf", "--sweep", "lcf.p=0,1.5", "-n", "3"
    rows = json.loads(command(*options, "--json"))["lists"]
    assert [row["model"] for row in rows] == ["lcf", "lcf", "trending", "popular"]
    assert re.search(f"lcf lcf.p=1.5 +{rows[1]['hit_rate']['value']:.4f}", command(*options))


def test_json_table_and_report_show_variety_and_groups(command, tmp_path):
    options = "--model", "popular", "-n", "3", "--away-days", "2"
    found = json.loads(command(*options, "--json"))
    row, counts = found["lists"][0], found["counts"]
    # The last eight users are tested. The first of them has nobody to be compared with.
    assert (counts["list_pairs"], counts["new_user_likes"], counts["new_item_likes"]) == (35, 8, 0)
    assert (found["plan"]["away_days"], row["returning_users"], row["new_items"]) == (2, None, None)
    printed = command(*options, "--report", "report.html")
    for text in printed, (tmp_path / "report.html").read_text():
        assert all(f"{row[key]['value']:.4f}" in text for key in ("overlap", "bestsellers"))
        assert "8 likes by users who had no earlier like" in text
        assert "Returning users" not in text


def test_overlap_is_whole_where_everyone_gets_one_list_however_it_changes():
    # Each day has its own hit, and the list of the day before has another.
    events = [
        {"user": f"u{day}-{turn}", "item": f"i{day}", "time": day * 86400 + turn * 3600}
        for day in range(10)
        for turn in range(6)
    ]
    settings = {"trending.half_life_hours": 1, "lists.repeats": True}
    results = evaluate(events, settings, models="trending", n=1, test_share=0.5)
    assert results.lists[0].coverage.value > 0.3
    assert results.lists[0].overlap.value == 1


def test_the_command_tests_item_lists(command, tmp_path):
    options = "--protocol", "items", "--model", "default,acf", "-n", "5"
    rows = json.loads(command(*options, "--json"))["item_lists"]
    assert [row["model"] for row in rows] == ["default", "acf", "trending", "popular"]
    assert rows[1]["hit_rate"]["value"] == 1
    assert re.search("acf +1.0000", command(*options, "--report", "report.html"))
    assert "Item lists" in (tmp_path / "report.html").read_text()


def test_the_report_stands_alone_with_four_plots(command, tmp_path):
    command("--report", "report.html")
    page = (tmp_path / "report.html").read_text()
    assert (
        len([ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page, re.S)]) == 4
    )
    assert "Evaluation of &lt;b&gt;&amp;.csv" in page
    assert not re.search(r'<script|src=|href="[^#]|url\([^#]', page)


def test_a_report_is_made_from_the_least_input(tmp_path):
    evaluate([{"user": "u", "item": "a"}], report=tmp_path / "report.html")
    assert "Too few likes" in (tmp_path / "report.html").read_text()


def test_the_report_never_overwrites_a_log(command):
    with pytest.raises(AntrailError, match="would overwrite"):
        command("--report", "<b>&.csv")


def test_shuffling_keeps_the_times_and_the_events():
    events = table(mixed_rows(50, seed=0))
    dealt = shuffled(events, seed=0)
    assert dealt["time"] == events["time"]
    before, after = (one.drop_columns("time").to_pylist() for one in (events, dealt))
    assert before != after
    assert sorted(before, key=str) == sorted(after, key=str)


def test_steam_peaks_near_the_papers_p(real_logs):
    arguments = ["evaluate", str(real_logs / "steam" / "steam-200k.csv.gz"), "--json"]
    arguments += ["--columns", "user=1,item=2,type=3", "--first-likes", "--protocol", "holdout"]
    arguments += ["--test-share", "0.2", "--sweep", "lcf.p=0,1.5,5"]
    rows = json.loads(CliRunner().invoke(app, arguments).stdout)["lists"]
    none, usual, high = (row["hit_rate"]["value"] for row in rows[:3])
    assert none == pytest.approx(0.141, abs=0.005)
    assert high < usual == pytest.approx(0.235, abs=0.005)
