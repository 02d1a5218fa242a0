from antrail.consumers.monitoring.metrics import Metrics
from antrail.consumers.publishing.lists_topic import ListsTopic
from antrail.consumers.publishing.snapshotter import Snapshotter
from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import NOTHING, Ownership, Topic, read_to_end
from antrail.state.engine import Engine

OWNER = Ownership(1, frozenset([0]))


def start(site, ownership=lambda: OWNER):
    engine = Engine(site.settings())
    snapshotter = Snapshotter(engine, ListsTopic(site.log, "lineage"), Metrics(), ownership)

    def like(*users):
        batch = event_batch(kind=[Kind.LIKE] * len(users), user=users, item=["i"] * len(users))
        engine.apply(batch)
        snapshotter.note(batch, now())

    return snapshotter, like


def test_a_new_like_goes_ahead_of_a_bulk_load(embedded):
    snapshotter, like = start(embedded)
    like(*map(str, range(5000)))
    like("2500")
    while snapshotter.refresh(1):
        pass
    keys = [record.key for _, record in read_to_end(embedded.log, Topic.LISTS)]
    assert [key for key in keys if key.startswith(b"user:")][0] == b"user:2500"  # noqa: RUF015
    assert len(keys) >= 5000


def test_every_list_of_a_long_bulk_load_is_published(embedded):
    snapshotter, like = start(embedded)
    for first in (0, 3000, 6000):
        like(*map(str, range(first, first + 4000)))
    while snapshotter.refresh(1):
        pass
    assert embedded.lists().keys() >= {f"user:{user}" for user in range(10_000)}


def test_a_restored_state_publishes_nothing_until_it_has_passed_the_lists(embedded):
    first, like = start(embedded)
    like("a", "b", "c")
    first.refresh(10)
    restored, like = start(embedded)
    like("x", "y")
    restored.refresh(10)
    assert restored.is_behind_published
    assert "user:x" not in embedded.lists()
    like("z")
    restored.refresh(10)
    assert embedded.list_history()["user:x"][0][0] == 3


def test_lists_ranked_as_the_lease_lapses_are_kept_back(embedded):
    answers = [OWNER, NOTHING]
    snapshotter, like = start(embedded, lambda: answers.pop(0) if answers else OWNER)
    like("a")
    snapshotter.refresh(10)
    assert embedded.lists() == {}
    snapshotter.refresh(10)
    assert "user:a" in embedded.lists()
