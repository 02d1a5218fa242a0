"""After an erasure in Python or by a file, nothing from before it comes back."""

import time
import unicodedata
from pathlib import Path
from unittest import mock

import pandas as pd
import pyarrow.parquet
import pytest
from typer.testing import CliRunner

from antrail import AntrailError, Recommender, SkippedRowsWarning
from antrail.cli.main import app
from antrail.state.storage.archive import Archive
from antrail.state.storage.checkpoint import Checkpoints
from antrail.state.storage.saved_state import SavedState
from tests.state.support import batch, engine_after, event, likes

OLD = 1_600_000_000


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def replay(*lines, options=()):
    Path("events.csv").write_text("\n".join(lines))
    return run("replay", "events.csv", *options).stdout


def users():
    return sorted(SavedState("antrail-state").load().engine.users())


def forget_in_python(user):
    model = Recommender.load("antrail-state")
    model.forget(user)
    model.save("antrail-state")


def forget_by_file(user):
    replay("user,type", f'"{user}",forget')


every_way = pytest.mark.parametrize("forget", [forget_in_python, forget_by_file])


@every_way
def test_neither_a_later_export_nor_a_rebuild_nor_a_lost_checkpoint_restores_a_user(forget):
    replay("user,item,time", f"ann,tea,{OLD}", f"bob,tea,{OLD}")
    forget("ann")
    yesterday = int(time.time()) - 86_400
    for restore in (
        lambda: max(Path("antrail-state").glob("checkpoint-*")).write_bytes(b""),
        lambda: replay("user,item,time", f"ann,cup,{yesterday}", f"bob,cup,{yesterday}"),
        lambda: replay("user,item", "ann,pot", "bob,pot"),
        lambda: run("rebuild"),
        lambda: replay("user,item,time", f"ann,jam,{yesterday}", f"bob,jam,{yesterday}"),
    ):
        restore()
        assert users() == ["bob"]
    assert "ann" not in run("export", "-", "--events").stdout


@every_way
@pytest.mark.parametrize(
    "spelling", ["1,234", "17850.0", " ann", unicodedata.normalize("NFD", "José")]
)
def test_a_user_is_found_and_erased_by_the_spelling_that_was_sent(forget, spelling):
    replay("user,item", f'"{spelling}",tea', "bob,tea", "bob,cup")
    assert [item for item, _ in Recommender.load("antrail-state").recommend(spelling)] == ["cup"]
    forget(spelling)
    assert users() == ["bob"]


@every_way
def test_a_user_who_came_back_can_be_erased_again(forget):
    Recommender().save("antrail-state")
    for _ in range(2):
        model = Recommender.load("antrail-state")
        model.learn([{"user": "ann", "item": "tea"}])
        model.save("antrail-state")
        assert users() == ["ann"]
        forget("ann")
        assert users() == []


@pytest.mark.parametrize("claimed", [OLD, OLD - 2])
def test_a_forget_with_an_early_time_erases_the_rows_above_it(claimed):
    replay("user,item,type,time", f"ann,tea,like,{OLD}.5", f"ann,,forget,{claimed}")
    assert users() == []
    model, like = Recommender(), {"user": "ann", "item": "tea", "time": OLD + 0.5}
    model.learn([like, {"user": "ann", "type": "forget", "time": claimed}])
    with pytest.warns(SkippedRowsWarning, match="forgotten"):
        model.learn([like])
    assert model.trending() == []


def test_an_untimed_table_does_not_restore_a_user():
    model, table = Recommender(), pd.DataFrame({"user": ["ann", "bob"], "item": ["tea", "cup"]})
    model.learn(table)
    model.forget("ann")
    with pytest.warns(SkippedRowsWarning, match="1 because .* forgotten"):
        model.learn(table)
    assert [item for item, _ in model.trending()] == ["cup"]


def test_in_a_large_state_erased_rows_wait_for_one_purge_and_pass_nothing_on():
    crowd = likes({f"u{n}": f"i{n % 9} i{n % 7 + 9}" for n in range(1000)})
    sent = [e for n in range(10) for e in (event("forget", f"u{n}"), event("like", f"new{n}", "x"))]
    sent += [event("forget", f"u{number}") for number in range(10, 21)]
    whole, pieces = engine_after(crowd + sent), engine_after(crowd)
    for one in sent:
        pieces.apply(batch([one]))
        pieces = type(pieces)(pieces.settings, pieces.snapshot())
    assert whole.snapshot().differences(pieces.snapshot()) == []
    assert whole.snapshot().texts.held_users
    carried = {one.type for n in range(21, 1000) for one in whole.pheromones("user", f"u{n}")}
    assert carried <= {f"u{number}" for number in range(21, 1000)}


@pytest.mark.parametrize(
    "step",
    [
        (SavedState, "write_manifest"),
        (Checkpoints, "hold_erased_users"),
        (Archive, "release_all_but"),
    ],
)
def test_a_forget_that_was_killed_while_it_saved_is_finished_by_running_it_again(monkeypatch, step):
    replay("user,item,time", f"private-id,tea,{OLD}", f"bob,tea,{OLD}")
    forget = "user,type,time", f"private-id,forget,{OLD + 1}"
    with monkeypatch.context() as patch:
        patch.setattr(*step, mock.Mock(side_effect=InterruptedError))
        with pytest.raises(AntrailError):
            replay(*forget)
    assert "already applied" in replay(*forget)
    folder = Path("antrail-state")
    assert not any(b"private-id" in path.read_bytes() for path in folder.glob("*.npz"))
    assert "private-id" not in pyarrow.parquet.read_table(folder / "archive")["user"].to_pylist()
