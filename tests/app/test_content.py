"""An item's text, date of publication and vector, from the input to the state and out again."""

import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from antrail import Recommender
from antrail.cli.main import app
from antrail.producers.files.reader import read_events
from antrail.producers.frames import SkippedRowsWarning
from antrail.state.engine import Engine
from antrail.state.storage.saved_state import SavedState
from tests.state.support import START, batch, engine_after, event

OZ = {"type": "item", "item": "oz", "text": 'A road,\n"yellow"', "published": "1939-08-25"}
OZ |= {"vector": [0.1, -2e-7, 3]}
OZ_CONTENT = (OZ["text"], -957_916_800 * 10**6, np.float32(OZ["vector"]).tobytes())


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def write(*events):
    Path("events.jsonl").write_text("".join(json.dumps(each) + "\n" for each in events))
    return "events.jsonl"


def content(engine, item="oz"):
    texts = engine.snapshot().texts
    listing = texts.listings[texts.items.index(item)]
    return listing.text, listing.published, listing.vector


def stored(folder="antrail-state", item="oz"):
    return content(SavedState(folder).load().engine, item)


def test_each_field_keeps_its_newest_value():
    engine = engine_after(
        [
            event("item", item="oz", time=START + 2, text="new"),
            event("item", item="oz", time=START, text="old", published=5, vector=[1]),
            event("item", item="oz", time=START + 1, vector=[2, 3]),
            event("item", item="oz", time=START + 3, title="Oz"),
        ]
    )
    assert content(engine) == ("new", 5, np.float32([2, 3]).tobytes())
    described = engine.describe("oz")
    assert (described.text, described.vector_size) == ("new", 2)
    assert described.published == datetime(1970, 1, 1, 0, 0, 0, 5, UTC)


def test_a_state_gives_its_content_back_as_events():
    run("replay", write(OZ, {"type": "item", "item": "bare"}))
    engine = SavedState("antrail-state").load().engine
    again = Engine(engine.settings)
    for events in engine.as_events():
        again.apply(events)
    assert (content(again), content(again, "bare")) == (OZ_CONTENT, (None, None, None))


def test_a_listing_of_the_first_release_takes_content():
    engine = SavedState(Path(__file__).parents[1] / "formats/1/checkpoint").load().engine
    engine.apply(batch([event("item", item="tea", time=START - 1, title="Older", text="Hot")]))
    assert (engine.title("tea"), engine.describe("tea").text) == ("Green tea", "Hot")


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_content_survives_a_rebuild_and_an_export(ending):
    run("replay", write(OZ, {"user": "u", "item": "oz"}))
    run("rebuild")
    run("export", f"out.{ending}", "--events")
    run("replay", f"out.{ending}", "--state", "again")
    assert stored() == stored("again") == OZ_CONTENT


def test_an_export_has_numbers_as_they_were_sent_and_no_formulas():
    run("replay", write(OZ | {"text": "=1+1"}))
    assert json.loads(run("export", "-", "--events"))["vector"] == OZ["vector"]
    run("export", "out.csv", "--events")
    assert pd.read_csv("out.csv")["text"].tolist() == ["'=1+1"]


@pytest.mark.parametrize("change", [{"text": "Other"}, {"published": 1940}, {"vector": [1, 2]}])
@pytest.mark.parametrize(
    ("option", "unchanged"), [((), "Left out 1: already"), (("--items",), "Updated 0 items")]
)
def test_a_replay_applies_changed_content_and_only_that(change, option, unchanged):
    run("replay", *option, write(OZ))
    assert unchanged in run("replay", *option, write(OZ))
    run("replay", *option, write(OZ | change))
    assert stored() != OZ_CONTENT


def test_a_file_that_the_first_release_replayed_is_known():
    """That release gave these fingerprints, and read no content."""
    like = {"user": "u", "item": "oz"}
    events = next(read_events([write(OZ, like)]).batches())
    assert events["fingerprint"].to_pylist() == [3737161684973574805, 10190045939866518360]
    run("replay", write({"type": "item", "item": "oz"}, like))
    assert "Applied 0 events" in run("replay", write(OZ, like))


def test_day_first_settles_a_catalogue_and_events():
    entry = {"type": "item", "item": "oz", "release_date": "01/02/1970"}
    assert "Left out `published` in 1 row" in run("replay", write(entry), "--dry-run")
    for option in ((), ("--items",)):
        preview = run("replay", *option, write(entry), "--day-first", "--dry-run")
        assert '"published":"1970-02-01T00:00:00Z"' in preview


@pytest.mark.parametrize("make", [list, pd.DataFrame])
def test_numpy_and_pandas_values(make):
    entry = OZ | {"published": pd.Timestamp(OZ["published"]), "vector": np.float32(OZ["vector"])}
    model = Recommender()
    model.learn(make([entry] * 200))
    model.save("antrail-state")
    assert stored() == OZ_CONTENT


def test_python_warns_of_what_it_leaves_out():
    with pytest.warns(SkippedRowsWarning, match="in 1 row .* such as 'TBA'"):
        Recommender().learn([{"type": "item", "item": "oz", "release_date": "TBA"}])
