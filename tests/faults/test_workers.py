"""Several workers on one cluster, and what may go wrong among them."""

import json
import shutil
import zlib
from contextlib import ExitStack

import pytest

from antrail import Recommender
from antrail.consumers.worker.settings_check import SettingsCheck
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.protocol import Message, Topic
from antrail.state.storage.saved_state import SavedState
from tests.faults.workers import WorkerProcess
from tests.sites import Site, eventually, expected_lists, likes


def shares(service):
    return len(service._membership.ownership().partitions)


def test_three_workers_share_the_ranking_and_publish_what_one_would(on_kafka):
    site = on_kafka
    with ExitStack() as stack:
        services = [stack.enter_context(site.serving(state=site.folder / name)) for name in "abc"]
        eventually(lambda: [shares(service) for service in services] == [4, 4, 4])
        assert sum(service.status().leading for service in services) == 1
        # One record, so that every worker ranks each of its lists once.
        site.send([likes(5000, users=900, items=300)])
        site.settle()
        ranked = [service.status().ranked_lists for service in services]
    assert all(0.25 < count / sum(ranked) < 0.42 for count in ranked)
    for name in "abc":
        site.assert_consistent(5000, site.folder / name)


def test_a_paused_leader_is_replaced_and_does_no_harm_when_it_wakes(on_kafka):
    site = on_kafka
    sleeper = WorkerProcess(site, "sleeper")
    site.send(likes(300))
    site.settle()
    site.send(likes(300, first=300))
    sleeper.pause()
    with site.serving() as successor:
        site.send(likes(300, first=600))
        site.settle()
        assert (shares(successor), successor.engine.events) == (12, 900)
        sleeper.wake()
        eventually(lambda: shares(successor) == 6)
        site.send(likes(300, first=900))
        site.settle()
    sleeper.stop()
    site.assert_consistent(1200)
    site.assert_consistent(1200, sleeper.state)
    assert all(each[-1][0] == max(v for v, _ in each) for each in site.list_history().values())


def test_a_worker_with_other_settings_does_not_join(on_kafka):
    site, other = on_kafka, on_kafka.folder / "other"
    narrow, message = {"lcf.window": 2}, "lcf.window is the default there and 2 here"
    with site.serving():
        site.settle()
        with pytest.raises(AntrailError, match=message), site.serving(narrow, other):
            pytest.fail("it started")
        with site.serving({"lcf.p": 1.5}, site.folder / "retuned") as retuned:
            eventually(lambda: shares(retuned))
    # The reports of workers that have stopped do not count.
    with site.serving(narrow, other) as alone:
        eventually(lambda: shares(alone))


def test_of_two_workers_that_start_together_with_other_settings_the_later_stops(
    on_kafka, monkeypatch
):
    monkeypatch.setattr(SettingsCheck, "check_before_joining", lambda self: None)
    with on_kafka.serving({"lcf.window": 2}) as first:
        second = on_kafka.serving(state=on_kafka.folder / "second")
        with pytest.raises(AntrailError, match="2 there and the default here"), second as service:
            service.stopping.wait(30)
        assert not first.stopping.is_set()


def test_the_owner_overwrites_a_stale_write(on_kafka):
    site = on_kafka
    site.send(likes(300))

    def write_stale(key):
        lineage = site.log.inspect(Topic.JOURNAL).id
        headers = [("events", b"7"), ("writer", f"{lineage} paused".encode())]
        value = json.dumps({"items": [{"item": "stale"}]}).encode()
        site.log.append([Message(Topic.LISTS, value, key, zlib.crc32(key) % 12, headers)])

    with site.serving():
        site.settle()
        right = site.lists()
        write_stale(b"user:u1")
        write_stale(b"user:forgotten")
        eventually(lambda: site.lists() == right)
    write_stale(b"item:i1")
    with site.serving():
        eventually(lambda: site.lists() == right)


