"""What the pipeline counts as it works. No label holds a user or an item."""

import numpy as np
import pyarrow as pa
from prometheus_client import CollectorRegistry, Counter

from antrail.consumers.monitoring.histogram import BulkHistogram
from antrail.consumers.monitoring.hit_rates import HitRates
from antrail.eventlog.formats.batch import Kind, filled, is_interaction
from antrail.state.arrays.jit import Array
from antrail.state.engine import Engine, Outcome

_LATENESS_BOUNDS = (0.1, 0.5, 1, 5, 15, 60, 300, 3600, 86_400, 604_800)
_FRESHNESS_BOUNDS = (0.025, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1, 2, 5, 15, 60, 300)


class Metrics:
    """One for each service. It observes the worker, and any thread may count with it."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.hit_rates = HitRates(self.registry)
        self.freshness = BulkHistogram(
            "antrail_event_to_list_seconds",
            "From an event's arrival in the log until its list was published or found unchanged.",
            _FRESHNESS_BOUNDS,
            self.registry,
        )
        self._lateness = BulkHistogram(
            "antrail_event_lateness_seconds",
            "How far each late event was behind the newest one.",
            _LATENESS_BOUNDS,
            self.registry,
        )
        self._lists = Counter(
            "antrail_lists_published", "Changed lists published.", registry=self.registry
        )
        events = Counter(
            "antrail_events",
            "Events, by type and by what became of them.",
            ["type", "outcome"],
            registry=self.registry,
        )
        # Every series starts at zero, or Prometheus would miss its first increase.
        self._events = [
            events.labels(kind.name.lower(), outcome.name.lower())
            for kind in Kind
            for outcome in Outcome
        ]
        self._rejected = events.labels("unknown", "rejected")
        self.lists_published = self._clock_before = 0

    def before_batch(self, engine: Engine, batch: pa.RecordBatch) -> None:
        self._clock_before = engine.clock
        self.hit_rates.before_batch(engine, batch)

    def after_batch(self, engine: Engine, batch: pa.RecordBatch, outcomes: Array) -> None:
        self.hit_rates.after_batch(engine)
        clock = self._clock_before
        kinds = batch["kind"].to_numpy()
        counts = np.bincount(kinds * len(Outcome) + outcomes)
        for series in np.flatnonzero(counts):
            self._events[series].inc(int(counts[series]))
        late = outcomes == Outcome.LATE
        if late.any():
            times = filled(batch["time"], clock)
            moves_clock = (outcomes == Outcome.APPLIED) & is_interaction(kinds)
            clocks = np.maximum.accumulate(np.where(moves_clock, times, clock).clip(min=clock))
            self._lateness.observe((clocks - times)[late] / 1e6)

    def count_rejected(self, count: int) -> None:
        """Count events that were refused before they reached the engine."""
        self._rejected.inc(count)

    def count_published(self, count: int) -> None:
        self._lists.inc(count)
        self.lists_published += count
