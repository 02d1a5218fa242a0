"""What the archive keeps, and what becomes of a state whose checkpoint is lost."""

import random
import shutil
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet
import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.state.core.query import Query
from antrail.state.core.settings import DAY, HOUR
from antrail.state.engine import Engine, Outcome
from antrail.state.storage import archive, relearning
from antrail.state.storage.saved_state import MANIFEST, SavedState
from antrail.state.storage.writer import StateWriter
from tests.state.support import START, batch, engine_after, event, likes


def mixed(count, first=0):
    rng, events = random.Random(first), []
    for number in range(first, first + count):
        kind = rng.choice(
            ["like"] * 6 + ["impression"] * 3 + ["rating", "dislike", "unlike", "item"]
        )
        fields = {"rating": {"value": rng.randint(1, 5)}, "item": {"title": f"Title {number}"}}
        user, item = f"u{rng.randrange(25)}", f"i{rng.randrange(30)}"
        time, more = START + number * HOUR, fields.get(kind, {})
        events.append(event(kind, None if kind == "item" else user, item, time, **more))
        events[-1]["fingerprint"] = number + 1
    return events


def add(folder, events, **settings):
    """As one offline replay does."""
    saved = SavedState(folder)
    restored = saved.load({name.replace("__", "."): value for name, value in settings.items()})
    if restored:
        writer = StateWriter.resume(restored, saved)
    else:
        writer = StateWriter(engine_after(**settings), saved)
    writer.engine.apply(batch(events))
    writer.save(saved)
    return writer.engine


def archived(folder):
    """Read as any program would."""
    return pyarrow.parquet.read_table(folder / "archive").sort_by("number")


def tear_newest(folder):
    newest = max(folder.glob("checkpoint-*"))
    newest.write_bytes(newest.read_bytes()[:-500])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def small_segments(monkeypatch):
    monkeypatch.setattr(archive, "_SEGMENT_ROWS", 64)
    monkeypatch.setattr(relearning, "_ROWS_AT_ONCE", 50)


def test_each_applied_event_is_kept_once_in_few_files(tmp_path):
    events = mixed(200)
    for start in range(0, 200, 5):
        add(tmp_path, events[max(start - 3, 0) : start + 5])
    kept = archived(tmp_path)
    assert kept["number"].to_pylist() == list(range(200))
    assert kept.select(batch(events).schema.names).equals(pa.table(batch(events)))
    assert len(list((tmp_path / "archive").glob("*.parquet"))) <= 8


def test_it_is_read_back_in_time_order(tmp_path):
    events = mixed(300)
    for part in (events[200:], events[:100], events[100:200]):
        add(tmp_path, part)
    saved = SavedState(tmp_path)
    read = pa.concat_tables(relearning.in_time_order(saved.archive_folder, saved.header().archive))
    interactions = [row["fingerprint"] for row in read.to_pylist() if row["user"]]
    assert (len(read), interactions) == (300, [e["fingerprint"] for e in events if e["user"]])


@pytest.mark.parametrize("saves", [1, 3])
@pytest.mark.parametrize("lose", [tear_newest, lambda folder: max(folder.glob("check*")).unlink()])
def test_a_lost_newest_checkpoint_is_recovered_whole(tmp_path, saves, lose):
    for number in range(saves):
        engine = add(tmp_path, mixed(150, first=150 * number))
    lose(tmp_path)
    assert SavedState(tmp_path).load().engine.snapshot().differences(engine.snapshot()) == []
    assert add(tmp_path, mixed(10, first=900)).events == len(archived(tmp_path)) == 150 * saves + 10


