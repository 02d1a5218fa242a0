"""Each stop, and the command that its message names."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, TopicPartition
from typer.testing import CliRunner

from antrail import Recommender
from antrail.cli.main import app
from antrail.consumers.commands import recovery
from antrail.consumers.commands.rebuild import rebuild
from antrail.eventlog.codecs.decoding import EventDecoder
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.event_types import EventSettings
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import Message, Topic
from antrail.eventlog.logs.sqlite import FILE_NAME
from antrail.state.engine import Engine
from tests.sites import START_MS, Site, eventually, expected_lists, likes
from tests.state.support import save

FOLLOWS = {"events.types": {"follow": "like"}}


@pytest.fixture(autouse=True)
def no_wait_for_other_workers(monkeypatch, request):
    if "running" not in request.node.name:
        monkeypatch.setattr(recovery, "has_running_workers", lambda log: False)


def run(site, *command, **overrides):
    result = CliRunner().invoke(app, [*command, *site.arguments(overrides)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def serve(site, events=(), overrides=None):
    if events:
        site.send(events)
    with site.serving(overrides):
        site.settle()


def assert_stops(site, cause, overrides=None):
    with pytest.raises(AntrailError, match=cause) as caught, site.serving(overrides) as service:
        service.stopping.wait(30)
    kafka = (
        site.kafka and f" --kafka {site.kafka} --set kafka.prefix={site.settings().kafka.prefix}"
    )
    assert f"`antrail rebuild --state {site.state}{kafka or ''}`" in str(caught.value)


def lose_state(site):
    shutil.rmtree(site.state / "archive")
    for checkpoint in site.state.glob("checkpoint-*"):
        checkpoint.unlink()


def expire(site, topic, offset):
    if site.kafka:
        with KafkaAdminClient(bootstrap_servers=site.kafka) as admin:
            name = f"{site.overrides['kafka.prefix']}.{topic}"
            admin.delete_records({TopicPartition(name, 0): offset})
    else:
        with closing(sqlite3.connect(site.state / FILE_NAME)) as db, db:
            db.execute(f"DELETE FROM {topic} WHERE offset < ?", (offset,))
            db.execute("UPDATE topics SET start = ? WHERE name = ?", (offset, topic))


def test_expired_events_stop_the_service_until_they_are_skipped(site):
    serve(site, likes(30))
    end = site.log.inspect(Topic.EVENTS).ends[0]
    site.log.append([Message(Topic.EVENTS, b'{"user": "%d", "item": "i"}' % n) for n in range(5)])
    expire(site, Topic.EVENTS, end + 2)
    assert_stops(site, f"Offset {end} of events partition 0 .* expired")
    with pytest.raises(AntrailError, match=r"no longer has.*--accept-incomplete"):
        run(site, "rebuild")
    assert f"offsets {end} to {end + 2}" in run(site, "skip")
    serve(site)
    site.assert_consistent(33)


def test_a_trimmed_journal_stops_a_new_state_until_it_is_rebuilt(embedded):
    site = embedded
    serve(site, likes(30))
    expire(site, Topic.JOURNAL, 1)
    lose_state(site)
    assert_stops(site, "Offset 0 of journal")
    assert "30 events" in run(site, "rebuild")
    serve(site, likes(10, first=30))
    site.assert_consistent(40)


def test_a_recreated_events_topic_is_noticed_though_its_offsets_fit(on_kafka):
    site = on_kafka
    serve(site, likes(9))
    with site.log._admin.use() as admin:
        site.log._topics.recreate(admin, Topic.EVENTS)
    site.log.close()
    site.send(likes(30, first=9))
    assert_stops(site, "events topic was deleted and made again")
    run(site, "skip")
    serve(site)
    site.assert_consistent(39)
    assert "from 39 events" in run(site, "rebuild")


def test_a_recreated_journal_loses_nothing_that_the_events_topic_has(embedded):
    serve(embedded, likes(30))
    embedded.log.recreate_journal()
    assert_stops(embedded, "journal is not the one")
    run(embedded, "skip")
    serve(embedded, likes(10, first=30))
    assert embedded.checkpoint().events == 40


def test_a_state_is_never_put_under_a_journal_that_repeats_its_events(embedded):
    serve(embedded, likes(30))
    rebuild(embedded.log, embedded.folder, embedded.settings(), accept_incomplete=False)
    assert_stops(embedded, "If another worker has rebuilt it")
    with pytest.raises(AntrailError, match="already holds events"):
        run(embedded, "skip")
    serve(embedded, likes(5, first=30), {"checkpoint.shared": str(embedded.folder)})
    embedded.assert_consistent(35)


def test_a_state_from_another_log_is_refused(on_kafka):
    with Site(on_kafka.folder) as other:
        serve(other, likes(5))
    assert_stops(on_kafka, "belongs to another log")


def test_a_state_that_cannot_reach_the_published_lists_says_so(embedded):
    engine = Engine(embedded.settings())
    engine.apply(EventDecoder(EventSettings()).decode_objects(likes(20)).batch)
    save(engine, embedded.state, {"unlogged_events": 20})
    serve(embedded, likes(10, first=20))
    assert embedded.checkpoint().events == 30
    published = embedded.list_history()
    lose_state(embedded)
    assert_stops(embedded, "lists reflect 30 events, but this state has 10")
    assert embedded.list_history() == published
    with pytest.raises(AntrailError, match="lists reflect 30 events"):
        run(embedded, "rebuild")
    with pytest.raises(AntrailError, match="lists reflect 30 events"):
        rebuild(embedded.log, embedded.folder, embedded.settings(), accept_incomplete=False)
    run(embedded, "skip")
    serve(embedded)
    embedded.assert_consistent(10)


def test_a_changed_setting_needs_a_rebuild(embedded):
    serve(embedded, likes(200))
    narrow = {"lcf.window": 2}
    assert_stops(embedded, "lcf.window", narrow)
    run(embedded, "rebuild", **narrow)
    serve(embedded)
    embedded.assert_consistent(200, overrides=narrow)


def test_a_running_worker_keeps_its_folder_and_its_log(on_kafka):
    with on_kafka.serving():
        eventually(lambda: on_kafka.log.progress("workers"))
        with pytest.raises(AntrailError, match="in use"), on_kafka.serving():
            pass
        with pytest.raises(AntrailError, match="worker is running"):
            recovery.skip(on_kafka.log, on_kafka.folder / "other", on_kafka.settings())


@pytest.mark.parametrize("command", ["rebuild", "rejects", "resend"])
def test_a_mistyped_folder_is_not_taken_for_an_empty_log(tmp_path, command):
    result = CliRunner().invoke(app, [command, "--state", str(tmp_path / "typo")])
    assert ("no folder" if command == "rebuild" else "no embedded log") in str(result.exception)
    assert not (tmp_path / "typo").exists()


def test_skip_neither_makes_a_folder_nor_takes_a_state_off_kafka(embedded):
    folder = embedded.folder / "other"
    command = ["skip", "--state", str(folder)]
    assert "no folder" in str(CliRunner().invoke(app, command).exception)
    assert not folder.exists()
    engine = Engine(embedded.settings())
    save(engine, folder, {"cluster": "abc", "prefix": "shop"})
    for slip in (command, [*command, "--kafka", "127.0.0.1:0"]):
        assert "--kafka, and --set kafka.prefix=shop" in str(
            CliRunner().invoke(app, slip).exception
        )
    assert not (folder / FILE_NAME).exists()
    save(engine, folder, {"cluster": "embedded", "journal": "lost"})
    assert "Skipped whatever the old journal" in CliRunner().invoke(app, command).stdout


def test_an_event_from_the_future_is_not_applied_by_a_later_rebuild(embedded, monkeypatch):
    serve(embedded, [*likes(3), {"user": "early", "item": "i", "time": now() + 3_600_000_000}])
    monkeypatch.setattr("antrail.eventlog.formats.events.now", lambda: now() + 7_200_000_000)
    assert "from 3 events" in run(embedded, "rebuild")
    assert len(embedded.rejects()) == 1


def test_a_corrupt_checkpoint_falls_back_to_the_one_before(embedded):
    serve(embedded, likes(30))
    serve(embedded, likes(30, first=30))
    newest = max(embedded.state.glob("checkpoint-*"))
    newest.write_bytes(newest.read_bytes()[:-500])
    serve(embedded, likes(30, first=60))
    embedded.assert_consistent(90)


def test_a_resent_event_applies_once_through_resends_and_a_rebuild(site):
    follow = {"user": "u", "type": "follow", "time": START_MS}
    long = follow | {"items": ["a", "b"], "padding": "x" * 5000}
    serve(site, [follow | {"item": "c"}, [{"user": "v", "item": "c"}, long], b"{"])
    assert run(site, "rejects").count('"reason"') == 3
    assert "Sent 0 events again. 3 are still refused" in run(site, "resend")
    mapped = {"events.types": '{follow = "like"}'}
    for _ in range(2):
        assert "Sent 2 events again. 1 are still refused" in run(site, "resend", **mapped)
    serve(site, overrides=FOLLOWS)
    site.assert_consistent(4)
    run(site, "rebuild", **mapped)
    serve(site, overrides=FOLLOWS)
    assert site.lists() == expected_lists(site.checkpoint())
    assert (site.checkpoint().events, len(site.rejects())) == (4, 3)


def replay_offline(site, events, state=None):
    model = Recommender.load(site.state) if any(site.state.glob("checkpoint-*")) else Recommender()
    model.learn(events)
    model.save(state or site.state)


def test_a_rebuild_has_offline_and_expired_events_and_those_that_no_checkpoint_had(site):
    replay_offline(site, likes(40, first=20))
    serve(site, likes(30, first=60))
    expire(site, Topic.EVENTS, 5)
    replay_offline(site, likes(20))
    site.send(likes(10, first=90))
    assert "from 100 events" in run(site, "rebuild", **{"lcf.window": 3})
    serve(site)
    site.assert_consistent(100, overrides={"lcf.window": 3})
    times = site.journal()["time"].to_pylist()
    assert times == sorted(times)


@pytest.mark.parametrize("archive", [True, False])
def test_a_rebuild_and_a_restart_use_the_stored_types(site, archive):
    follows = [one | {"type": "follow"} for one in likes(20)]
    serve(site, follows[:10], FOLLOWS | {"archive.enabled": archive})
    serve(site, follows[10:])
    assert "from 20 events" in run(site, "rebuild")
    assert site.rejects() == []


def test_a_rebuild_from_the_topic_does_not_drop_a_type_in_silence(embedded):
    follows = [one | {"type": "follow"} for one in likes(10)]
    serve(embedded, follows, FOLLOWS | {"archive.enabled": False})
    with pytest.raises(AntrailError, match="10 events that were accepted would now be refused"):
        run(embedded, "rebuild", **{"events.types": "{}"})


@pytest.mark.parametrize("archive", [True, False])
def test_a_damaged_checkpoint_with_an_offline_replay_is_recovered_or_stops(embedded, archive):
    serve(embedded, likes(30), {"archive.enabled": archive})
    replay_offline(embedded, likes(30, first=30))
    newest = max(embedded.state.glob("checkpoint-*"))
    newest.write_bytes(b"torn")
    if archive:
        serve(embedded, likes(5, first=60))
        assert embedded.checkpoint().events == 65
    else:
        assert_stops(embedded, "newest checkpoint .* is damaged")
        assert newest.exists()
        assert "from 30 events" in run(embedded, "rebuild", "--accept-incomplete")
