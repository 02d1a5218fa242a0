"""Item lists: the hit rate, and the share of bestsellers among the neighbours of niche items."""

from antrail.evaluation.plan import DEFAULT
from benchmarks import logs
from benchmarks.peers.formulas import window_lists
from benchmarks.tables.common import Column, cells, experiment, spelled

LABELS = {DEFAULT: "Default", "lcf": "`lcf`", "acf": "`acf`"}


def item_lists_column(name: str) -> Column:
    ours = experiment(logs.first_likes(name), protocol="items", models=list(LABELS))
    rows = {LABELS[row.model]: row for row in ours.results().item_lists if row.model in LABELS}
    peer = window_lists(ours.log, ours.answers.questions, ours.plan.n)
    rows["Window"] = ours.item_list_result("Window", peer, {})
    rates = cells({label: row.hit_rate for label, row in rows.items()})
    return {
        label: f"{rates[label]} ({spelled(row.niche_bestsellers, '.0%')})"
        for label, row in rows.items()
    }
