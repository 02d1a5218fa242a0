"""How well RankLens' shown pages are put in order."""

from benchmarks import logs, markdown
from benchmarks.peers.formulas import click_rate_orders
from benchmarks.tables.common import cells, experiment

MODELS = ("blend", "lcf", "popular")


def pages_table() -> str:
    ours = experiment(logs.ranklens(), protocol="pages", models=MODELS)
    found = {row.model: row for row in ours.results().pages}
    peer = click_rate_orders(ours.log, ours.answers.questions)
    rows = {f"`{model}`": found[model] for model in MODELS} | {
        "Smoothed click rate": ours.page_result("click rate", peer, {}),
        "As shown": found["as shown"],
        "Random": found["random"],
    }
    figures = cells({label: row.ndcg for label, row in rows.items()})
    return markdown.table(["", "NDCG@10"], list(figures.items()))
