"""What an evaluation found. `antrail evaluate --json` prints these structs."""

from textwrap import fill
from typing import Any

import msgspec

from antrail.evaluation.item_lists import NICHE_LIKES
from antrail.evaluation.metrics import Estimate
from antrail.evaluation.plan import Plan
from antrail.evaluation.tables import WIDTH, Column, Table, aligned, tabulate

_MRR = Column("mrr", "MRR", "1 ÷ the place of the first liked item, or 0 if there is none.")
_NDCG = Column("ndcg", "NDCG", "how near the top the liked items were. 1 is the best order.")
_COVERAGE = Column("coverage", "Coverage", "the share of all items that were in any list.")
_USER_LISTS = [
    Column("hit_rate", "Hit rate", "the share of tested likes that were in their user's list."),
    Column("precision", "Precision", "the share of a list's places that held a tested like."),
    Column(
        "ranking_accumulation", "RA", "a cost for misses and low places. Lower is better.", True
    ),
    _NDCG,
    _MRR,
    _COVERAGE,
]
_RATINGS = [
    Column("rmse", "RMSE", "the typical error of a predicted rating. Lower is better.", True)
]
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
    overlap: Estimate | None
    bestsellers: Estimate | None
    # Hit rates, each for one group of the tested likes. None if the group is empty.
    new_users: Estimate | None
    returning_users: Estimate | None
    new_items: Estimate | None


class ItemListResult(Row, kw_only=True):
    hit_rate: Estimate
    mrr: Estimate
    coverage: Estimate
    niche_bestsellers: Estimate | None


class PageResult(Row, kw_only=True):
    ndcg: Estimate
    mrr: Estimate
    hit_rate: Estimate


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
    # The samples of the overlap, of the three groups' hit rates, and of `niche_bestsellers`.
    list_pairs: int
    new_user_likes: int
    returning_user_likes: int
    new_item_likes: int
    niche_items: int


class Results(msgspec.Struct):
    """The protocol `items` fills `item_lists`, `pages` fills `pages`, and the others the rest."""

    plan: Plan
    timed: bool
    counts: Counts
    lists: list[ListResult] = []
    ratings: list[RatingResult] = []
    item_lists: list[ItemListResult] = []
    pages: list[PageResult] = []

    def tables(self) -> list[Table]:
        every = (
            tabulate("Accuracy", self.lists, _USER_LISTS),
            tabulate("Variety", self.lists, _variety_columns(self.counts)),
            tabulate("Hit rate for", self.lists, _group_columns(self.plan, self.counts)),
            tabulate("Ratings", self.ratings, _RATINGS),
            tabulate("Item lists", self.item_lists, _item_columns(self.counts)),
            tabulate("Pages", self.pages, _page_columns(self.plan)),
        )
        return [table for table in every if table.columns]

    def method(self) -> list[str]:
        """Sentences that say what was measured."""
        plan, counts = self.plan, self.counts
        order = "time order" if self.timed else "file order"
        share = f"{100 * plan.test_share:.3g}%"
        tested = {
            ("next", "time"): f"events of the last {share} in {order}, each before it is learned",
            ("items", "time"): f"each like of the last {share} in {order} against the list of the"
            " item that its user liked before",
            ("pages", "time"): f"the last {share} of the shown pages, each before it is learned",
            ("holdout", "time"): f"the last {share} in {order}",
            ("holdout", "random"): f"a random {share} of the user-item pairs",
            ("kfold", "random"): f"each of {plan.folds} random folds of the user-item pairs",
        }[plan.protocol, plan.split]
        ratings = f", and predicted {counts.ratings:,} ratings" if counts.ratings else ""
        caveats = [_HINDSIGHT] if self.timed and plan.split == "random" else []
        lists = "pages" if plan.protocol == "pages" else f"lists of {plan.n}"
        return [
            f"The log has {counts.events:,} events, {counts.users:,} users"
            f" and {counts.items:,} items.",
            f"The protocol {plan.protocol} tests {tested}.",
            f"It looked for {counts.likes:,} likes in {counts.lists:,} {lists}{ratings}.",
            *caveats,
        ]

    def __str__(self) -> str:
        method = [*self.method(), "Under each figure is its 95% interval."]
        opening = "\n".join(fill(sentence, WIDTH) for sentence in method)
        return "\n\n".join([opening, *map(aligned, self.tables())])


def _variety_columns(counts: Counts) -> list[Column]:
    overlap = (
        "the items that two users' lists share when they are made at the same moment"
        f" ({counts.list_pairs:,} pairs). Lower is more personal."
    )
    bestsellers = "the share of listed items that are among the most liked 1%."
    return [
        Column("overlap", "Overlap", overlap, True),
        Column("bestsellers", "Bestsellers", bestsellers, True),
    ]


def _group_columns(plan: Plan, counts: Counts) -> list[Column]:
    new_users = f"{counts.new_user_likes:,} likes by users who had no earlier like."
    returning = (
        f"{counts.returning_user_likes:,} likes by users whose last like was"
        f" {plan.away_days:g} or more days old."
    )
    new_items = f"{counts.new_item_likes:,} likes of items that nobody had liked yet."
    return [
        Column("new_users", "New users", new_users),
        Column("returning_users", "Returning users", returning),
        Column("new_items", "New items", new_items),
    ]


def _item_columns(counts: Counts) -> list[Column]:
    hit_rate = "the share of tested likes that were in the list of their user's like before."
    niche = (
        f"the share of the most liked 1% of items in the lists of {counts.niche_items:,} niche"
        f" items, which have {NICHE_LIKES[0]} to {NICHE_LIKES[1]} likes. Lower is better."
    )
    return [
        Column("hit_rate", "Hit rate", hit_rate),
        _MRR,
        _COVERAGE,
        Column("niche_bestsellers", "Bestsellers", niche, True),
    ]


def _page_columns(plan: Plan) -> list[Column]:
    hit_rate = (
        f"the share of liked items that were in the first {plan.n} places, which alone count."
    )
    return [_NDCG, _MRR, Column("hit_rate", "Hit rate", hit_rate)]
