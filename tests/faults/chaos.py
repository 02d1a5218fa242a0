"""A seeded fault run: `make chaos`, or `python -m tests.faults.chaos --help`.

The seed fixes the events and the faults. Where in its work a kill finds a worker is up to timing.
"""

import argparse
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from confluent_kafka import Producer

from antrail.eventlog.formats.batch import EVENT_SCHEMA
from antrail.eventlog.logs.protocol import LogUnavailable, Role
from antrail.eventlog.logs.replay_client import Feed
from antrail.state.engine import Engine, Outcome
from deploy.broker.local import LocalBroker
from tests.faults.workers import WorkerProcess
from tests.sites import START_MS, Site, eventually

SETTINGS = {"checkpoint.interval": 1, "order.delay": 0.2, "rating.scale": [1, 5]}
TYPES = {"like": 50, "impression": 35, "rating": 8, "unlike": 3, "dislike": 3.8, "unknown": 0.1}
TYPES["forget"] = 0.1


class Plan(NamedTuple):
    events: int = 1_000_000
    kills: int = 50
    broker_restarts: int = 3
    pauses: int = 3
    torn_checkpoints: int = 3
    workers: int = 2
    seed: int = 0


def make_records(plan):
    """Keys and values. Each event is known by its time, which is unique and out of order.

    A forget's time moves, and so may those in its record. These are known by an id.
    """
    rng, records, number = random.Random(plan.seed), [], 0
    users, items = plan.events // 50, plan.events // 200
    while number < plan.events:
        user, size = f"u{rng.randrange(users)}", rng.choice([1] * 9 + [5])
        events = []
        for kind in rng.choices([*TYPES], [*TYPES.values()], k=min(size, plan.events - number)):
            when = START_MS * 1000 + (number + rng.randrange(500)) * 1_000_000 // 100
            event = {"user": user, "item": f"i{int(items * rng.random() ** 3)}", "type": kind}
            event |= {"time": when + number % 10_000, "value": 9 if number % 97 == 0 else 4}
            events.append(event)
            number += 1
        if any(event["type"] == "forget" for event in events):
            events = [event | {"id": event["time"]} for event in events]
        records.append((user, events))
    return records


class Sender:
    """Another client on Kafka. It retries through broker restarts without writing twice."""

    def __init__(self, site):
        self._site = site
        if site.kafka:
            options = {"enable.idempotence": True, "log_level": 0, "reconnect.backoff.max.ms": 500}
            self._producer = Producer({"bootstrap.servers": site.kafka, **options})
            self._topic = f"{site.settings().kafka.prefix}.events"

    def send(self, records):
        values = [json.dumps(es if len(es) > 1 else es[0]).encode() for _, es in records]
        if not self._site.kafka:
            return eventually(lambda: self._append(values))
        for (user, _), value in zip(records, values, strict=True):
            self._producer.produce(self._topic, value, user)
        assert self._producer.flush(240) == 0

    def _append(self, values):
        """A paused worker may hold the embedded log's lock."""
        with suppress(LogUnavailable):
            self._site.send(values)
            return True
        return False


def trickle(sender, records, hurry):
    """Spread a round's records over some seconds, so that its fault finds work in progress."""
    step = len(records) // 40 + 1
    for start in range(0, len(records), step):
        sender.send(records[start : start + step])
        hurry.wait(0.2)


def last_commit(site):
    with suppress(LogUnavailable):
        return max((mark.commit for mark in site.log.progress(Role.SEQUENCER).values()), default=0)
    return 0


def inflict(fault, worker, broker):
    if fault == "broker restart":
        broker.stop(kill=True)
        broker.start()
    elif fault == "pause":
        worker.pause()
        time.sleep(9)
        worker.wake()
    else:
        worker.kill()
        checkpoints = sorted(worker.state.glob("checkpoint-*.npz"))
        if fault == "torn checkpoint" and len(checkpoints) > 1 and is_intact(checkpoints[-2]):
            checkpoints[-1].write_bytes(checkpoints[-1].read_bytes()[:1000])
        worker.start()