def test_a_new_worker_starts_from_the_shared_checkpoint(on_kafka):
    shared = {"checkpoint.shared": (on_kafka.folder / "shared").as_uri(), "log.journal_days": 0}
    shared["checkpoint.interval"] = 0
    with Site(on_kafka.folder, on_kafka.kafka, on_kafka.overrides | shared) as site:
        site.send(likes(300))
        with site.serving() as first:
            site.settle()
            first._trimmed_at = -1e9
            eventually(lambda: first._checkpointer.journal_needed_from)
            first._trimmed_at = -1e9
            eventually(lambda: site.log.starts(Topic.JOURNAL)[0])
        site.send(likes(100, first=300))
        with site.serving(state=site.folder / "new") as second:
            assert second.engine.events == 300
            site.settle()
            assert second.engine.events == 400


def with_history(site):
    model = Recommender()
    model.learn(likes(300))
    model.save(site.state)
    return {"checkpoint.shared": str(site.folder / "shared")}


def test_a_worker_that_lacks_history_never_writes_the_shared_checkpoint(on_kafka):
    shared = with_history(on_kafka)
    with on_kafka.serving():
        on_kafka.settle()
    for attempt in range(3):
        lacking = on_kafka.serving(shared, on_kafka.folder / f"empty {attempt}")
        with pytest.raises(AntrailError, match="lists reflect 300 events"), lacking as service:
            service.stopping.wait(30)
    assert not (on_kafka.folder / "shared").exists()


def test_a_new_worker_waits_for_the_first_shared_checkpoint(on_kafka, monkeypatch):
    shared = with_history(on_kafka)
    with on_kafka.serving(shared) as first:
        monkeypatch.setattr(first._scheduler, "_shares", lambda leading: False)
        on_kafka.settle()
        second = WorkerProcess(on_kafka, "second", shared)
        eventually(lambda: "Waiting for" in second.output.read_text())
        monkeypatch.undo()
        eventually(second.is_serving)
        assert "Serving from 300 events" in second.output.read_text()
        second.stop()
    assert SavedState(second.state).header().archive == SavedState(on_kafka.state).header().archive


def test_a_worker_that_started_first_with_nothing_takes_the_history_of_a_later_one(on_kafka):
    shared = with_history(on_kafka)
    early = WorkerProcess(on_kafka, "early", shared)
    eventually(early.is_serving)
    with on_kafka.serving(shared):
        eventually(lambda: "Serving from 300 events" in early.output.read_text())
        on_kafka.send(likes(10, first=300))
        on_kafka.settle()
        early.stop()
    assert on_kafka.checkpoint(early.state).events == 310
    assert on_kafka.lists() == expected_lists(on_kafka.checkpoint())


@pytest.mark.parametrize("is_sharing", [True, False])
def test_a_newcomer_with_an_unrelated_and_larger_replay_is_refused(on_kafka, is_sharing):
    site, other = on_kafka, on_kafka.folder / "other"
    shared = with_history(site)
    settings = shared if is_sharing else {}
    model = Recommender()
    model.learn(likes(400, first=1000))
    model.save(other)
    with site.serving(settings) as first:
        site.settle()
        eventually(lambda: not is_sharing or SavedState(shared["checkpoint.shared"]).header())
        with pytest.raises(AntrailError, match="different histor"), site.serving(settings, other):
            pytest.fail("it started")
        assert not first.stopping.is_set()
    assert [site.checkpoint(state).events for state in (site.state, other)] == [300, 400]
    if is_sharing:
        with pytest.raises(AntrailError, match="different histor"), site.serving(settings, other):
            pytest.fail("it started")
        assert site.checkpoint(shared["checkpoint.shared"]).events == 300


def test_a_worker_that_has_lost_its_archive_takes_the_shared_one(on_kafka):
    shared = with_history(on_kafka)
    for _ in range(2):
        with on_kafka.serving(shared):
            on_kafka.settle()
        for state in (on_kafka.state, shared["checkpoint.shared"]):
            archive = SavedState(state).header().archive
            assert (archive.stop, archive.seeded) == (300, False)
        shutil.rmtree(on_kafka.state / "archive")
