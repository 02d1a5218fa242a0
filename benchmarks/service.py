"""`antrail serve` on a state of a million events: freshness, query latency and HTTP ingest.

The server, the broker and the load generators all share this machine.
"""

import argparse
import dataclasses
import json
import math
import multiprocessing
import random
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pyarrow as pa
from kafka import KafkaProducer

from antrail.cli.serve import open_log
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import Log, Topic
from antrail.producers.shop import Shop, ShopPlan
from antrail.settings import Settings
from antrail.state.engine import Engine
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter
from benchmarks import http_load
from benchmarks.commands import serve
from benchmarks.markdown import table
from deploy.broker.local import LocalBroker

# With impressions, eleven events concern one user's list. Without, every event needs a new list.
WORKLOADS = {
    "shop": ShopPlan(users=10_000, items=5000, likes=91_000),
    "likes": ShopPlan(users=100_000, items=20_000, likes=1_000_000, impressions=False),
}
LOGS = ["embedded", "kafka"]
EVENTS_A_SECOND = 2000
REQUESTS_A_SECOND = 1000
# Events leave in groups, each led by a probe: a new user's like, whose list is then awaited.
GROUP = 40
WARM_UP_SECONDS = 2
PATIENCE = 5
BULK_EVENTS, BULK_BODY = 200_000, 1000

Event = dict[str, str]


def build_state(plan: ShopPlan, folder: str) -> list[Event]:
    """Save a season's state, ending now. Returns the next season's first events, with no times."""
    shop = Shop(dataclasses.replace(plan, start=now() - round(plan.days * 86_400e6)))
    engine, saved = Engine(Settings()), SavedState(folder)
    writer = StateWriter(engine, saved)
    for batch in (shop.catalogue(), *shop.season()):
        engine.apply(batch)
    writer.save(saved)
    rows = pa.Table.from_batches(shop.season()).select(["user", "item", "kind"])[: 2 * BULK_EVENTS]
    return [{"type": Kind(row.pop("kind")).name.lower(), **row} for row in rows.to_pylist()]


def send_events(groups: list[list[Event]], port: int, kafka: str | None, start: float) -> None:
    """Over HTTP, or to Kafka at one event a record."""
    rate = EVENTS_A_SECOND / GROUP
    if kafka is None:
        requests = [http_load.post("/v1/events", json.dumps(group).encode()) for group in groups]
        sleep_until(start)
        http_load.send(port, requests, rate, connections=8, patience=60)
        return
    with closing(KafkaProducer(bootstrap_servers=kafka)) as producer:
        for number, group in enumerate(groups):
            sleep_until(start + number / rate)
            for event in group:
                producer.send("antrail.events", json.dumps(event).encode(), event["user"].encode())


def send_queries(users: list[str], port: int, start: float) -> list[float]:
    requests = [http_load.get(f"/v1/users/{user}/recommendations") for user in users]
    sleep_until(start)
    return http_load.send(port, requests, REQUESTS_A_SECOND, connections=64, patience=PATIENCE)


def watch_probes(log: Log, count: int, start: float) -> list[float]:
    """Seconds from when each probe was due to be sent until a reader had its list."""
    delays: dict[int, float] = {}
    deadline = start + count * GROUP / EVENTS_A_SECOND + PATIENCE
    with closing(log.reader(Topic.LISTS)) as reader:
        reader.seek(log.inspect(Topic.LISTS).ends)
        while len(delays) < count and time.time() < deadline:
            for records in reader.poll(0.1).values():
                keys = (record.key.partition(b"user:probe-")[2] for record in records)
                for probe in map(int, filter(None, keys)):
                    delays.setdefault(probe, time.time() - start - probe * GROUP / EVENTS_A_SECOND)
    return [delays.get(probe, math.inf) for probe in range(count)]


def steady_load(
    log: Log, port: int, kafka: str | None, events: list[Event], seconds: int
) -> tuple[list[float], list[float]]:
    """The delays of lists and of requests, in seconds."""
    seconds += WARM_UP_SECONDS
    groups = [
        [{"user": f"probe-{n // GROUP}", "item": events[n]["item"]}, *events[n + 1 : n + GROUP]]
        for n in range(0, seconds * EVENTS_A_SECOND, GROUP)
    ]
    # Users ask as often as they click, so most requests are for long histories.
    clickers = [event["user"] for event in events if event["type"] == "like"]
    users = random.Random(0).choices(clickers, k=seconds * REQUESTS_A_SECOND)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(sleep_until, [time.time() + 2] * 2))
        start = time.time() + 1
        sending = pool.submit(send_events, groups, port, kafka, start)
        querying = pool.submit(send_queries, users, port, start)
        delays = watch_probes(log, len(groups), start)
        sending.result()
        latencies = querying.result()
    warm_probes = WARM_UP_SECONDS * EVENTS_A_SECOND // GROUP
    return delays[warm_probes:], latencies[WARM_UP_SECONDS * REQUESTS_A_SECOND :]


def bulk_ingest(port: int, events: list[Event]) -> float:
    """Events acknowledged a second."""
    firsts = range(0, len(events), BULK_BODY)
    bodies = [json.dumps(events[first : first + BULK_BODY]).encode() for first in firsts]
    requests = [http_load.post("/v1/events", body) for body in bodies]
    return len(events) / max(http_load.send(port, requests, math.inf, connections=4, patience=60))


def sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.time()))


def measure(saved: str, on_kafka: bool, events: list[Event], seconds: int) -> list[str]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        state = shutil.copytree(saved, folder / "state")
        kafka = stack.enter_context(LocalBroker(folder)).address if on_kafka else None
        port = stack.enter_context(serve(state, *(["--kafka", kafka] if kafka else [])))
        log = stack.enter_context(open_log(state, kafka, Settings()))
        delays, latencies = steady_load(log, port, kafka, events, seconds)
        rate = bulk_ingest(port, events[-BULK_EVENTS:])
    return [times(delays, 1), times(latencies, 0.02), f"{rate:,.0f} ({rate / 50_000:.1f}×)"]


def times(seconds: list[float], target: float) -> str:
    median, p99 = np.quantile(seconds, [0.5, 0.99], method="higher")
    if math.isinf(p99):
        return f"over {PATIENCE} s: overloaded"
    return f"{median * 1000:,.1f} / {p99 * 1000:,.1f} ({target / p99:.2f}×)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, choices=range(1, 101), metavar="1-100")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=LOGS)
    arguments = parser.parse_args()
    rows = []
    for workload in arguments.workloads:
        with tempfile.TemporaryDirectory() as saved:
            events = build_state(WORKLOADS[workload], saved)
            for log in arguments.logs:
                figures = measure(saved, log == "kafka", events, arguments.seconds)
                rows.append([workload, log, *figures])
    print(f"At {EVENTS_A_SECOND:,} events and {REQUESTS_A_SECOND:,} requests a second.")
    print("Times are median / p99 in ms. In brackets: how many times better than the target.\n")
    targets = ["Like to list (1 s)", "Request (20 ms)", "Bulk ingest (50,000/s)"]
    print(table(["Workload", "Log", *targets], rows))


if __name__ == "__main__":
    main()
