"""What the pipeline counts as it works. No label holds a user or an item."""

from collections import Counter as Tally
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from prometheus_client import CollectorRegistry, Counter

from antrail.consumers.histogram import BulkHistogram
from antrail.eventlog.batch import Kind

_LATENESS_BOUNDS = (0.1, 0.5, 1, 5, 15, 60, 300, 3600, 86_400, 604_800)
_FRESHNESS_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 2, 5, 15, 60, 300)
_OUTCOMES = ("applied", "late", "duplicate", "before_forget", "out_of_scale")


class Metrics:
    """One for each service. Any thread may call it."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.events = Counter(
            "antrail_events",
            "Events, by type and by what became of them.",
            ["type", "outcome"],
            registry=self.registry,
        )
        self.lists = Counter(
            "antrail_lists_published", "Changed lists published.", registry=self.registry
        )
        self.lateness = BulkHistogram(
            "antrail_event_lateness_seconds",
            "How far each late event was behind the newest one.",
            _LATENESS_BOUNDS,
        )
        self.freshness = BulkHistogram(
            "antrail_event_to_list_seconds",
            "From an event's arrival in the log until its list was published or found unchanged.",
            _FRESHNESS_BOUNDS,
        )
        self.registry.register(self.lateness)
        self.registry.register(self.freshness)

    def apply(self, engine: Any, batch: pa.RecordBatch) -> NDArray[np.uint8]:
        """Do `engine.apply(batch)`, and measure it."""
        outcomes: NDArray[np.uint8] = engine.apply(batch)
        pairs = Tally(zip(batch["kind"].to_pylist(), outcomes.tolist(), strict=True))
        for (kind, outcome), count in pairs.items():
            self.events.labels(Kind(kind).name.lower(), _OUTCOMES[outcome]).inc(count)
        return outcomes

    def count_rejected(self, count: int = 1) -> None:
        """Count events that were refused before they reached the engine."""
        self.events.labels("unknown", "rejected").inc(count)

    def count_published(self, count: int) -> None:
        self.lists.inc(count)

    def observe_freshness(self, seconds: ArrayLike) -> None:
        """Take, for each list refreshed because of an event, the time since that event arrived."""
        self.freshness.observe(seconds)
