"""Events through a real broker until they are applied and checkpointed, with default settings.

Single JSON records wait in eight partitions, and each consumer reads the same topic. A replay is
timed as a whole command, and through Kafka until the running service has written its checkpoint.
Lists are being published all the while.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
from confluent_kafka import Producer
from kafka import KafkaAdminClient

from antrail.cli.serve import open_log, running_service, tune_interpreter
from antrail.consumers.service import Service
from antrail.settings import build_settings
from benchmarks.commands import command_seconds
from benchmarks.logs import simulated_likes
from benchmarks.markdown import table
from benchmarks.measure import in_own_process
from benchmarks.peers.quix_counter import count_events
from deploy.broker.local import LocalBroker


def produce_json(address: str, folder: Path, prefix: str, likes: pa.Table) -> None:
    with open_log(folder, address, build_settings({"kafka.prefix": prefix})):
        producer = Producer({"bootstrap.servers": address, "queue.buffering.max.messages": 0})
        for like in likes.to_pylist():
            producer.produce(f"{prefix}.events", json.dumps(like | {"type": "click"}), like["user"])
        assert producer.flush(120) == 0


def await_start(service: Service) -> float:
    """Joining the group is left out, as it is for the peer."""
    while not service.status().leading and not service.stopping.wait(0.005):
        pass
    return time.perf_counter()


def await_events(service: Service, count: int) -> None:
    while service.engine.events < count and not service.stopping.wait(0.02):
        pass


def serve_json(address: str, folder: Path, prefix: str, count: int) -> float:
    with running_service(folder, {"kafka.prefix": prefix}, address) as service:
        started = await_start(service)
        await_events(service, count)
    seconds = time.perf_counter() - started
    with KafkaAdminClient(bootstrap_servers=address) as admin:
        admin.delete_topics([f"{prefix}.journal", f"{prefix}.lists"])
    return seconds


def replay_through_kafka(address: str, folder: Path, file: Path, count: int) -> float:
    with running_service(folder, {"kafka.prefix": folder.name}, address) as service:
        started = await_start(service)
        command_seconds(
            1, "replay", file, "--kafka", address, "--set", f"kafka.prefix={folder.name}"
        )
        await_events(service, count)
    return time.perf_counter() - started


def compare(count: int, runs: list[tuple[float, float]], peer: str, target: float) -> list[str]:
    ours, theirs = (count / statistics.median(seconds) for seconds in zip(*runs, strict=True))
    return [f"{ours:,.0f}", peer, f"{theirs:,.0f}", f"{ours / theirs:.2f}×", f"{target}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=1)
    options = parser.parse_args()
    count, runs = options.events, range(options.runs)
    likes = simulated_likes(count)
    tune_interpreter()
    with tempfile.TemporaryDirectory() as name, LocalBroker(Path(name) / "broker") as broker:
        root, address = Path(name), broker.address
        produce_json(address, root, "warm-up", likes[:5000])
        serve_json(address, root / "warm-up", "warm-up", 5000)

        produce_json(address, root, "json", likes)
        pairs = [
            (
                serve_json(address, root / f"json-{run}", "json", count),
                in_own_process(count_events, address, "json.events", count, root / f"quix-{run}"),
            )
            for run in runs
        ]
        rows = [["One JSON event a record", *compare(count, pairs, "Quix Streams", 2)]]

        file = root / "likes.parquet"
        pyarrow.parquet.write_table(likes, file)
        pairs = [
            (
                replay_through_kafka(address, root / f"packed-{run}", file, count),
                command_seconds(1, "replay", file, "--state", root / f"direct-{run}"),
            )
            for run in runs
        ]
        rows.append(["Packed records", *compare(count, pairs, "Embedded replay", 0.7)])
    print(table([f"{count:,} events", "Events/s", "Peer", "Events/s", "Ratio", "Target"], rows))


if __name__ == "__main__":
    main()
