"""A state's history as its owner meets it: rebuilt, added to, exported and saved."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from antrail import AntrailError, Recommender
from antrail.cli.main import app
from antrail.eventlog.logs.protocol import LogSettings
from antrail.eventlog.logs.sqlite import SqliteLog
from antrail.state.storage.folders import StoredFolder
from antrail.state.storage.saved_state import SavedState

DAY = 86_400
START = 1_600_000_000
TYPES = ("view", "purchase", "view", "impression", "view", "dislike", "follow")
ROWS = [f"u{n % 13},i{n * n % 17},{TYPES[n % 7]},{START + n * DAY // 2}" for n in range(300)]
FOLLOWS = ("--types", "follow=like")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def replay(rows, *arguments, header="user,item,type,time"):
    Path("events.csv").write_text("\n".join([header, *rows]))
    return run("replay", "events.csv", *FOLLOWS, *arguments).stdout


def differences(folder="antrail-state", other="clean"):
    one, other = (SavedState(name).read().snapshot for name in (folder, other))
    return one.differences(other)


@pytest.mark.parametrize(
    "setting",
    [
        "lcf.window=3",
        "retention.days=20",
        "trending.half_life_hours=2",
        "events.weights={purchase=5}",
        'events.types={view="impression"}',
        'events.types={view="ignore"}',
    ],
)
def test_any_setting_can_be_changed_after_an_offline_replay(setting):
    replay(ROWS)
    replay(ROWS, "--state", "clean", "--set", setting)
    assert differences()
    run("rebuild", "--set", setting)
    # A fingerprint covers the meaning with which its row was read.
    assert differences() == ["admission.fingerprints"] * ("impression" in setting)


def test_a_type_that_a_rebuild_ignores_is_still_there_for_the_next():
    replay(ROWS)
    replay(ROWS, "--state", "clean")
    run("rebuild", "--set", 'events.types={view="ignore"}')
    assert "from 300 events" in run("rebuild", "--set", "events.types={}").stdout
    assert differences() == []


def test_old_history_can_be_added_later():
    replay(ROWS[200:])
    with pytest.raises(AntrailError, match=r"--backfill .* `antrail rebuild`"):
        replay(ROWS[:200])
    replay(ROWS[:200], "--backfill")
    run("rebuild")
    replay(ROWS, "--state", "clean")
    assert differences() == []
    assert "Applied 0 events" in replay(ROWS)


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_exported_events_give_the_same_lists_again(ending):
    model = Recommender({"events.weights": {"purchase": 3}})
    model.learn([{"user": "early", "item": "i1"}])
    model.learn(
        [
            {"type": "item", "item": "i1", "title": "Tea, green", "categories": ["Drinks", "Hot"]},
            {"user": "u1", "item": "rated", "rating": 4.5, "time": START - 1},
            *(
                dict(zip(("user", "item", "type", "time"), row.split(","), strict=True))
                for row in ROWS[:6]
            ),
        ]
    )
    model.forget("u2")
    model.save("antrail-state")
    assert "Wrote 8 events" in run("export", f"events.{ending}", "--events").stderr
    run("replay", f"events.{ending}", "--state", "again", "--set", "events.weights={purchase=3}")
    again = Recommender.load("again")
    assert dict(again.trending()).keys() == dict(model.trending()).keys()
    assert again.trending(categories="hot")[0].score == pytest.approx(4, rel=0.2)
    assert (again.events, again.predict("u1", "rated")) == (8, 4.5)


def test_an_export_has_the_events_as_they_were_sent():
    replay(ROWS[:2])
    assert list(map(json.loads, run("export", "-", "--events").stdout.splitlines())) == [
        {"time": "2020-09-13T12:26:40.000000Z", "type": "view", "user": "u0", "item": "i0"},
        {"time": "2020-09-14T00:26:40.000000Z", "type": "purchase", "user": "u1", "item": "i1"},
    ]


def test_the_summary_says_what_became_of_ratings():
    rows = [f"u{n},i{n},{value}" for n, value in enumerate([1, 2, 3, 4, 5])]
    for arguments, line in (
        (["--dry-run"], "3 likes at 2.5 or more, and 2 dislikes"),
        ([], "3 likes at 2.5 or more, and 2 dislikes"),
        (
            ["--state", "other", "--set", "rating.scale=[2, 6]"],
            "2 likes at 4 or more, and 2 dislikes",
        ),
    ):
        assert f"Ratings: {line}" in replay(rows, *arguments, header="user,item,rating")


def learned(user):
    model = Recommender()
    model.learn([{"user": user, "item": "tea"}])
    return model


def test_saving_does_not_replace_a_different_state_unless_told_to():
    learned("ann").save("state")
    other = learned("bob")
    with pytest.raises(AntrailError, match=r"different or newer .* overwrite=True"):
        other.save("state")
    assert SavedState("state").load().engine.users() == ["ann"]
    other.save("state", overwrite=True)
    max(Path("state").glob("checkpoint-*")).write_bytes(b"")
    assert SavedState("state").load().engine.users() == ["bob"]


def test_saving_does_not_replace_a_newer_state():
    learned("ann").save("antrail-state")
    stale = Recommender.load("antrail-state")
    replay(ROWS)
    stale.learn([{"user": f"user {number}", "item": "cup"} for number in range(500)])
    with pytest.raises(AntrailError, match="different or newer"):
        stale.save("antrail-state")


def test_a_state_may_replace_those_that_it_grew_from_and_takes_its_archive_along():
    model = learned("ann")
    for user in ("bob", "cal"):
        model.save("first")
        model.learn([{"user": user, "item": "tea"}])
    model.save("second")
    later = Recommender.load("second")
    later.learn([{"user": "dee", "item": "tea"}])
    later.save("first")
    exported = run("export", "-", "--events", "--state", "first").stdout.splitlines()
    assert [json.loads(line)["user"] for line in exported] == ["ann", "bob", "cal", "dee"]


def test_an_archive_that_lacks_a_file_is_neither_loaded_nor_rebuilt_over():
    replay(ROWS[:250])
    replay(ROWS[250:])
    first, second = sorted(Path("antrail-state/archive").glob("*.parquet"))
    second.unlink()
    for command in (
        lambda: Recommender.load("antrail-state"),
        lambda: run("rebuild", "--accept-incomplete"),
        lambda: run("export", "-", "--events"),
    ):
        with pytest.raises(AntrailError, match="incomplete"):
            command()
    assert first.exists()


def test_an_archive_with_no_manifest_and_no_checkpoint_is_not_replaced():
    replay(ROWS)
    SqliteLog(Path("antrail-state"), LogSettings()).close()
    for path in Path("antrail-state").rglob("*"):
        if path.suffix in (".npz", ".json"):
            path.unlink()
    files = list(Path("antrail-state/archive").iterdir())
    for command in (lambda: run("rebuild"), lambda: Recommender().save("antrail-state")):
        with pytest.raises(AntrailError, match="has no _manifest"):
            command()
    assert list(Path("antrail-state/archive").iterdir()) == files


@pytest.mark.parametrize("moment", [(SavedState, "has_archive_of"), (StoredFolder, "open")])
@pytest.mark.parametrize("reader", ["load", "export"])
def test_a_reader_starts_again_when_an_erasure_replaces_the_files(monkeypatch, moment, reader):
    replay(ROWS)
    service, original = Recommender.load("antrail-state"), getattr(*moment)

    def erasing_first(self, subject):
        if not isinstance(subject, str) or subject.endswith(".parquet"):
            monkeypatch.setattr(*moment, original)
            service.forget("u1")
            service.save("antrail-state")
        return original(self, subject)

    monkeypatch.setattr(*moment, erasing_first)
    folder = "copy" if reader == "load" else "antrail-state"
    if reader == "load":
        Recommender.load("antrail-state").save(folder)
    exported = run("export", "-", "--events", "--state", folder).stdout.splitlines()
    assert len(exported) == sum(not row.startswith("u1,") for row in ROWS)


def test_untimed_events_on_timed_ones_outlive_a_new_archive_and_the_first_live_event():
    replay(ROWS, "--set", "retention.days=30")
    replay([f"untimed{n},i1,{TYPES[n]}" for n in range(6)], header="user,item,type")
    shutil.rmtree("antrail-state/archive")
    for _ in range(2):
        run("rebuild")
        model = Recommender.load("antrail-state")
        model.learn([{"user": "live", "item": "i1", "time": START + 1000 * DAY}])
        model.save("antrail-state")
        users = SavedState("antrail-state").load().engine.users()
        assert {"live", *(f"untimed{n}" for n in range(6))} <= set(users)
        assert len(users) <= 8
        shutil.rmtree("antrail-state/archive")
