"""What a worker and its topics take for a simulated shop, for the operations page."""

import argparse
import tempfile
import time
from pathlib import Path

import psutil

from antrail.cli.serve import running_service
from antrail.eventlog.logs.protocol import Topic
from antrail.eventlog.logs.replay_client import Feed
from antrail.producers.shop import Shop, ShopPlan
from benchmarks.markdown import table
from deploy.broker.local import LocalBroker


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--likes", type=int, default=1_000_000)
    likes = parser.parse_args().likes
    plan = ShopPlan(users=likes // 10, items=likes // 100, likes=likes, impressions=False)
    with tempfile.TemporaryDirectory() as name, LocalBroker(Path(name) / "broker") as broker:
        root = Path(name)
        with running_service(root / "state", {}, broker.address) as service:
            feed, engine = Feed(service.log), service.engine
            for batch in Shop(plan).season():
                feed.send(batch)
            feed.wait_until_current()
            resident = psutil.Process().memory_info().rss
            published = sum(service.log.inspect(Topic.LISTS).ends.values())
            started = time.process_time()
            engine.recommend_many(engine.users()[:: likes // 50_000])
            ranking = (time.process_time() - started) / 5000

        def stored(topic: Topic) -> int:
            return sum(log.stat().st_size for log in root.glob(f"broker/data/*.{topic}-*/*.log"))

        rows = [
            ["State", megabytes(engine.nbytes)],
            ["Process", megabytes(resident)],
            ["Checkpoint", megabytes(max(root.glob("state/checkpoint-*")).stat().st_size)],
            ["Events topic, packed", f"{stored(Topic.EVENTS) / likes:.0f} bytes an event"],
            ["Journal", f"{stored(Topic.JOURNAL) / likes:.0f} bytes an event"],
            ["Lists topic", f"{stored(Topic.LISTS) / published:.0f} bytes a list"],
            ["Ranking a user's list", f"{ranking * 1e6:.0f} µs"],
        ]
    print(table([f"{likes:,} likes, {plan.users:,} users, {plan.items:,} items", ""], rows))


if __name__ == "__main__":
    main()
