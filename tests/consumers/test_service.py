import json
import time
from itertools import pairwise

import pytest

from antrail.consumers.journal.errors import Overloaded
from antrail.consumers.worker.worker import Worker
from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import Topic
from antrail.eventlog.logs.replay_client import Feed, event_messages
from tests.sites import START_MS, eventually, expected_lists, likes


def submit(service, *events):
    decoded = service.decoder.decode_body(json.dumps(events).encode(), now())
    assert service.wait_applied(service.submit(decoded.batch, decoded.refusals), 60)


def test_a_restart_goes_on_and_publishes_only_changes(site):
    site.send(likes(300))
    with site.serving():
        site.settle()
    site.assert_consistent(300)
    ends = site.log.inspect(Topic.LISTS).ends
    with site.serving() as service:
        eventually(lambda: service.status().ranked_lists > 60)
        site.settle()
        assert site.log.inspect(Topic.LISTS).ends == ends
        site.send(likes(100, first=300))
        site.settle()
    site.assert_consistent(400)
    for records in site.list_history().values():
        versions, lists = zip(*records, strict=True)
        assert list(versions) == sorted(set(versions))
        assert all(old != new for old, new in pairwise(lists))


def test_every_refused_event_is_kept_once_with_its_reason(site):
    like = {"user": "u", "item": "i", "time": START_MS}
    scale = {"rating.scale": [1, 5]}
    mixed = json.dumps([like | {"id": "a"}, like | {"value": float("nan")}, like | {"id": "a"}])
    site.send([mixed.encode(), b"\xff" * 900_000, b"antrail:junk", {"user": "u", "type": "forget"}])
    with site.serving(scale) as service:
        site.settle()
        submit(service, like, like | {"user": "v", "type": "rating", "value": 9}, {"user": "w"})
        eventually(lambda: len(service.recent_rejects()) == 6)
    with site.serving(scale):
        site.send([like | {"user": "x"}])
        site.settle()
    site.assert_consistent(3, overrides=scale)
    rejects = site.rejects()
    reasons = "\n".join(reject.reason for reject in rejects)
    assert len(rejects) == 6
    for expected in ("malformed", "packed", "forgotten", "rating.scale", "item is missing"):
        assert expected in reasons
    [nan] = [reject for reject in rejects if "NaN" in reject.event]
    assert (nan.source.partition, nan.source.offset, nan.source.index) == (0, 0, 1)
    assert max(len(reject.event) for reject in rejects) == 2048


def test_erased_users_and_unavailable_items_leave_the_lists_without_the_sweep(embedded):
    site = embedded
    site.send(likes(300))
    with site.serving() as service:
        site.settle()
        gone = site.lists()["trending"][0]
        service._snapshotter.sweep.has_work = lambda commit: False
        submit(service, {"user": "u1", "type": "forget"})
        submit(service, {"item": gone, "type": "item", "available": False})
        eventually(lambda: not any(gone in items for items in site.lists().values()))
        assert site.list_history()["user:u1"][-1][1] is None
        submit(service, {"user": "new", "item": "i1"})
        eventually(lambda: "user:new" in site.lists())


def test_a_backlog_does_not_starve_the_lists(embedded, monkeypatch):
    monkeypatch.setattr(Worker, "has_backlog", True)
    embedded.send(likes(50))
    with embedded.serving():
        eventually(lambda: "user:u2" in embedded.lists())


def test_lists_of_expired_users_are_tombstoned(embedded):
    embedded.send(likes(50))
    with embedded.serving({"retention.days": 1}) as service:
        embedded.settle()
        later = {"user": "late", "item": "i1"}
        embedded.send([later | {"time": START_MS + 10**9 + n} for n in range(3000)])
        embedded.settle()
        assert service.engine.users() == ["late"]
        assert embedded.lists() == expected_lists(service.engine)


def test_a_replay_keeps_its_order_whatever_its_times(site):
    times = [None, 5, 5, None, 9, 7, 9, None]
    items = [f"i{n}" for n in range(8)]
    batch = event_batch(kind=[Kind.LIKE] * 8, user=["u"] * 8, item=items, time=times)
    feed = Feed(site.log)
    with site.serving():
        feed.send(batch[:5])
        feed.wait_until_current()
        feed.send(batch[5:])
        feed.wait_until_current()
    assert site.journal().select(["item", "time"]).to_pydict() == {"item": items, "time": times}
    assert feed.clock() == 9


def test_a_fast_clock_makes_nobody_late(embedded):
    with embedded.serving() as service:
        submit(service, {"user": "fast", "item": "i", "time": now() + 300_000_000})
        assert service.engine.clock <= now()
        submit(service, {"user": "right", "item": "i"})
    times = embedded.journal()["time"].to_pylist()
    assert times[0] < times[1]


def test_a_fast_clock_cannot_outlive_a_forget_in_a_backlog(embedded):
    for kind, ahead in ((Kind.LIKE, 30_000_000), (Kind.FORGET, 0)):
        batch = event_batch(kind=[kind], user=["u"], item=["i"], time=[now() + ahead])
        embedded.log.append(event_messages(batch))
        time.sleep(0.002)
    with embedded.serving() as service:
        embedded.settle()
        assert (service.engine.events, service.engine.users()) == (2, [])


def test_a_clock_that_is_set_back_holds_nothing_up(embedded, monkeypatch):
    with embedded.serving() as service:
        submit(service, *likes(1))
        monkeypatch.setattr(
            "antrail.consumers.sequencer.sequencer.now", lambda: now() - 3_600_000_000
        )
        submit(service, *likes(1, first=1))


def test_at_the_memory_limit_the_journal_keeps_what_is_not_applied(embedded):
    embedded.send(likes(100))
    with embedded.serving({"memory.limit_mb": 50}) as service:
        eventually(lambda: len(embedded.journal()) == 100)
        status = service.status()
        assert (status.alive, status.ready, service.engine.events) == (True, False, 0)
        assert "antrail shrink" in status.reason
    with embedded.serving():
        embedded.settle()
    embedded.assert_consistent(100)


def test_the_state_is_checkpointed_on_reaching_the_memory_limit(embedded, monkeypatch):
    embedded.send(likes(100))
    with embedded.serving({"checkpoint.interval": 3600}) as service:
        eventually(lambda: service.engine.events == 100)
        monkeypatch.setattr("antrail.consumers.worker.memory_guard._USABLE", 0)
        eventually(lambda: "Memory" in service.status().reason)
        embedded.send(likes(50, first=100))
        eventually(lambda: len(embedded.journal()) == 150)
        eventually(lambda: embedded.position().cursor.commit)
        assert embedded.checkpoint().events == service.engine.events == 100


def test_ingest_is_refused_while_far_behind(embedded):
    with embedded.serving({"ingest.max_lag": 0.01}) as service, service.engine.frozen():
        batch = service.decoder.decode_objects(likes(1)).batch
        service.submit(batch)
        eventually(lambda: service.status().lag_seconds > 0.01)
        assert not service.status().ready
        with pytest.raises(Overloaded):
            service.submit(batch)
