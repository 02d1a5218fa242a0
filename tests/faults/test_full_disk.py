import errno

import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.protocol import LogUnavailable, Topic
from antrail.state.storage import checkpoint
from tests.sites import eventually, likes


def fill_disk(patch):
    def fail_midway(stream, members):
        stream.write(b"PK half a checkpoint")
        raise OSError(errno.ENOSPC, "No space left on device")

    patch.setattr(checkpoint, "_write_members", fail_midway)


def test_with_no_room_for_checkpoints_the_journal_keeps_everything(embedded, monkeypatch):
    embedded.send(likes(100))
    with embedded.serving():
        embedded.settle()
    with monkeypatch.context() as patch, pytest.raises(AntrailError, match="No space"):  # noqa: PT012
        fill_disk(patch)
        with embedded.serving() as service:
            embedded.send(likes(100, first=100))
            embedded.settle()
            eventually(lambda: "No space" in service.status().reason)
            embedded.log.trim(service._checkpointer.journal_needed_from)
    assert embedded.checkpoint().events == 100
    with embedded.serving() as service:
        eventually(lambda: service.engine.events == 200)
    embedded.assert_consistent(200)


def test_a_full_embedded_log_refuses_events_and_recovers(embedded):
    def limit_pages(log, pages):
        with log.transaction() as db:
            db.execute(f"PRAGMA max_page_count = {pages}")

    embedded.send(likes(3000))
    with embedded.serving() as service:
        embedded.settle()
        limit_pages(service.log, 1)
        more = service.decoder.decode_objects(likes(20_000, first=3000)).batch
        with pytest.raises(LogUnavailable, match="full"):
            service.submit(more)
        embedded.send([likes(9000, first=3000)])
        eventually(lambda: "full" in service.status().reason)
        limit_pages(service.log, 10**6)
        embedded.settle()
        eventually(lambda: service.status().ready)
    embedded.assert_consistent(12_000)


def test_the_embedded_log_drops_only_old_events_that_are_sequenced(embedded, monkeypatch):
    embedded.send([*likes(10), b"bad"])
    with embedded.serving():
        embedded.settle()
    embedded.send(likes(5, first=10))
    embedded.log.trim(0)
    assert embedded.log.starts(Topic.EVENTS) == {0: 0}
    monkeypatch.setattr("antrail.eventlog.logs.sqlite.now", lambda: 10**17)
    embedded.log.trim(0)
    assert (embedded.log.starts(Topic.EVENTS), embedded.rejects()) == ({0: 11}, [])
