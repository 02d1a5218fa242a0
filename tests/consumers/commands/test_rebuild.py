"""A rebuild loses nothing, brings nobody back, and can fail without harm."""

import shutil
from unittest import mock

import pytest

from antrail.consumers.commands.rebuild import rebuild
from antrail.consumers.commands.staged_journal import StagedJournal
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.protocol import Topic
from antrail.state.storage import checkpoint
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter
from tests.consumers.commands.test_recovery import (
    assert_stops,
    expire,
    no_wait_for_other_workers,  # noqa: F401
    replay_offline,
    run,
    serve,
)
from tests.sites import START_MS, likes

IGNORED = {"events.types": {"scroll": "ignore"}}
LIKED = {"events.types": '{scroll = "like"}'}


def scrolls(count, first):
    return [one | {"type": "scroll"} for one in likes(count, first)]


def test_a_type_that_is_no_longer_ignored_comes_back_from_the_topic_once(site):
    serve(site, [*scrolls(10, first=0), *likes(5, first=10)], IGNORED)
    site.send(scrolls(3, first=15))
    assert "from 18 events" in run(site, "rebuild", **LIKED)
    times = site.journal()["time"].to_pylist()
    assert times == sorted(times)
    run(site, "rebuild", **{"events.types": '{scroll = "ignore"}'})
    assert "from 18 events" in run(site, "rebuild", **LIKED)
    serve(site)
    site.assert_consistent(18)


def test_only_what_was_ignored_comes_back_when_the_meaning_changed_between_restarts(embedded):
    serve(embedded, scrolls(1, first=0))
    serve(embedded, scrolls(10, first=1), IGNORED)
    serve(embedded, scrolls(5, first=11), {"events.types": {"scroll": "like"}})
    assert (embedded.checkpoint().events, len(embedded.rejects())) == (5, 1)
    assert "from 16 events" in run(embedded, "rebuild")


def test_ignored_events_of_an_erased_user_stay_out_and_expired_ones_are_spoken_of(embedded, caplog):
    gone = {"user": "gone", "item": "i1", "type": "scroll", "time": START_MS}
    serve(embedded, [*scrolls(10, first=0), gone, {"user": "gone", "type": "forget"}], IGNORED)
    expire(embedded, Topic.EVENTS, 4)
    assert "from 7 events" in run(embedded, "rebuild", **LIKED)
    assert "gave back 6 such events. Any that have expired" in caplog.text
    assert not embedded.checkpoint().has_user("gone")


@pytest.mark.parametrize("archive", ["whole", "seeded", "none"])
def test_a_retry_does_not_bring_an_erased_user_back_after_a_rebuild(embedded, archive):
    sent = [{"user": user, "item": "jam", "id": "e1"} for user in ("eve", "ann")]
    serve(embedded, sent, {"archive.enabled": archive != "none"})
    serve(embedded, [{"user": "eve", "type": "forget"}])
    if archive == "seeded":
        expire(embedded, Topic.EVENTS, 1)
        shutil.rmtree(embedded.state / "archive")
    for _ in range(2):
        run(embedded, "rebuild")
    events = embedded.checkpoint().events
    serve(embedded, sent)
    assert (embedded.checkpoint().users(), embedded.checkpoint().events) == (["ann"], events)


@pytest.mark.parametrize("archive", [True, False])
@pytest.mark.parametrize("failure", ["memory", "disk"])
def test_a_rebuild_that_fails_leaves_the_service_as_it_was(embedded, monkeypatch, archive, failure):
    serve(embedded, likes(30), {"archive.enabled": archive})
    embedded.send([*likes(5, first=30), b"{"])
    with monkeypatch.context() as patch, pytest.raises(AntrailError, match=r"Memory|No space"):  # noqa: PT012
        if failure == "disk":
            patch.setattr(checkpoint, "_write_members", mock.Mock(side_effect=OSError("No space")))
        run(embedded, "rebuild", **{"memory.limit_mb": 1} if failure == "memory" else {})
    serve(embedded)
    embedded.assert_consistent(35)
    assert len(embedded.rejects()) == 1


@pytest.mark.parametrize("step", [(StateWriter, "write"), (StagedJournal, "finish")])
def test_an_interrupted_rebuild_stops_every_start_until_it_is_run_again(site, monkeypatch, step):
    replay_offline(site, likes(30))
    serve(site, likes(5, first=30))
    with monkeypatch.context() as patch:
        patch.setattr(*step, mock.Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            rebuild(site.log, site.state, site.settings(), accept_incomplete=False)
    assert_stops(site, "A rebuild has begun .* has not finished")
    with pytest.raises(AntrailError, match="has not finished"):
        run(site, "skip")
    if site.kafka:
        with (
            pytest.raises(AntrailError, match="not finished"),
            site.serving(state=site.folder / "e"),
        ):
            pytest.fail("it started")
    assert "from 35 events" in run(site, "rebuild")
    serve(site)
    site.assert_consistent(35)


@pytest.mark.parametrize("command", ["skip", "rebuild", "rebuild --accept-incomplete"])
@pytest.mark.parametrize("folder", ["empty", "stale"])
def test_a_command_goes_on_from_the_shared_state_if_that_has_more(on_kafka, command, folder):
    site, shared = on_kafka, on_kafka.folder / "shared"
    site.overrides["checkpoint.shared"] = str(shared)
    replay_offline(site, likes(30))
    serve(site, likes(5, first=30), {"lcf.p": 1.5})
    shutil.copytree(site.state, site.folder / "stale")
    serve(site, likes(5, first=35))
    expire(site, Topic.EVENTS, site.log.inspect(Topic.EVENTS).ends[0])
    (site.folder / "empty").mkdir()
    site.state = site.folder / folder
    run(site, *command.split())
    for state in (site.state, shared):
        engine, archive = site.checkpoint(state), SavedState(state).header().archive
        assert (engine.events, engine.settings.lcf.p) == (40, 1.5)
        assert (archive.stop, archive.seeded) == (40, False)


@pytest.mark.parametrize("command", ["skip", "rebuild --accept-incomplete"])
def test_no_command_puts_an_unrelated_state_over_the_shared_one(embedded, command):
    shared = embedded.folder / "shared"
    replay_offline(embedded, likes(30), shared)
    replay_offline(embedded, likes(50, first=30))
    with pytest.raises(AntrailError, match="different histories"):
        run(embedded, *command.split(), **{"checkpoint.shared": str(shared)})
    assert [embedded.checkpoint(state).events for state in (shared, None)] == [30, 50]
