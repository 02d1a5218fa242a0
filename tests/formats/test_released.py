"""What released versions stored must open whole.

Each numbered folder was written by the release that had that checkpoint format, and is never
written again. `embedded` and `kafka` hold a service as a crash leaves it: its checkpoint is
behind its journal, and some events are not yet sequenced. `expected.json` is what that release made
of them. `untimed` holds two likes with times and then two without, under a retention of 30 days.
"""

import json
import shutil
import tarfile
import unicodedata
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path

import pytest

from antrail.consumers.commands.rebuild import rebuild
from antrail.settings import with_stored
from antrail.state.core.query import Query
from antrail.state.core.settings import DAY
from antrail.state.engine import Engine, Outcome
from antrail.state.storage.migrations.respelling import respell_ids
from antrail.state.storage.saved_state import SavedState
from deploy.broker.local import LocalBroker
from tests.brokers import require_java
from tests.sites import Site, expected_lists
from tests.state.support import START, batch, engine_after, event, ids, likes

FORMAT_1 = Path(__file__).parent / "1"
SAMPLE_EVENTS = [
    event("item", item="tea", time=START, title="Green tea", categories=["Drinks"]),
    *likes({"ann": "tea cup", "bob": "tea pot cup", "eve": "pot"}, START),
    event("rating", "ann", "pot", START + 1, value=4, id="retry"),
    event("dislike", "bob", "saw", START + 2, fingerprint=7),
    event("impression", "cal", "tea", START + 3),
    event("forget", "eve", time=START + 4),
]


def test_a_checkpoint_opens_whole(tmp_path):
    shutil.copytree(FORMAT_1 / "checkpoint", tmp_path / "state")
    restored = SavedState(tmp_path / "state").load()
    engine = restored.engine
    fresh = engine_after(SAMPLE_EVENTS, iacf__warmup=4, lcf__theta1=0, blend__sample_every=1)
    assert (restored.position, engine.events, engine.settings.lcf.theta1) == ({"offset": 3}, 11, 0)
    assert engine.describe("tea") == fresh.describe("tea")
    for user in ("ann", "bob", "cal"):
        assert engine.history(user) == fresh.history(user)
        assert engine.similarity(user, "cup") == pytest.approx(fresh.similarity(user, "cup"))
    assert engine.similar("tea", Query(model="lcf")) == fresh.similar("tea", Query(model="lcf"))
    assert dict(engine.trending()) == pytest.approx(dict(fresh.trending()))
    assert engine.predict("bob", "pot") == 4
    again = [*SAMPLE_EVENTS[7:9], event("like", "eve", "tea", START), event("like", "cal", "tea")]
    assert list(engine.apply(batch(again))) == [*[Outcome.DUPLICATE] * 2, Outcome.BEFORE_FORGET, 0]
    assert set(ids(engine.recommend("cal", Query(2)))) == {"cup", "pot"}
    # What the migration counted can be taken back to nothing.
    engine.apply(batch([event("forget", "bob", id="retry"), event("unlike", "ann", "cup")]))
    assert dict(engine.trending()) == pytest.approx({"tea": 2, "pot": 1, "cup": 0})


def facts(engine):
    def history(user):
        return sorted(
            [h.item, h.stance, h.time.isoformat(), h.rating] for h in engine.history(user)
        )

    released_fields = attrgetter("title", "categories", "available", "likes", "exposures")
    items = {item: released_fields(engine.describe(item)) for item in engine.items()}
    return {user: history(user) for user in engine.users()}, json.loads(json.dumps(items))


@pytest.fixture(params=["embedded", "kafka"])
def released(request, tmp_path):
    """The site, the number of its events, and the facts that its state must come to hold."""
    sample = FORMAT_1 / request.param
    with tarfile.open(sample / "sample.tar.xz") as files:
        files.extractall(tmp_path, filter="data")
    expected = json.loads((sample / "expected.json").read_text())
    histories = {
        unicodedata.normalize("NFC", user): sorted(history)
        for user, history in expected["histories"].items()
    }
    with ExitStack() as stack:
        address = None
        if request.param == "kafka":
            require_java()
            address = stack.enter_context(LocalBroker(tmp_path / "broker")).address
        site = stack.enter_context(Site(tmp_path, address, {"log.events_days": 36_500}))
        yield site, expected["events"], (histories, expected["items"])


def test_a_service_goes_on_with_all_that_it_had_and_can_be_rebuilt(released, caplog):
    site, events, expected = released
    with site.serving() as service:
        site.settle()
        assert (service.engine.events, facts(service.engine)) == (events, expected)
        assert site.lists() == expected_lists(service.engine)
    assert [reject.reason[:19] for reject in site.rejects()] == ["unknown type 'wink'"]
    assert "had no archive" in caplog.text
    # That release did not store its events.types, so the topic alone would lose `follow` events.
    rebuild(site.log, site.state, with_stored(site.state, site.overrides), accept_incomplete=False)
    assert facts(site.checkpoint()) == expected
    assert site.checkpoint().has_forgotten(["gone"]).all()


def test_an_id_in_two_spellings_becomes_one():
    history = {"1,234": "a 7.0", "1234": "b", "Zoe\u0308": "7 9.0", "c": "7.0 7"}
    entry = event("item", item="7.0", title="Seven")
    snapshot = respell_ids(engine_after([entry, *likes(history, START)]).snapshot())
    engine = Engine(snapshot.settings, snapshot)
    liked = {user: {one.item for one in engine.history(user)} for user in engine.users()}
    assert liked == {"1234": {"a", "b", "7"}, "Zoë": {"7", "9"}, "c": {"7"}}
    assert (sorted(engine.items()), engine.events) == (["7", "9", "a", "b"], 8)
    assert (engine.title("7"), engine.describe("7").likes) == ("Seven", 3)


def test_untimed_events_on_timed_ones_outlive_the_first_live_event(tmp_path):
    shutil.copytree(FORMAT_1 / "untimed", tmp_path / "state")
    engine = SavedState(tmp_path / "state").load().engine
    engine.apply(batch([event("like", "live", "tea", engine.clock + 1000 * DAY)]))
    assert sorted(engine.users()) == ["cal", "dee", "last", "live"]


def test_two_unrelated_replays_are_not_taken_for_one_history():
    one, other = (SavedState(FORMAT_1 / name).header() for name in ("untimed", "checkpoint"))
    assert not other.provenance.includes(one.provenance)