@pytest.mark.parametrize("saves", [1, 2])
@pytest.mark.parametrize("has_archive", ["turned off", "deleted"])
def test_one_that_cannot_be_recovered_stops_everything_and_stays(tmp_path, saves, has_archive):
    for number in range(saves):
        add(tmp_path, mixed(20, first=20 * number), archive__enabled=has_archive != "turned off")
    if has_archive == "deleted":
        shutil.rmtree(tmp_path / "archive")
    tear_newest(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(AntrailError, match=r"newest checkpoint .* is damaged"):
        add(tmp_path, mixed(5, first=100))
    assert contents(tmp_path) == before


def test_an_erased_user_is_in_no_file_and_no_recovery(tmp_path):
    add(tmp_path, [*mixed(200), *likes({"private-id": "private-item i1"}, START + 300 * HOUR)])
    first = {path: content for path, content in contents(tmp_path).items() if path.suffix == ".npz"}
    add(tmp_path, [event("forget", "private-id"), *mixed(5, first=400)])
    assert not any(b"private" in content for content in contents(tmp_path).values())
    assert "private" not in str(archived(tmp_path).to_pylist())
    # As if the second checkpoint had never replaced the fallback, or none were left.
    for checkpoints in (first, {}):
        for path in tmp_path.glob("checkpoint-*"):
            path.unlink()
        for path, content in checkpoints.items():
            path.write_bytes(content)
        engine = SavedState(tmp_path).load().engine
        assert (engine.has_user("private-id"), engine.events) == (False, 208)
        again = batch(likes({"private-id": "i1"}, START + 300 * HOUR))
        assert list(engine.apply(again)) == [Outcome.BEFORE_FORGET]


def test_what_a_user_does_after_an_erasure_is_kept(tmp_path):
    add(tmp_path, [*likes({"u": "before"}), event("forget", "u"), *likes({"u": "after"})])
    max(tmp_path.glob("checkpoint-*")).unlink()
    assert [one.item for one in SavedState(tmp_path).load().engine.history("u")] == ["after"]


def test_it_obeys_the_retention_but_keeps_the_catalogue_and_untimed_events(tmp_path):
    add(tmp_path, likes({"untimed": "i1"}), retention__days=4)
    add(tmp_path, mixed(48))
    assert "untimed" in archived(tmp_path)["user"].to_pylist()
    events = mixed(48) + mixed(400, first=48)
    clock, kept = add(tmp_path, events).clock, archived(tmp_path).to_pylist()
    times = [row["time"] for row in kept if row["user"]]
    assert clock - 4.3 * DAY < min(times) <= clock - 3.8 * DAY
    assert sum(bool(row["title"]) for row in kept) == sum("title" in one for one in events)


def test_a_state_with_no_archive_seeds_one_and_says_what_it_lacks(tmp_path, caplog):
    erased = [event("like", "gone", "i1", START), event("forget", "gone")]
    engine = add(tmp_path, erased + mixed(400, first=1), archive__enabled=False)
    assert not list(tmp_path.rglob("*.parquet"))
    add(tmp_path, [], archive__enabled=True)
    assert "lacks repeats" in caplog.text
    saved, relearned = SavedState(tmp_path), Engine(engine.settings)
    for events in relearning.in_time_order(saved.archive_folder, saved.header().archive):
        relearned.apply(events)
    for user in engine.users():
        assert sorted(map(repr, relearned.history(user))) == sorted(map(repr, engine.history(user)))
        assert relearned.recommend(user, Query(model="lcf")) == engine.recommend(
            user, Query(model="lcf")
        )
    assert list(map(relearned.describe, engine.items())) == list(
        map(engine.describe, engine.items())
    )
    assert relearned.has_forgotten(["gone", "u1"]).tolist() == [True, False]


def test_an_archive_is_never_dropped_unasked(tmp_path):
    add(tmp_path, mixed(100))
    add(tmp_path, mixed(100, first=100))
    with pytest.raises(AntrailError, match=r"archive\.enabled is false"):
        add(tmp_path, [], archive__enabled=False)
    min((tmp_path / "archive").glob("*.parquet")).unlink()
    before = contents(tmp_path)
    with pytest.raises(AntrailError, match="incomplete"):
        add(tmp_path, mixed(5, first=300))
    assert contents(tmp_path) == before


def test_a_write_that_fails_is_made_up_for_by_the_next(tmp_path, monkeypatch):
    saved = SavedState(tmp_path)
    writer = StateWriter(engine_after(), saved)
    with monkeypatch.context() as patch:
        patch.setattr(pyarrow.parquet, "write_table", mock.Mock(side_effect=OSError("No space")))
        writer.engine.apply(batch([*mixed(100), event("forget", "u1")]))
        with pytest.raises(AntrailError, match="could not be written"):
            writer.save(saved)
    writer.engine.apply(batch(mixed(10, first=100)))
    writer.save(saved)
    expected = [e for e in mixed(100) if e["user"] != "u1"] + [{}] + mixed(10, first=100)
    assert archived(tmp_path)["fingerprint"].to_pylist() == [e.get("fingerprint") for e in expected]


@pytest.mark.parametrize("has_log", [False, True])
@pytest.mark.parametrize("had_archive", [False, True])
def test_recovery_finds_its_place_in_an_archive_that_was_seeded(tmp_path, had_archive, has_log):
    # Repeats, so that the seed has fewer rows than the state has events.
    add(tmp_path, likes({"u": "a b"}, START) * 50, archive__enabled=had_archive)
    shutil.rmtree(tmp_path / "archive")
    saved = SavedState(tmp_path)
    service = StateWriter.resume(saved.load({"archive.enabled": True}), saved)
    engine = service.engine
    engine.apply(batch(mixed(30, first=1)))
    service.write(service.copy({}), saved)
    tear_newest(tmp_path)
    writer = StateWriter.resume(saved.load({"archive.enabled": True}, lambda *_: has_log), saved)
    writer.engine.apply(batch(mixed(30, first=1) if has_log else []))
    assert writer.engine.snapshot().differences(engine.snapshot()) == []
    writer.write(writer.copy({}), saved)
    assert archived(tmp_path)["number"].to_pylist() == list(range(32))


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [(lambda path: path.write_text("junk"), "cannot be read"), (Path.unlink, "has no _manifest")],
)
def test_a_lost_manifest_does_not_hide_a_lost_checkpoint(tmp_path, damage, complaint):
    add(tmp_path, mixed(100))
    add(tmp_path, mixed(5, first=100))
    damage(tmp_path / "archive" / MANIFEST)
    for _ in range(2):
        max(tmp_path.glob("checkpoint-*")).unlink()
        before = contents(tmp_path)
        with pytest.raises(AntrailError, match=complaint):
            add(tmp_path, mixed(5, first=200))
        assert contents(tmp_path) == before


def test_a_state_that_lacks_only_its_manifest_goes_on(tmp_path):
    add(tmp_path, mixed(100))
    (tmp_path / "archive" / MANIFEST).unlink()
    assert add(tmp_path, mixed(5, first=100)).events == len(archived(tmp_path)) == 105
