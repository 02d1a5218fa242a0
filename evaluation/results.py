"""What an evaluation found. `antrail evaluate --json` prints these structs."""

from typing import Any

import msgspec

from antrail.evaluation.metrics import Estimate
from antrail.evaluation.plan import Plan
from antrail.evaluation.tables import Table, aligned

_HEADINGS = {
    "hit_rate": "Hit rate",
    "precision": "Precision",
    "ranking_accumulation": "RA",
    "ndcg": "NDCG",
    "mrr": "MRR",
    "coverage": "Coverage",
}
_HINDSIGHT = (
    "Lists made at the log's end are tested on older likes, which hurts blend and trending."
)


class Row(msgspec.Struct, kw_only=True):
    """`settings` holds the swept setting's value, and is empty without a sweep."""

    model: str
    settings: dict[str, Any]

    @property
    def label(self) -> str:
        return " ".join([self.model, *(f"{name}={value}" for name, value in self.settings.items())])


class ListResult(Row, kw_only=True):
    hit_rate: Estimate
    precision: Estimate
    ranking_accumulation: Estimate
    ndcg: Estimate
    mrr: Estimate
    coverage: Estimate


class RatingResult(Row, kw_only=True):
    rmse: Estimate


class Counts(msgspec.Struct):
    """The size of the log, and of the test: `lists` were asked for, to find `likes` in."""

    events: int
    users: int
    items: int
    lists: int
    likes: int
    ratings: int


class Results(msgspec.Struct):
    plan: Plan
    timed: bool
    counts: Counts
    lists: list[ListResult]
    ratings: list[RatingResult]

    def tables(self) -> list[Table]:
        lists = [(row.label, [getattr(row, name) for name in _HEADINGS]) for row in self.lists]
        ratings = [(row.label, [row.rmse]) for row in self.ratings]
        both = Table(["Model", *_HEADINGS.values()], lists), Table(["Ratings", "RMSE"], ratings)
        return [table for table in both if table.rows]

    def method(self) -> list[str]:
        """Sentences that say what was measured."""
        plan, counts = self.plan, self.counts
        order = "time order" if self.timed else "file order"
        share = f"{100 * plan.test_share:.3g}%"
        tested = {
            ("next", "time"): f"events of the last {share} in {order}, each before it is learned",
            ("holdout", "time"): f"the last {share} in {order}",
            ("holdout", "random"): f"a random {share} of the user-item pairs",
            ("kfold", "random"): f"each of {plan.folds} random folds of the user-item pairs",
        }[plan.protocol, plan.split]
        ratings = f", and predicted {counts.ratings:,} ratings" if counts.ratings else ""
        caveats = [_HINDSIGHT] if self.timed and plan.split == "random" else []
        return [
            f"The log has {counts.events:,} events, {counts.users:,} users"
            f" and {counts.items:,} items.",
            f"The protocol {plan.protocol} tests {tested}.",
            f"It looked for {counts.likes:,} likes in {counts.lists:,} lists of {plan.n}{ratings}.",
            *caveats,
        ]

    def __str__(self) -> str:
        blocks = ["\n".join(self.method()), *map(aligned, self.tables())]
        note = "Under each figure is its 95% interval. Lower is better for RA and RMSE."
        return "\n\n".join([*blocks, note])
