"""The experiments of the LCF and ACF papers, which split a log at random."""

from statistics import fmean

from antrail.evaluation.experiment import trials
from antrail.evaluation.log import Log
from antrail.evaluation.studies import P_VALUES
from benchmarks import logs, markdown
from benchmarks.peers.ratings import PREDICTORS, peer_rmse
from benchmarks.tables.common import Column, evaluated

SPLIT_SEEDS = (0, 1, 2)
AS_PRINTED = {"acf.rule": "paper", "acf.support": 0}


def steam_table() -> str:
    results = evaluated(logs.first_likes("steam"), protocol="kfold", sweep=("lcf.p", P_VALUES))
    rates = [f"{row.hit_rate.value:.4f}" for row in results.lists if row.settings]
    return markdown.table(["p", *map(str, P_VALUES)], [["HR@10", *rates]])


def holdout_column(name: str) -> Column:
    likes, options = logs.first_likes(name), {"protocol": "holdout", "n": 20}
    rows = {f"`{row.model}`": row for row in evaluated(likes, **options).lists}
    rows["`acf` as printed"] = evaluated(likes, AS_PRINTED, models="acf", **options).lists[0]
    return {
        label: f"{row.precision.value:.4f} / {row.ranking_accumulation.value:.2f}"
        for label, row in rows.items()
    }


def ratings_column(name: str) -> Column:
    labels = {"default": "Default", "acf": "`acf` (Algorithm 2)", "mean": "The mean rating"}
    events, splits = logs.load(name), []
    for seed in SPLIT_SEEDS:
        results = evaluated(events, protocol="holdout", seed=seed, models=["blend", "acf"])
        [[split]] = trials(Log(events), results.plan)
        ours = {labels[row.model]: row.rmse for row in results.ratings}
        splits.append(ours | {peer: peer_rmse(peer, split) for peer in PREDICTORS})
    return {label: f"{fmean(one[label].value for one in splits):.4f}" for label in splits[0]}
