"""Watches the service: gauges for Prometheus, and the last minutes for the dashboard's charts."""

import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from prometheus_client import Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from antrail.serving.backend.pipeline import Pipeline
from antrail.state.arrays.jit import Array

_SAMPLES_KEPT = 300
_SAMPLES_SMOOTHED = 5
_LATENCY_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)


class Sample(msgspec.Struct):
    """One point of the charts. Rates and freshness, in seconds, are over the last few samples."""

    time: float
    events_per_second: float
    lists_per_second: float
    lag_records: int
    waiting_lists: int
    freshness_p50: float | None
    freshness_p99: float | None
    hit_rates: dict[str, float]


class _Totals(NamedTuple):
    moment: float
    events: int
    lists: int
    freshness: Array


class Monitor(Collector):
    """Collects without waiting for the engine, so that a stuck service can still be scraped."""

    def __init__(self, service: Pipeline) -> None:
        self._service = service
        self._totals = deque([self._read_totals()], _SAMPLES_SMOOTHED)
        self.samples: deque[Sample] = deque(maxlen=_SAMPLES_KEPT)
        self.state_bytes = service.engine.nbytes
        registry = service.metrics.registry
        self.latency = Histogram(
            "antrail_http_request_duration_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            buckets=_LATENCY_BOUNDS,
            registry=registry,
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def run(self) -> None:
        """Take a sample each second until the service stops."""
        while not self._service.stopping.wait(1):
            self._take_sample()
            self.state_bytes = self._service.engine.nbytes

    def _take_sample(self) -> None:
        metrics, status = self._service.metrics, self._service.status()
        before, totals = self._totals[0], self._read_totals()
        self._totals.append(totals)
        seconds, refreshes = totals.moment - before.moment, totals.freshness - before.freshness
        sample = Sample(
            time=time.time(),
            events_per_second=(totals.events - before.events) / seconds,
            lists_per_second=(totals.lists - before.lists) / seconds,
            lag_records=status.events_lag,
            waiting_lists=status.waiting_lists,
            freshness_p50=metrics.freshness.quantile(0.5, refreshes),
            freshness_p99=metrics.freshness.quantile(0.99, refreshes),
            hit_rates=metrics.hit_rates.latest,
        )
        self.samples.append(sample)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        engine, status = self._service.engine, self._service.status()
        gauges = [
            ("ready", status.ready, "1 while the state is up to date with a reachable log."),
            ("leading", status.leading, "1 on the worker that runs the sequencer."),
            ("lag_records", status.events_lag, "Records of the events topic not yet applied."),
            ("journal_lag_records", status.journal_lag, "Journal records not yet applied."),
            ("lag_seconds", status.lag_seconds, "How long the oldest unapplied event has waited."),
            ("reorder_buffer_events", status.buffered_events, "Events held back for ordering."),
            ("waiting_lists", status.waiting_lists, "Lists that had events and await ranking."),
            ("stalest_list_age_seconds", status.stalest_list_seconds, "Age of the stalest list."),
            ("checkpoint_age_seconds", status.checkpoint_age_seconds, "Since the last checkpoint."),
            ("state_bytes", self.state_bytes, "Memory that the state takes."),
            ("users", engine.user_count, "Users in the state."),
            ("items", engine.item_count, "Items in the state."),
        ]
        for name, value, documentation in gauges:
            yield GaugeMetricFamily(f"antrail_{name}", documentation, float(value))

    def _read_totals(self) -> _Totals:
        metrics = self._service.metrics
        return _Totals(
            time.monotonic(),
            self._service.engine.events,
            metrics.lists_published,
            metrics.freshness.cumulative_counts(),
        )
