import json
import zipfile

import numpy as np
import pytest
from pyarrow import fs

from antrail.eventlog.common.errors import AntrailError
from antrail.settings import build_settings
from antrail.state.engine import Engine
from antrail.state.storage import checkpoint, writer
from antrail.state.storage.checkpoint import Checkpoints, Header
from antrail.state.storage.folder_lock import claim
from antrail.state.storage.folders import StoredFolder
from antrail.state.storage.saved_state import SavedState
from tests.state.support import batch, engine_after, event, likes, save


def write(folder, position, snapshot=None):
    snapshot = snapshot or engine_after(likes({"u": "a b"})).snapshot()
    header = Header(checkpoint.FORMAT_VERSION, position, snapshot.settings, revisions=("r",))
    Checkpoints(folder).write(header, snapshot)


@pytest.fixture
def folder(tmp_path):
    return StoredFolder.at(str(tmp_path))


@pytest.fixture
def two_saved(tmp_path, folder):
    for number in range(3):
        write(folder, {"n": number})
    return sorted(tmp_path.iterdir())


def test_the_newest_is_loaded_and_one_more_is_kept(two_saved, folder):
    assert len(two_saved) == 2
    assert Checkpoints(folder).read().header.position == {"n": 2}


def test_damage_anywhere_gives_the_fallback_or_the_same_state(two_saved, folder):
    whole, expected = two_saved[1].read_bytes(), Checkpoints(folder).read().snapshot
    fallbacks = 0
    for place in range(0, len(whole), len(whole) // 60):
        two_saved[1].write_bytes(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
        header, snapshot = Checkpoints(folder).read()
        assert snapshot.differences(expected) == []
        fallbacks += header.position == {"n": 1}
    assert fallbacks > 45


def test_a_torn_checkpoint_does_not_displace_the_good_one(two_saved, folder):
    two_saved[1].write_bytes(two_saved[1].read_bytes()[:5000])
    store = Checkpoints(folder)
    store.write(*store.read())
    assert [path.exists() for path in two_saved] == [True, False]


def test_what_a_killed_writer_left_is_ignored_and_then_removed(two_saved, tmp_path, folder):
    partial = tmp_path / "checkpoint-000000000009-ab.npz.partial"
    partial.write_bytes(b"half")
    write(folder, {})
    assert not partial.exists()


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        ("models.blend.sampler.waits", lambda array: array[:1], "waits is int64 (1,)"),
        ("history.likes", lambda array: array.astype(np.int64), "history.likes is int64"),
        ("models.trending.heat", lambda array: array[:1], "trending.heat is"),
        ("models.acf.users.types", lambda array: array[:, :3], "acf.users.types is"),
        ("history.liked.keys", lambda array: array[1:], "history.liked.keys is"),
        ("support.votes", None, "support.votes is missing"),
    ],
)
def test_an_array_of_the_wrong_shape_is_named_and_never_used(
    folder, tmp_path, caplog, name, change, complaint
):
    snapshot = engine_after(likes({"u": "a b"})).snapshot()
    array = snapshot.arrays.pop(name)
    snapshot.arrays.update({name: change(array)} if change else {})
    write(folder, {}, snapshot)
    with pytest.raises(AntrailError, match="damaged"):
        SavedState(tmp_path).load()
    assert complaint in caplog.text


def test_a_checkpoint_without_one_of_the_models_is_not_taken_for_damaged(folder, tmp_path):
    snapshot = engine_after(likes({"u": "a b"})).snapshot()
    arrays = {name: array for name, array in snapshot.arrays.items() if "trending" not in name}
    write(folder, {}, snapshot._replace(arrays=arrays))
    with pytest.raises(AntrailError, match="lacks the model 'trending'"):
        SavedState(tmp_path).load()


def test_a_newer_format_is_not_passed_over_for_an_older_checkpoint(tmp_path, monkeypatch):
    save(engine_after(), tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(writer, "FORMAT_VERSION", 99)
        patch.setattr(checkpoint, "FORMAT_VERSION", 99)
        save(engine_after(), tmp_path)
    with pytest.raises(AntrailError, match="Upgrade"):
        SavedState(tmp_path).load()


class ObjectStore(fs.FSSpecHandler):
    """Like S3 with a large object, it cannot move one."""

    def __init__(self):
        self.local = fs.LocalFileSystem()

    def get_file_info_selector(self, selector):
        return self.local.get_file_info(selector)

    def create_dir(self, path, recursive):
        self.local.create_dir(path)

    def open_output_stream(self, path, metadata):
        return self.local.open_output_stream(path)

    def open_input_file(self, path):
        return self.local.open_input_file(path)

    def move(self, source, target):
        raise OSError("the copy source is larger than the maximum allowable size")


def test_a_checkpoint_is_not_moved_into_place_on_an_object_store(tmp_path):
    bucket = StoredFolder(fs.PyFileSystem(ObjectStore()), str(tmp_path))
    write(bucket, {"n": 1})
    assert Checkpoints(bucket).read().header.position == {"n": 1}


def test_settings_are_kept_and_only_harmless_ones_can_change(tmp_path):
    save(engine_after(lcf__p=3, lcf__window=7), tmp_path)
    lcf = SavedState(tmp_path).load({"lcf.theta1": 2, "kafka.prefix": "x"}).engine.settings.lcf
    assert (lcf.p, lcf.window, lcf.theta1) == (3, 7, 2)
    with pytest.raises(AntrailError, match=r"lcf\.window = 7 .* 8"):
        SavedState(tmp_path).load({"lcf.window": 8})


def test_secrets_and_forgotten_ids_are_not_written(tmp_path):
    engine = Engine(build_settings({"kafka.password": "hunter2"}))
    engine.apply(batch([event("like", "private-id", "i"), event("forget", "private-id")]))
    save(engine, tmp_path)
    (path,) = tmp_path.glob("checkpoint-*")
    assert b"hunter2" not in (tmp_path / "archive" / "_manifest.json").read_bytes()
    assert b"hunter2" not in path.read_bytes()
    assert b"private-id" not in path.read_bytes()
    assert json.loads(zipfile.ZipFile(path).read("header.npy")[128:])["version"] == 2


def test_a_folder_has_one_writer(tmp_path):
    with claim(tmp_path), pytest.raises(AntrailError, match="in use"), claim(tmp_path):
        pass


@pytest.mark.parametrize("uri", ["nosuch://key:SECRET@bucket/x", "nosuch://key:SEC RET/@[bucket"])
def test_an_unusable_uri_does_not_show_its_password(uri):
    with pytest.raises(AntrailError) as raised:
        SavedState(uri)
    assert "SEC" not in str(raised.value)
