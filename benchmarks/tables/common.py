"""What the tables share: running an evaluation, and spelling its figures."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from antrail.evaluation.experiment import Experiment
from antrail.evaluation.metrics import Estimate
from antrail.evaluation.plan import make_plan
from antrail.evaluation.results import Results
from antrail.settings import build_settings

# One log's cells, by the labels of their rows.
Column = dict[str, str]


def experiment(
    events: pa.Table, settings: Mapping[str, Any] | None = None, **options: Any
) -> Experiment:
    return Experiment(events, build_settings(settings or {}), make_plan(**options))


def evaluated(
    events: pa.Table, settings: Mapping[str, Any] | None = None, **options: Any
) -> Results:
    return experiment(events, settings, **options).results()


def hit_rates(results: Results) -> dict[str, Estimate]:
    return {f"`{row.model}`": row.hit_rate for row in results.lists}


def cells(rates: Mapping[str, Estimate]) -> Column:
    """Each figure with half its interval, and the highest in bold."""
    best = max(rate.value for rate in rates.values())
    return {
        label: (f"**{rate.value:.3f}**" if rate.value == best else f"{rate.value:.3f}")
        + f" ± {(rate.high - rate.low) / 2:.3f}"
        for label, rate in rates.items()
    }


def spelled(estimate: Estimate | None, form: str) -> str:
    return format(estimate.value, form) if estimate else "-"
