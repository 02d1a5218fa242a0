"""A Quix Streams application that only counts events per user, exactly once."""

import time
from pathlib import Path

from quixstreams import Application, State


def count_events(address: str, topic: str, events: int, folder: Path) -> float:
    """Seconds from the first event to the last commit, which leaves out its start-up."""
    app = Application(
        address,
        consumer_group=folder.name,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        state_dir=folder,
        loglevel="ERROR",
    )
    started, seen = 0.0, 0

    def count(event: dict[str, str], state: State) -> None:
        nonlocal started, seen
        started = started or time.perf_counter()
        state.set("events", state.get("events", 0) + 1)
        seen += 1
        if seen == events:
            app.stop()

    app.dataframe(app.topic(topic)).update(count, stateful=True)
    app.run()
    return time.perf_counter() - started
