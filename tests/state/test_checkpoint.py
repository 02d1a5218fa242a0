import json
import shutil
import zipfile
from pathlib import Path

import pytest

from antrail.eventlog.errors import AntrailError
from antrail.settings import build_settings
from antrail.state import checkpoint
from antrail.state.checkpoint import Checkpoints
from antrail.state.engine import Engine, Outcome
from antrail.state.folder import claim
from antrail.state.query import Query
from tests.state.support import START, batch, engine_after, event, ids, likes

# Written by `write_sample` below when each format was current. They are never written again.
SAMPLES = Path(__file__).parent / "formats"
SAMPLE_EVENTS = [
    event("item", item="tea", time=START, title="Green tea", categories=["Drinks"]),
    *likes({"ann": "tea cup", "bob": "tea pot cup", "eve": "pot"}, START),
    event("rating", "ann", "pot", START + 1, value=4, id="retry"),
    event("dislike", "bob", "saw", START + 2, fingerprint=7),
    event("impression", "cal", "tea", START + 3),
    event("forget", "eve", time=START + 4),
]


def sample_engine():
    return engine_after(SAMPLE_EVENTS, iacf__warmup=4, lcf__theta1=0, blend__sample_every=1)


def write_sample():
    Checkpoints(SAMPLES / str(checkpoint.FORMAT_VERSION)).write(
        sample_engine().snapshot(), {"offset": 3}
    )


@pytest.mark.parametrize("version", range(1, checkpoint.FORMAT_VERSION + 1))
def test_every_format_opens_whole(version, tmp_path):
    shutil.copytree(SAMPLES / str(version), tmp_path / "state")
    engine, position = Checkpoints(tmp_path / "state").load()
    fresh = sample_engine()
    assert (position, engine.events, engine.settings.lcf.theta1) == ({"offset": 3}, 11, 0)
    assert engine.describe("tea") == fresh.describe("tea")
    for user in ("ann", "bob", "cal"):
        assert engine.history(user) == fresh.history(user)
        assert engine.similarity(user, "cup") == pytest.approx(fresh.similarity(user, "cup"))
    assert engine.similar("tea", Query(model="lcf")) == fresh.similar("tea", Query(model="lcf"))
    assert engine.predict("bob", "pot") == 4
    again = [*SAMPLE_EVENTS[7:9], event("like", "eve", "tea", START), event("like", "cal", "tea")]
    assert list(engine.apply(batch(again))) == [*[Outcome.DUPLICATE] * 2, Outcome.BEFORE_FORGET, 0]
    assert set(ids(engine.recommend("cal", Query(2)))) == {"cup", "pot"}


@pytest.fixture
def two_saved(tmp_path):
    for number in range(3):
        Checkpoints(tmp_path).write(engine_after(likes({"u": "a b"})).snapshot(), {"n": number})
    return sorted(tmp_path.iterdir())


def test_the_newest_is_loaded_and_one_more_is_kept(two_saved, tmp_path):
    assert len(two_saved) == 2
    assert Checkpoints(tmp_path).load().position == {"n": 2}


def test_damage_anywhere_gives_the_fallback_or_the_same_state(two_saved, tmp_path):
    whole, expected = two_saved[1].read_bytes(), Checkpoints(tmp_path).load().engine.snapshot()
    fallbacks = 0
    for place in range(0, len(whole), len(whole) // 60):
        two_saved[1].write_bytes(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
        engine, position = Checkpoints(tmp_path).load()
        assert engine.snapshot().differences(expected) == []
        fallbacks += position == {"n": 1}
    assert fallbacks > 45


def test_a_torn_checkpoint_does_not_displace_the_good_one(two_saved, tmp_path):
    two_saved[1].write_bytes(two_saved[1].read_bytes()[:5000])
    store = Checkpoints(tmp_path)
    store.write(store.load().engine.snapshot(), {})
    assert [path.exists() for path in two_saved] == [True, False]


def test_what_a_killed_writer_left_is_ignored_and_then_removed(two_saved, tmp_path):
    partial = tmp_path / "checkpoint-000000000009-ab.npz.partial"
    partial.write_bytes(b"half")
    Checkpoints(tmp_path).write(Checkpoints(tmp_path).load().engine.snapshot(), {})
    assert not partial.exists()


def test_nothing_readable_is_an_error_and_nothing_there_is_not(two_saved, tmp_path):
    for path in two_saved:
        path.write_bytes(b"")
    with pytest.raises(AntrailError, match="No checkpoint"):
        Checkpoints(tmp_path).load()
    assert Checkpoints(tmp_path / "new").load() is None


def test_a_newer_format_is_not_passed_over_for_an_older_checkpoint(
    two_saved, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT_VERSION", 99)
        Checkpoints(tmp_path).write(engine_after().snapshot(), {})
    with pytest.raises(AntrailError, match="Upgrade"):
        Checkpoints(tmp_path).load()


def test_settings_are_kept_and_only_harmless_ones_can_change(tmp_path):
    Checkpoints(tmp_path).write(engine_after(lcf__p=3, lcf__window=7).snapshot(), {})
    lcf = Checkpoints(tmp_path).load({"lcf.theta1": 2, "kafka.prefix": "x"}).engine.settings.lcf
    assert (lcf.p, lcf.window, lcf.theta1) == (3, 7, 2)
    with pytest.raises(AntrailError, match=r"lcf\.window = 7 .* 8"):
        Checkpoints(tmp_path).load({"lcf.window": 8})


def test_secrets_and_forgotten_ids_are_not_written(tmp_path):
    engine = Engine(build_settings({"kafka.password": "hunter2"}))
    engine.apply(batch([event("like", "private-id", "i"), event("forget", "private-id")]))
    Checkpoints(tmp_path).write(engine.snapshot(), {})
    (path,) = tmp_path.iterdir()
    assert b"hunter2" not in path.read_bytes()
    assert b"private-id" not in path.read_bytes()
    assert json.loads(zipfile.ZipFile(path).read("header.npy")[128:])["version"] == 1


def test_a_folder_has_one_writer(tmp_path):
    with claim(tmp_path), pytest.raises(AntrailError, match="in use"), claim(tmp_path):
        pass


@pytest.mark.parametrize("uri", ["nosuch://key:SECRET@bucket/x", "nosuch://key:SEC RET/@[bucket"])
def test_an_unusable_uri_does_not_show_its_password(uri):
    with pytest.raises(AntrailError) as raised:
        Checkpoints(uri)
    assert "SEC" not in str(raised.value)
