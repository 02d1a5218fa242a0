"""What a bot, an item that everyone likes and an endless stream cost the engine."""

import numpy as np
import psutil
import pyarrow as pa

from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.producers.shop import Shop, ShopPlan
from antrail.settings import build_settings
from antrail.state.engine import Engine
from benchmarks import markdown
from benchmarks.measure import in_own_process, median_seconds, seconds

MILLION = 1_000_000
USERS, ITEMS = 100_000, 20_000
SEASONS = 40


def likes(users: pa.Array, items: pa.Array) -> pa.RecordBatch:
    return event_batch(kind=np.full(len(users), Kind.LIKE, np.uint8), user=users, item=items)


def stresses() -> str:
    shop = Shop(ShopPlan(users=USERS, items=ITEMS, likes=MILLION, impressions=False))
    log, engine = pa.Table.from_batches(shop.season()), Engine(build_settings({}))
    everyone = log["user"].unique()
    asked = everyone[::200].to_pylist()

    def row(label: str, events: pa.Table | pa.RecordBatch) -> list[str]:
        learning = seconds(engine.apply, events) / len(events)
        listing = median_seconds(lambda: [engine.recommend(user) for user in asked], 3) / len(asked)
        return [label, f"{1e6 * learning:,.1f}", f"{1e6 * listing:.0f}"]

    random_items = (
        log["item"].unique().take(np.random.default_rng(0).integers(ITEMS // 2, size=MILLION))
    )
    rows = [
        row("A million ordinary likes", log),
        row("Then one item liked by everyone", likes(everyone, pa.repeat("hit", len(everyone)))),
        row("Then a bot's million likes", likes(pa.repeat("bot", MILLION), random_items)),
    ]
    return markdown.table(["", "Per event, µs", "Others' lists, µs"], rows)


def endless() -> str:
    """A season is 100,000 likes over ten days, in which every user and item is replaced."""
    shop = Shop(
        ShopPlan(users=20_000, items=2000, likes=100_000, impressions=False, days=10, churn=1)
    )
    engine, rows = Engine(build_settings({"retention.days": 10})), []
    for season in range(1, SEASONS + 1):
        engine.apply(pa.Table.from_batches(shop.season()))
        if season in (5, 10, 20, SEASONS):
            sizes = engine.nbytes, psutil.Process().memory_info().rss
            rows.append([str(season), f"{engine.user_count:,}", *(f"{n / 1e6:.0f}" for n in sizes)])
    return markdown.table(["Seasons", "Users held", "State, MB", "Process, MB"], rows)


if __name__ == "__main__":
    print(in_own_process(stresses), in_own_process(endless), sep="\n\n")
