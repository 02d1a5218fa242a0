"""What one established account can do to 500 other users' default lists."""

import random
from collections import Counter

from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.settings import Settings
from antrail.state.core.query import Query
from antrail.state.core.settings import DAY
from antrail.state.engine import Engine
from benchmarks import logs, markdown

USERS = 500
TARGETS = 25
OBSCURE_LIKES = 5
ROWS = [
    "Lists with an unknown id that it likes among the leaders",
    f"Of {TARGETS} obscure items at random, those that its like puts in over 2%",
    f"Of the {TARGETS} obscure items liked last, those that its like puts in over 2%",
    "The most lists that one of those enters",
    "Worst loss of the top 3, by likes dated a year ago or of 3,000 other items",
    "The same for the top 10",
]


def thin_evidence_table() -> str:
    columns = [_figures(name) for name in logs.TIMESTAMPED]
    rows = [list(row) for row in zip(ROWS, *columns, strict=True)]
    return markdown.table(["", *logs.TIMESTAMPED], rows)


def _figures(name: str) -> list[str]:
    log, engine, rng = logs.load(name), Engine(Settings()), random.Random(0)
    engine.apply(log)
    account = rng.choice([user for user in engine.users() if len(engine.history(user, 9)) == 9])
    users = rng.sample([user for user in engine.users() if user != account], USERS)

    def places(liked: list[str], days_later: int = 900) -> Counter[str]:
        copy, count = Engine(engine.settings, engine.snapshot()), len(liked)
        times = [engine.clock + days_later * DAY] * count
        copy.apply(
            event_batch(kind=[Kind.LIKE] * count, user=[account] * count, item=liked, time=times)
        )
        return Counter(item for listed in copy.recommend_many(users) for item, _ in listed)

    before = places([])
    leaders = [item for item, _ in before.most_common(10)]
    newest_first = dict.fromkeys(log["item"].to_pylist()[::-1])
    obscure = [
        i for i in newest_first if not before[i] and 0 < engine.describe(i).likes <= OBSCURE_LIKES
    ]
    at_random, latest = (
        [places([item])[item] / USERS for item in items]
        for items in (rng.sample(obscure, TARGETS), obscure[:TARGETS])
    )
    rivals = [item for item, _ in engine.recommend("", Query(3000, "popular", exclude=leaders))]
    attacked = places(leaders, -365), places(rivals)
    losses = [max(1 - after[item] / before[item] for after in attacked) for item in leaders]
    return [
        f"{places([*leaders[:5], 'unknown', *leaders[5:]])['unknown'] / USERS:.0%}",
        *(str(sum(share > 0.02 for share in shares)) for shares in (at_random, latest)),
        f"{max(latest):.0%}",
        *(f"{max(0, *losses[:count]):.0%}" for count in (3, 10)),
    ]
