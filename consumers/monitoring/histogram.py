"""A Prometheus histogram that takes a whole array of observations at once."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector, CollectorRegistry
from prometheus_client.utils import floatToGoString


class BulkHistogram(Collector):
    def __init__(
        self, name: str, documentation: str, bounds: Sequence[float], registry: CollectorRegistry
    ) -> None:
        self._name = name
        self._documentation = documentation
        self._bounds = np.array([*bounds, np.inf])
        self._counts = np.zeros(len(self._bounds), np.int64)
        self._sum = 0.0
        self._lock = threading.Lock()
        registry.register(self)

    def observe(self, values: ArrayLike) -> None:
        values = np.atleast_1d(np.asarray(values, np.float64)).clip(min=0)
        counts = np.bincount(self._bounds.searchsorted(values), minlength=len(self._bounds))
        with self._lock:
            self._counts += counts
            self._sum += float(values.sum())

    def cumulative_counts(self) -> NDArray[np.int64]:
        return self._counts.cumsum()

    def quantile(self, share: float, cumulative_counts: NDArray[np.int64]) -> float | None:
        """Interpolate as Prometheus does. The counts may be a difference between two readings."""
        if not cumulative_counts[-1]:
            return None
        rank = share * cumulative_counts[-1]
        bucket = int(cumulative_counts.searchsorted(rank))
        counts, bounds = np.r_[0, cumulative_counts], np.r_[0, self._bounds[:-1], self._bounds[-2]]
        return float(np.interp(rank, counts[bucket : bucket + 2], bounds[bucket : bucket + 2]))

    def collect(self) -> Iterator[HistogramMetricFamily]:
        with self._lock:
            buckets = zip(self._bounds.tolist(), self.cumulative_counts().tolist(), strict=True)
            total = self._sum
        labelled = [(floatToGoString(bound), count) for bound, count in buckets]  # type: ignore[no-untyped-call]
        yield HistogramMetricFamily(self._name, self._documentation, labelled, total)
