"""The simulated news site, with and without exploration."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import sem, t

from benchmarks import markdown
from benchmarks.news_site import STALE_DAYS, Outcome, simulate
from benchmarks.tables.common import Column

SEEDS = range(10)


def news_table() -> str:
    exploring = [simulate(seed=seed) for seed in SEEDS]
    plain = [simulate({"lists.exploration": 0}, seed=seed) for seed in SEEDS]
    columns = {"Default": _column(exploring, plain), "Without exploration": _column(plain, plain)}
    return markdown.by_columns("", list(columns["Default"]), columns)


def _column(outcomes: list[Outcome], plain: list[Outcome]) -> Column:
    # One seed gives both sites the same articles and visits, so their runs are compared in pairs.
    gains = [one.clicks / other.clicks - 1 for one, other in zip(outcomes, plain, strict=True)]
    rates = [100 * one.clicks / one.lists for one in outcomes]
    return {
        "Clicks on 100 lists": f"{np.mean(rates):.1f} ± {_margin(rates):.1f}",
        "Gain in clicks": ""
        if outcomes is plain
        else f"{np.mean(gains):+.1%} ± {_margin(gains):.1%}",
        "New articles that were ever shown": f"{np.mean([one.shown for one in outcomes]):.1%}",
        "The most of an hour's lists that held one article before its first like": (
            f"{max(one.widest_trial for one in outcomes):.0%}"
        ),
        f"Listed articles that were over {STALE_DAYS} days old": (
            f"{np.mean([one.stale for one in outcomes]):.1%}"
        ),
    }


def _margin(values: Sequence[float]) -> float:
    """Half the 95% interval of their mean."""
    return float(t.ppf(0.975, len(values) - 1) * sem(values))
