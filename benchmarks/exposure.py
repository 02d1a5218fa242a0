"""How close lists come to the simulated shop's true preferences, with and without exposure."""

import numpy as np
import pyarrow as pa
from scipy.stats import spearmanr

from antrail.evaluation.metrics import Z
from antrail.producers.shop import Shop, ShopPlan
from antrail.settings import Settings
from antrail.state.core.query import Query
from antrail.state.engine import Engine
from benchmarks import markdown

PLAN = ShopPlan(users=5000, likes=75_000, drift=0)
ASKED = np.arange(0, PLAN.users, 5)
CASES = {
    "`lcf`, exposure ignored": ("lcf", "everyone"),
    "`lcf`, exposure logged": ("lcf", "logged"),
    "Default list": (None, "auto"),
}


def exposure_table() -> str:
    shop = Shop(PLAN)
    engine = Engine(Settings())
    engine.apply(pa.Table.from_batches(shop.season()))
    slots = {
        item: slot for slot, item in enumerate(shop.item_ids(np.arange(PLAN.items)).to_pylist())
    }
    truths = shop.preferences(ASKED)
    rows = []
    for label, (model, exposure) in CASES.items():
        engine.retune({"lcf.exposure": exposure})
        rankings = engine.recommend_many(shop.user_ids(ASKED).to_pylist(), Query(PLAN.items, model))
        ranked_odds = [
            truth[[slots[item] for item, _ in ranking]]
            for truth, ranking in zip(truths, rankings, strict=True)
            if len(ranking) > 10
        ]
        agreements = [spearmanr(-np.arange(len(odds)), odds).statistic for odds in ranked_odds]
        shares = [odds[:10].sum() / np.sort(odds)[-10:].sum() for odds in ranked_odds]
        rows.append([label, _mean(agreements), _mean(shares)])
    return markdown.table(["", "Rank correlation", "Top 10, share of the ideal"], rows)


def _mean(values: list[float]) -> str:
    return f"{np.mean(values):.3f} ± {Z * np.std(values) / np.sqrt(len(values)):.3f}"
