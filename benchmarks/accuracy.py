"""Makes the tables of docs/accuracy.md, or those that are named. --update writes them into it.

The peers take about 20 minutes of one core the first time, and are then cached under build/.
"""

import argparse
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import pyarrow as pa

from antrail.evaluation.experiment import Experiment, trials
from antrail.evaluation.log import Log
from antrail.evaluation.metrics import Estimate
from antrail.evaluation.plan import make_plan
from antrail.evaluation.results import Results
from antrail.evaluation.studies import P_VALUES
from antrail.settings import build_settings
from benchmarks import logs, markdown
from benchmarks.exposure import exposure_table
from benchmarks.peers.lists import Tuned, tuned_peers
from benchmarks.peers.ratings import PREDICTORS, peer_rmse
from benchmarks.thin_evidence import thin_evidence_table

PAGE = Path(__file__).parents[1] / "docs" / "accuracy.md"
HALF_LIVES = [1, 3, 6, 24, 72, 168, 720, 8760]
SPLIT_SEEDS = (0, 1, 2)
BEST_TRENDING = "`trending`, best half-life"

Column = dict[str, str]


def next_table() -> str:
    return _by_log(logs.TIMESTAMPED, _next_column)


def ratios_table() -> str:
    return _by_log(logs.TIMESTAMPED, _ratios_column)


def peers_table() -> str:
    return _by_log(logs.TIMESTAMPED, lambda name: {one.peer: _spelled(one) for one in _peers(name)})


def raw_table() -> str:
    return _by_log(
        logs.TIMESTAMPED, lambda name: _cells(_hit_rates(_run(logs.with_catalogue(name))))
    )


def steam_table() -> str:
    results = _run(logs.first_likes("steam"), protocol="kfold", sweep=("lcf.p", P_VALUES))
    rates = [f"{row.hit_rate.value:.4f}" for row in results.lists if row.settings]
    return markdown.table(["p", *map(str, P_VALUES)], [["HR@10", *rates]])


def holdout_table() -> str:
    return _by_log((*logs.TIMESTAMPED, "steam"), _holdout_column)


def ratings_table() -> str:
    return _by_log(logs.RATED, _ratings_column)


TABLES = {
    "next": next_table,
    "ratios": ratios_table,
    "peers": peers_table,
    "thin": thin_evidence_table,
    "raw": raw_table,
    "steam": steam_table,
    "holdout": holdout_table,
    "ratings": ratings_table,
    "exposure": exposure_table,
}


def _run(events: pa.Table, settings: Mapping[str, Any] | None = None, **options: Any) -> Results:
    return Experiment(events, build_settings(settings or {}), make_plan(**options)).results()


def _hit_rates(results: Results) -> dict[str, Estimate]:
    return {f"`{row.model}`": row.hit_rate for row in results.lists}


@cache
def _ours(name: str) -> dict[str, Estimate]:
    likes = logs.first_likes(name)
    swept = _run(likes, sweep=("trending.half_life_hours", HALF_LIVES)).lists
    best = max((row.hit_rate for row in swept if row.settings), key=lambda rate: rate.value)
    return _hit_rates(_run(likes)) | {BEST_TRENDING: best}


@cache
def _peers(name: str) -> list[Tuned]:
    return list(tuned_peers(logs.first_likes(name)))


def _next_column(name: str) -> Column:
    return _cells(_ours(name) | {one.peer: one.hit_rate for one in _peers(name)})


def _ratios_column(name: str) -> Column:
    rates = {label: rate.value for label, rate in _ours(name).items()}
    blend = rates.pop("`blend`")
    ratios = {
        "`blend` ÷ best peer (target 1.3, goal 2)": blend
        / max(one.hit_rate.value for one in _peers(name)),
        "`blend` ÷ our best other model (target 1)": blend / max(rates.values()),
        "`acf` ÷ `popular` (target over 1 on three logs)": rates["`acf`"] / rates["`popular`"],
    }
    return {label: f"{ratio:.2f}" for label, ratio in ratios.items()}


def _holdout_column(name: str) -> Column:
    likes, options = logs.first_likes(name), {"protocol": "holdout", "n": 20}
    rows = {f"`{row.model}`": row for row in _run(likes, **options).lists}
    as_printed = _run(likes, {"acf.rule": "paper", "acf.support": 0}, models="acf", **options)
    rows["`acf` as printed"] = as_printed.lists[0]
    return {
        label: f"{row.precision.value:.4f} / {row.ranking_accumulation.value:.2f}"
        for label, row in rows.items()
    }


def _ratings_column(name: str) -> Column:
    labels = {"default": "Default", "acf": "`acf` (Algorithm 2)", "mean": "The mean rating"}
    events, splits = logs.load(name), []
    for seed in SPLIT_SEEDS:
        results = _run(events, protocol="holdout", seed=seed, models=["blend", "acf"])
        [[split]] = trials(Log(events), results.plan)
        ours = {labels[row.model]: row.rmse for row in results.ratings}
        splits.append(ours | {peer: peer_rmse(peer, split) for peer in PREDICTORS})
    return {label: f"{fmean(one[label].value for one in splits):.4f}" for label in splits[0]}


def _cells(rates: Mapping[str, Estimate]) -> Column:
    best = max(rate.value for rate in rates.values())
    return {
        label: (f"**{rate.value:.3f}**" if rate.value == best else f"{rate.value:.3f}")
        + f" ± {(rate.high - rate.low) / 2:.3f}"
        for label, rate in rates.items()
    }


def _spelled(tuned: Tuned) -> str:
    return ", ".join(f"{name} {value}" for name, value in tuned.parameters.items())


def _by_log(names: tuple[str, ...], column: Callable[[str], Column]) -> str:
    columns = {name: column(name) for name in names}
    return markdown.by_columns("", list(columns[names[0]]), columns)


def _update(name: str, table: str) -> None:
    marker = f"<!-- {name} -->\n\n"
    page, found = re.subn(rf"{marker}(\|.*\n)*", f"{marker}{table}\n", PAGE.read_text("utf-8"))
    if not found:
        raise SystemExit(f"{PAGE} has no line {marker.strip()}")
    PAGE.write_text(page, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="|".join(TABLES))
    parser.add_argument("--update", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()}")
    for name in arguments.tables or TABLES:
        table = TABLES[name]()
        print(f"<!-- {name} -->\n\n{table}\n", flush=True)
        if arguments.update:
            _update(name, table)


if __name__ == "__main__":
    main()
