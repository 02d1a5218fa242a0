"""What both logs promise."""

from contextlib import closing

import pytest

from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import (
    NOTHING,
    Gap,
    LogUnavailable,
    Message,
    Progress,
    Role,
    Topic,
    read_to_end,
)
from tests.sites import Site, eventually

MARK = Progress(offset=0, journal="j", commit=1, clock=2, settings={"lcf.window": "2"}, started=3)


def values(log, topic):
    return [record.value for _, record in read_to_end(log, topic)]


@pytest.mark.parametrize("topic", [Topic.EVENTS, Topic.REJECTED])
def test_appended_records_are_read_in_order_from_any_offset(site, topic):
    log = site.log
    messages = [Message(topic, b"%d" % n, b"k", headers=[("h", b"v")]) for n in range(1500)]
    assert log.append(messages) == 1499
    assert log.inspect(topic).ends[0] == 1500
    assert values(log, topic) == [message.value for message in messages]
    with closing(log.reader(topic)) as reader:
        reader.seek({0: 1499})
        assert reader.poll(0.05, paused=[0]) == {}
        [record] = eventually(lambda: reader.poll(0.1))[0]
        assert (record.offset, record.value) == (1499, b"1499")
        assert 0 <= now() // 1000 - record.timestamp < 600_000
        if topic is not Topic.EVENTS:
            assert (record.key, list(record.headers)) == (b"k", [("h", b"v")])
        assert reader.positions == {0: 1500}


def test_a_new_committer_fences_the_old_one_for_good(site):
    log = site.log
    with closing(log.committer()) as old:
        old.commit([Message(Topic.REJECTED, b"r"), Message(Topic.JOURNAL, b"first")], {0: MARK})
        with closing(log.committer()) as new:
            for _ in range(2):
                with pytest.raises(LogUnavailable):
                    old.commit([Message(Topic.JOURNAL, b"stale")], {0: Progress(9, "j", 9, 9)})
            assert log.progress(Role.SEQUENCER) == {0: MARK}
            new.commit([Message(Topic.JOURNAL, b"second")], {0: MARK})
    # In Kafka the last offset is that of a marker, for which a reader must not wait.
    eventually(lambda: values(log, Topic.JOURNAL) == [b"first", b"second"])
    assert values(log, Topic.REJECTED) == [b"r"]


def test_a_reader_never_skips_what_was_trimmed(site):
    with Site(site.folder, site.kafka, site.overrides | {"log.journal_days": 0}) as eager:
        log = eager.log
        log.append([Message(Topic.JOURNAL, b"%d" % n) for n in range(5)])
        eventually(lambda: log.trim(3) or log.starts(Topic.JOURNAL) == {0: 3})
        assert values(log, Topic.JOURNAL) == [b"3", b"4"]
        for offset in (0, 6):
            with closing(log.reader(Topic.JOURNAL)) as reader, pytest.raises(Gap):  # noqa: PT012
                reader.seek({0: offset})
                eventually(lambda: reader.poll(0.1))


def test_a_recreated_journal_is_empty_and_has_a_new_id(site):
    site.log.append([Message(Topic.JOURNAL, b"old")])
    before = site.log.inspect(Topic.JOURNAL)
    site.log.recreate_journal()
    after = site.log.inspect(Topic.JOURNAL)
    assert (after.ends, after.id == before.id) == ({0: 0}, False)


def test_a_lone_member_owns_every_list_and_reports_progress(site):
    shares = set(site.log.inspect(Topic.LISTS).ends)
    with closing(site.log.join("only")) as member:
        progress = dict.fromkeys(shares, MARK)
        eventually(lambda: member.renew(progress) or member.ownership() != NOTHING)
        assert member.ownership().partitions == shares
        assert site.log.progress(Role.WORKERS) == progress
