"""A log and a state folder to run the pipeline on, with ways to look at what it did."""

import json
import random
import time
from contextlib import ExitStack

import pyarrow as pa
import pytest

from antrail.cli.serve import open_log, running_service
from antrail.consumers.commands.resend import stored_rejects
from antrail.consumers.journal.position import Position
from antrail.consumers.journal.records import NO_ROWS, read_entry
from antrail.eventlog.formats.batch import EVENT_SCHEMA
from antrail.eventlog.logs.protocol import Message, Topic, read_to_end
from antrail.eventlog.logs.replay_client import Feed
from antrail.settings import build_settings
from antrail.state.engine import Engine
from antrail.state.storage.saved_state import SavedState

START_MS = 1_700_000_000_000


def eventually(check, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def likes(count, first=0, users=40, items=25):
    """Seeded events a second apart."""
    rng = random.Random(first)
    return [
        {"user": f"u{rng.randrange(users)}", "item": f"i{rng.randrange(items)}"}
        | {"time": START_MS + 1000 * number}
        for number in range(first, first + count)
    ]


def expected_lists(engine):
    users, items = engine.users(), engine.items()
    keys = ["trending", *(f"user:{u}" for u in users), *(f"item:{i}" for i in items)]
    lists = [engine.trending(), *engine.recommend_many(users), *engine.similar_many(items)]
    return {key: [item for item, _ in scored] for key, scored in zip(keys, lists, strict=True)}


class Site(ExitStack):
    def __init__(self, folder, kafka=None, overrides=None):
        super().__init__()
        self.folder = folder
        self.state = folder / "state"
        self.kafka = kafka
        self.overrides = {"order.delay": 0.02} | (overrides or {})
        self.log = self.enter_context(open_log(self.state, kafka, self.settings()))

    def settings(self, overrides=None):
        return build_settings(self.overrides | (overrides or {}))

    def serving(self, overrides=None, state=None):
        return running_service(state or self.state, self.overrides | (overrides or {}), self.kafka)

    def arguments(self, overrides=None, state=None):
        """Those that point a command at this site."""
        pairs = (self.overrides | (overrides or {})).items()
        sets = [part for name, value in pairs for part in ("--set", f"{name}={value}")]
        kafka = ["--kafka", self.kafka] if self.kafka else []
        return ["--state", str(state or self.state), *kafka, *sets]

    def send(self, events):
        """One a record, over all partitions."""
        count = len(self.log.inspect(Topic.EVENTS).ends)
        values = (e if isinstance(e, bytes) else json.dumps(e).encode() for e in events)
        self.log.append([Message(Topic.EVENTS, v, None, n % count) for n, v in enumerate(values)])

    def settle(self):
        Feed(self.log, patience=30).wait_until_current()

    def journal(self):
        entries = (read_entry(record) for _, record in read_to_end(self.log, Topic.JOURNAL))
        return pa.Table.from_batches([NO_ROWS, *(entry.rows for entry in entries)])

    def clean_fold(self, overrides=None):
        engine = Engine(self.settings(overrides))
        engine.apply(self.journal().select(EVENT_SCHEMA.names))
        return engine

    def list_history(self):
        """Each key's records in order, as (version, item ids or None)."""
        history = {}
        for _, record in read_to_end(self.log, Topic.LISTS):
            items = record.value and [e["item"] for e in json.loads(record.value)["items"]]
            version = int(dict(record.headers)["events"])
            history.setdefault(record.key.decode(), []).append((version, items))
        return history

    def lists(self):
        last = {key: records[-1][1] for key, records in self.list_history().items()}
        return {key: items for key, items in last.items() if items is not None}

    def rejects(self):
        return [reject for _, reject in stored_rejects(self.log)]

    def checkpoint(self, state=None):
        return SavedState(state or self.state).load().engine

    def position(self, state=None):
        header = SavedState(state or self.state).header()
        return Position.load(header.position if header else {})

    def assert_consistent(self, events, state=None, overrides=None):
        """The checkpoint and the lists are those of a clean fold of the journal."""
        clean = self.clean_fold(overrides)
        assert clean.events == events
        assert self.checkpoint(state).snapshot().differences(clean.snapshot()) == []
        assert self.lists() == expected_lists(clean)


@pytest.fixture
def embedded(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def on_kafka(tmp_path, broker, prefix):
    with Site(tmp_path, broker.address, {"kafka.prefix": prefix, "kafka.partitions": 3}) as site:
        yield site


@pytest.fixture(params=["embedded", "on_kafka"])
def site(request):
    return request.getfixturevalue(request.param)