def is_intact(checkpoint):
    return checkpoint.stat().st_size > 1000


def run(site, plan, broker=None):
    rng, records = random.Random(plan.seed), make_records(plan)
    faults = ["kill"] * plan.kills + ["torn checkpoint"] * plan.torn_checkpoints
    faults += ["pause"] * plan.pauses + ["broker restart"] * plan.broker_restarts
    rng.shuffle(faults)
    workers = [WorkerProcess(site, f"worker-{n}", SETTINGS) for n in range(plan.workers)]
    sender, share = Sender(site), len(records) // len(faults) + 1
    for number, fault in enumerate(faults):
        before, hurry = last_commit(site), threading.Event()
        with ThreadPoolExecutor(1) as thread:
            sent = thread.submit(trickle, sender, records[number * share :][:share], hurry)
            # Most faults wait for the pipeline to move. The others find a worker starting up.
            if rng.random() < 0.85:
                eventually(lambda before=before: last_commit(site) > before or died(workers), 120)
            time.sleep(rng.uniform(0, 1.5))
            died(workers)
            victim = rng.randrange(plan.workers)
            print(f"{number + 1}/{len(faults)}: {fault}, worker {victim}", file=sys.stderr)
            inflict(fault, workers[victim], broker)
            hurry.set()
            sent.result()
    finish(site, workers)
    return verify(site, records, workers, Counter(faults))


def died(workers):
    for worker in workers:
        worker.check()


def finish(site, workers):
    """Every worker must have applied all, also one that was starting and owned no lists."""
    eventually(lambda: last_commit(site))
    Feed(site.log).wait_until_current()
    journal_commit = last_commit(site)
    for worker in workers:
        eventually(
            lambda w=worker: w.check() or site.position(w.state).cursor.commit >= journal_commit
        )
        eventually(worker.is_serving)
    Feed(site.log).wait_until_current()
    for worker in workers:
        worker.stop()


def verify(site, records, workers, faults):
    events = [event for _, some in records for event in some]
    sent = [event["time"] for event in events if event["type"] != "unknown"]
    journal = site.journal()
    known_by = pc.coalesce(journal["id"].cast("int64"), journal["time"])
    assert np.array_equal(np.sort(known_by.to_numpy()), np.sort(sent))

    outcomes = Engine(site.settings(SETTINGS)).apply(journal.select(EVENT_SCHEMA.names))
    applied, refused = (outcomes < Outcome.DUPLICATE).sum(), (outcomes > Outcome.DUPLICATE).sum()
    assert applied + refused == len(sent)
    for worker in workers:
        site.assert_consistent(applied, worker.state, SETTINGS)
    sources = [reject.source for reject in site.rejects()]
    assert len(sources) == len(set(sources)) == refused + len(events) - len(sent)

    histories = [[version for version, _ in each] for each in site.list_history().values()]
    assert all(versions[-1] == max(versions) for versions in histories)
    overwritten = sum(versions != sorted(versions) for versions in histories)
    assert faults["pause"] or not overwritten
    return {
        "events": len(events),
        "applied once": int(applied),
        "refused once": len(sources),
        "lists equal to a clean run's": len(site.lists()),
        "stale writes overwritten": overwritten,
        **faults,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in Plan._field_defaults.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default)
    parser.add_argument("--embedded", action="store_true", help="use the SQLite log")
    arguments = vars(parser.parse_args())
    embedded, plan = arguments.pop("embedded"), Plan(**arguments)
    with ExitStack() as stack:
        folder, broker = Path(stack.enter_context(tempfile.TemporaryDirectory())), None
        if embedded:
            plan = plan._replace(workers=1, broker_restarts=0)
        else:
            broker = stack.enter_context(LocalBroker(folder / "broker"))
        site = stack.enter_context(Site(folder, broker and broker.address, {"kafka.partitions": 8}))
        for name, count in run(site, plan, broker).items():
            print(f"{count:>10,}  {name}")


if __name__ == "__main__":
    main()
