"""No state and no archive is replaced by one that lacks some of its events."""

import multiprocessing
import shutil

import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter
from tests.state.storage.test_archive import add, contents, mixed
from tests.state.support import batch, engine_after


def loaded(folder, **overrides):
    return StateWriter.resume(SavedState(folder).require(overrides), None)


def test_a_state_replaces_only_those_whose_replays_it_has(tmp_path):
    add(tmp_path / "first", mixed(20))
    for name in ("left", "right"):
        shutil.copytree(tmp_path / "first", tmp_path / name)
    add(tmp_path / "left", mixed(5, first=20))
    add(tmp_path / "right", mixed(50, first=30))
    before = contents(tmp_path)
    for source, target in (("first", "left"), ("left", "right"), ("right", "left")):
        with pytest.raises(AntrailError, match="events that this one lacks"):
            loaded(tmp_path / source).save(SavedState(tmp_path / target))
        with pytest.raises(AntrailError, match="events that this one lacks"):
            StateWriter.resume(SavedState(tmp_path / source).load(), SavedState(tmp_path / target))
    assert contents(tmp_path) == before
    loaded(tmp_path / "right").save(SavedState(tmp_path / "first"))
    assert SavedState(tmp_path / "first").load().engine.events == 70


def test_the_state_of_one_journal_does_not_replace_that_of_another(tmp_path):
    first, second = (StateWriter(engine_after(), None) for _ in range(2))
    first.write(first.copy({"journal": "one"}), SavedState(tmp_path))
    with pytest.raises(AntrailError, match="events that this one lacks"):
        second.write(second.copy({"journal": "two"}), SavedState(tmp_path))


@pytest.mark.parametrize("has_archive", [True, False])
def test_an_archive_of_events_gives_way_neither_to_a_seeded_one_nor_to_none(tmp_path, has_archive):
    add(tmp_path / "whole", mixed(20))
    shutil.copytree(tmp_path / "whole", tmp_path / "bare", ignore=shutil.ignore_patterns("archive"))
    writer, before = (
        loaded(tmp_path / "bare", **{"archive.enabled": has_archive}),
        contents(tmp_path),
    )
    with pytest.raises(AntrailError, match=r"archive lacks|archive\.enabled is false"):
        writer.save(SavedState(tmp_path / "whole"))
    assert contents(tmp_path) == before


def test_a_forked_child_can_save_after_its_parent(tmp_path):
    writer = StateWriter(engine_after(), None)
    writer.engine.apply(batch(mixed(20)))
    writer.save(SavedState(tmp_path / "parent"))
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=writer.save, args=(SavedState(tmp_path / "child"),))
    child.start()
    child.join(60)
    child.kill()
    assert (child.exitcode, SavedState(tmp_path / "child").header().archive.stop) == (0, 20)
