import json
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pytest
from typer.testing import CliRunner

from antrail import AntrailError, Recommender
from antrail.cli.main import app
from antrail.producers.shop import DEMO_PLAN, Shop

DAY = 86_400


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, words, catch_exceptions=False).stdout


@pytest.fixture
def model(run):
    model, now = Recommender(), 1_700_000_000
    pairs = [(f"u{n}", item) for n in range(20) for item in ("tea", "cup")] + [("me", "tea")]
    model.learn([{"user": "early", "item": "saw", "time": now - 40 * DAY}])
    model.learn(
        [{"user": u, "item": i, "type": "rating", "value": 4, "time": now} for u, i in pairs]
    )
    model.learn([{"type": "item", "item": "cup", "title": "Cup\x1b[2J", "categories": ["Kitchen"]}])
    model.save("antrail-state")
    return model


@pytest.mark.parametrize(
    ("words", "ask"),
    [
        ("recommend me", lambda m: m.recommend("me")),
        ("recommend me --model lcf -n 1 --offset 1", lambda m: m.recommend("me", model="lcf")[1:]),
        ("recommend --item tea --exclude saw", lambda m: m.recommend_for("tea", exclude="saw")),
        ("similar tea --category kitchen", lambda m: m.similar("tea", categories="Kitchen")),
        ("rank me saw new tea cup", lambda m: m.rank("me", ["saw", "new", "tea", "cup"])),
        ("rank me saw cup --model lcf", lambda m: m.rank("me", ["saw", "cup"], "lcf")),
        ("similar --user u3 -n 3", lambda m: m.similar_users("u3", 3)),
        ("trending --exclude cup", lambda m: m.trending(exclude="cup")),
        ("feed me --seed 4", lambda m: m.feed("me", seed=4)),
    ],
)
def test_a_list_is_the_same_as_in_python(run, model, words, ask):
    printed = json.loads(run(*words.split(), "--json"))
    assert [(entry["item"], entry["score"]) for entry in printed["items"]] == ask(model) != []
    assert (printed["events"], printed["as_of"]) == (43, "2023-11-14T22:13:20Z")
    assert len(run(*words.split()).splitlines()) == len(printed["items"])


def test_numbers_are_the_same_as_in_python(run, model):
    assert json.loads(run("predict", "me", "cup", "--json"))["rating"] == 4
    assert float(run("similarity", "me", "cup")) == pytest.approx(
        model.similarity("me", "cup"), rel=1e-3
    )
    assert json.loads(run("weights", "--json")) == model.blend_weights()


def test_people_see_titles_as_text_with_samples_and_reasons(run, model):
    assert r"Cup\x1b[2J (cup)  [sample 21, error ±0.088]" in run("similar", "tea", "--model", "lcf")
    assert "because of tea" in run("recommend", "me", "--model", "acf", "--explain")
    for words in ("recommend nobody", "rank me cup new --model trending"):
        printed = run(*words.split(), "--explain")
        assert "trending now" in printed
        assert "because" not in printed


def test_novelty_is_the_same_in_python_on_the_command_line_and_in_an_export(run):
    shop, model = Shop(DEMO_PLAN), Recommender()
    model.learn(pa.Table.from_batches(islice(shop.season(), 3)).select(["user", "item", "time"]))
    model.save("antrail-state")

    def scored(line):
        return [(entry["item"], entry["score"]) for entry in json.loads(line)["items"]]

    option = ("--novelty", "1")
    line = run("export", "-", *option).splitlines()[-1]
    user, item = json.loads(line)["id"], model.trending()[0].item
    varied = model.recommend(user, novelty=1)
    assert varied != model.recommend(user, novelty=0)
    assert scored(line)[:10] == scored(run("recommend", user, "--json", *option)) == varied
    assert model.recommend_many([user], novelty=1) == [varied]
    visitors = model.recommend_for(item, novelty=1)
    assert visitors != model.recommend_for(item, novelty=0)
    assert scored(run("recommend", "--item", item, "--json", *option)) == visitors


@pytest.mark.parametrize(
    "words",
    ["recommend me --novelty 2", "export l.csv --novelty nan", "export l.csv --events --novelty 1"],
)
def test_a_novelty_that_cannot_apply_is_refused(run, model, words):
    with pytest.raises(AntrailError, match="novelty"):
        run(*words.split())
    assert not Path("l.csv").exists()


def test_shrink_keeps_the_recent_days(run, model):
    run("shrink", "--days", "30")
    assert [item for item, _ in Recommender.load("antrail-state").trending()] == ["tea", "cup"]


@pytest.mark.parametrize("words", ["recommend me", "shrink --days 3"])
def test_a_missing_state_is_named_and_not_made(run, words):
    with pytest.raises(AntrailError, match=r"no saved state in .*antrail-state"):
        run(*words.split())
    assert not Path("antrail-state").exists()


def test_a_mistake_is_one_line_and_a_failure(tmp_path):
    command = [Path(sys.executable).with_name("antrail"), "recommend"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "antrail: Give either a USER or a visitor's items with --item.\n"


def test_a_filter_that_cannot_apply_is_refused(run, model):
    with pytest.raises(AntrailError, match="not with --user"):
        run("similar", "--user", "me", "--category", "Kitchen")


def test_settings_hides_secrets(run):
    printed = run("settings", "--set", "kafka.password=hunter2", "--set", "lcf.p=2")
    assert "lcf.p = 2.0" in printed
    assert "hunter2" not in printed


def test_the_settings_page_is_current(run):
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert run("settings", "--markdown") in page.read_text("utf-8")
