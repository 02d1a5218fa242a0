"""Why an item is in a list: the signals behind its score, and the items that led to it."""

import math

import msgspec
import numpy as np

from antrail.state.arrays.jit import Array
from antrail.state.core.query import Query
from antrail.state.live.registry import REGISTERED
from antrail.state.live.scratch import ScratchPool
from antrail.state.live.store import Store
from antrail.state.models.lcf.correlation import correlations
from antrail.state.queries.owners import Owners, plan_for
from antrail.state.queries.plans import FALLBACK
from antrail.state.scoring.model import IMPERSONAL, Attribution
from antrail.state.scoring.request import Request, liked_items

MOST_EVIDENCE = 3


class Evidence(msgspec.Struct, omit_defaults=True):
    """An item that led to another, with LCF's r between them, its sample size and its error."""

    item: str
    r: float
    sample: int
    error: float
    title: str | None = None


class Explanation(msgspec.Struct):
    """`model` is the one that placed the item, which differs from the list's in a top-up.

    `reason` names the signal that did most for it. `because` has the items behind that signal, and
    is empty if it is not a personal one.
    """

    model: str
    reason: str
    signals: dict[str, float]
    because: list[Evidence]


def expected_error(sample: int) -> float:
    """The mean absolute error of a click rate from `sample` users, at its worst: a rate of 50%."""
    half = sample // 2
    ways = math.lgamma(2 * half + 1) - 2 * math.lgamma(half + 1)
    return math.exp(ways - (2 * half + 1) * math.log(2))


class Explainer:
    def __init__(self, store: Store, scratch: ScratchPool) -> None:
        self._store = store
        self._scratch = scratch

    def explain(
        self, owner: Owners, items: Array, query: Query, placed_by: Array | None = None
    ) -> list[Explanation]:
        """Each item is explained by the model that it was `placed_by`. Items from no list go to
        the first model of that list's plan which has something to say of them."""
        row, plan = int(owner.rows[0]), plan_for(self._store, owner.side, query)
        found: dict[int, tuple[str, Attribution]] = {}
        barred = self._scratch.barred_by(query)
        with self._scratch.request(query, visitor=owner.visitor, barred=barred) as request:
            plan = plan[
                (plan["model"] != FALLBACK) & (plan["only_if_logged"] <= request.parameters.logged)
            ]
            # Trending has something to say of any item, so it goes last.
            stages = dict(plan[["model", "is_personal"]].tolist()) | {FALLBACK: False}
            is_item = owner.side == "item"
            has_start = row >= 0 if is_item else len(liked_items(request, row)) > 0
            for index, is_personal in stages.items():
                due = [
                    place
                    for place in range(len(items))
                    if place not in found and (placed_by is None or placed_by[place] == index)
                ]
                if due and (has_start or not is_personal):
                    own = REGISTERED[index]
                    explain = own.explain_for_item if is_item else own.explain_for_user
                    reasons = zip(due, explain(request, row, items[due]), strict=True)
                    found |= {place: (own.name, reason) for place, reason in reasons if reason}
            return self._with_evidence(request, items, [found[p] for p in range(len(items))])

    def _with_evidence(
        self, request: Request, items: Array, reasons: list[tuple[str, Attribution]]
    ) -> list[Explanation]:
        strongest = [_strongest(reason) for _, reason in reasons]
        # Each source costs a tally, however many items it led to.
        sources = sorted({source for each in strongest for source in each})
        pairs = dict(
            zip(sources, correlations(request, np.array(sources, np.int64), items), strict=True)
        )
        return [
            Explanation(
                model,
                reason.leading,
                reason.signals,
                [self._evidence(source, *pairs[source][place]) for source in own],
            )
            for place, ((model, reason), own) in enumerate(zip(reasons, strongest, strict=True))
        ]

    def _evidence(self, source: int, r: float, sample: float) -> Evidence:
        name, title = self._store.items.name(source), self._store.catalogue.title(source)
        return Evidence(name, float(r), int(sample), expected_error(int(sample)), title)


def _strongest(reason: Attribution) -> list[int]:
    if reason.leading in IMPERSONAL:
        return []
    order = np.argsort(-reason.strengths, kind="stable")[:MOST_EVIDENCE]
    sources: list[int] = reason.sources[order[reason.strengths[order] > 0]].tolist()
    return sources
