"""After a service has erased a user, nothing from before it is served, comes back or stays."""

import json
import shutil
import time

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType

from antrail.consumers.service import Service
from antrail.eventlog.logs.protocol import Message, Topic, read_to_end
from tests.consumers.commands.test_recovery import no_wait_for_other_workers, run, serve  # noqa: F401
from tests.servers import serving
from tests.sites import eventually, likes
from tests.state.support import batch, event

SECRET = {"user": "private-id", "item": "i1"}
FORGET = {"user": "private-id", "type": "forget"}


@pytest.mark.parametrize("early", [0, 2, 86_400])
def test_a_forget_with_an_early_time_in_whole_seconds(site, early):
    sent_at = time.time()
    with serving(site.state, site.overrides, site.kafka) as server:
        server.learn([SECRET])
        site.send([SECRET | {"item": f"i{number}"} for number in range(5)])
        server.learn([FORGET | {"time": int(sent_at) - early}])
        site.settle()
        delayed = server.post("/v1/events", json=SECRET | {"time": sent_at})
        assert (delayed.status_code, server.get("/v1/users/private-id").status_code) == (422, 404)
        server.learn([SECRET | {"item": "back"}])
        assert [one.item for one in server.service.engine.history("private-id")] == ["back"]
        eventually(site.rejects)
    assert [reject.event for reject in site.rejects()] == [""]


@pytest.mark.parametrize("has_checkpoint", [True, False])
def test_a_refused_event_is_neither_shown_nor_resent_after_an_erasure(site, has_checkpoint):
    ahead = SECRET | {"time": time.time() + 700}
    serve(site, [*likes(3), [SECRET | {"type": "follow"}, ahead, FORGET]])
    assert "private-id" not in run(site, "rejects")
    settings = {"events.types": '{follow = "like"}', "events.max_ahead": 800}
    if not has_checkpoint:
        shutil.rmtree(site.state / "archive")
        for checkpoint in site.state.glob("checkpoint-*"):
            checkpoint.unlink()
    assert f"Sent {0 if has_checkpoint else 2} events" in run(site, "resend", **settings)
    serve(site)
    run(site, "rebuild", **settings)
    assert (site.checkpoint().has_user("private-id"), site.checkpoint().user_count) == (False, 3)


@pytest.mark.parametrize("archive", [True, False])
def test_a_rebuild_keeps_an_erasure_that_was_made_offline(embedded, archive, tmp_path):
    serve(embedded, [*likes(3), SECRET], {"archive.enabled": archive})
    (tmp_path / "erase.csv").write_text("user,type\nprivate-id,forget")
    run(embedded, "replay", str(tmp_path / "erase.csv"))
    run(embedded, "rebuild", *["--accept-incomplete"] * (not archive))
    serve(embedded)
    assert (embedded.checkpoint().user_count, "user:private-id" in embedded.lists()) == (3, False)


def test_nothing_is_read_until_the_journal_has_been_applied_again(embedded, monkeypatch):
    serve(embedded, [SECRET])
    before = embedded.folder / "before"
    shutil.copytree(embedded.state, before, ignore=shutil.ignore_patterns("log.*"))
    serve(embedded, [FORGET])
    for checkpoint in embedded.state.glob("checkpoint-*"):
        checkpoint.unlink()
    shutil.copytree(before, embedded.state, dirs_exist_ok=True)
    work, started = Service._work, time.monotonic()
    monkeypatch.setattr(
        Service,
        "_work",
        lambda self: time.sleep(0.05) if time.monotonic() < started + 2 else work(self),
    )
    with serving(embedded.state) as server:
        assert server.service.engine.has_user("private-id")
        assert server.get("/v1/users/private-id").status_code == 404


def test_the_embedded_files_lose_the_user(embedded):
    settings = {"log.events_days": 1e-9, "checkpoint.interval": 0}
    embedded.send([*likes(3), SECRET])
    with embedded.serving(settings) as service:
        embedded.settle()
        embedded.send([FORGET])
        embedded.settle()

        def is_gone():
            service._trimmed_at = -1e9
            files = [path for path in embedded.state.rglob("*.*") if "partial" not in path.name]
            try:
                # The key of its tombstone stays for a day.
                found = b"".join(path.read_bytes() for path in files)
            except FileNotFoundError:
                return False
            return b"private-id" not in found.replace(b"user:private-id", b"")

        eventually(is_gone, 30)


def test_a_quiet_partition_is_compacted(on_kafka):
    site = on_kafka
    name, quick = f"{site.overrides['kafka.prefix']}.lists", {"max.compaction.lag.ms": "1000"}
    with KafkaAdminClient(bootstrap_servers=site.kafka) as admin:
        admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, name, quick)])

    def old_lists():
        records = (record for _, record in read_to_end(site.log, Topic.LISTS))
        return [json.loads(r.value) for r in records if r.key == b"user:private-id" and r.value]

    site.send([SECRET, {"user": "other", "item": "i2"}])
    with site.serving():
        site.settle()
        assert old_lists()
        site.send([FORGET])
        site.settle()
        eventually(lambda: not old_lists())


def test_a_forget_whose_right_an_older_release_did_not_check_is_not_resent(embedded):
    text = json.dumps({"user": "private-id", "event_type": "forget"})
    stored = {
        "at": "2027-01-01T00:00:00Z",
        "reason": "item is missing",
        "event": text,
        "complete": True,
    }
    embedded.log.append([Message(Topic.REJECTED, json.dumps(stored).encode())])
    serve(embedded, [SECRET])
    assert "Sent 0 events" in run(embedded, "resend")


def test_a_user_whose_id_events_may_no_longer_have_can_be_erased(server):
    service = server.service
    assert service.wait_applied(service.submit(batch([event("like", "undefined", "i1")])), 30)
    assert server.delete("/v1/users/undefined").status_code == 200
    assert service.engine.users() == []
