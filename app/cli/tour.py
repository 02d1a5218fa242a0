"""Learns from the simulated shop, and prints lists that a person can check by eye."""

from dataclasses import replace
from itertools import islice

import numpy as np

from antrail.eventlog.formats.batch import Kind, event_batch
from antrail.eventlog.formats.reasons import in_words
from antrail.producers.shop import DEMO_PLAN, Shop
from antrail.state.core.query import Query, Scored
from antrail.state.core.settings import ModelSettings
from antrail.state.engine import Engine
from antrail.state.queries.explainer import Explanation

_TOP_FIVE = Query(5)
_CLICKS_OF_A_REGULAR = 10
_NEWCOMER = "newcomer"


class Tour:
    def __init__(self, settings: ModelSettings, seed: int) -> None:
        self._engine = Engine(settings)
        self._shop = Shop(replace(DEMO_PLAN, seed=seed))

    def run(self) -> None:
        engine = self._engine
        for batch in (self._shop.catalogue(), *self._shop.season()):
            engine.apply(batch)
        print(
            f"Learned {engine.events:,} events from a simulated shop with {engine.user_count:,}"
            f" shoppers and {engine.item_count:,} products."
        )
        self._show_regulars()
        self._show_companions("espresso machine")
        self._show_newcomer(["easel", "watercolours"])

    def _show_regulars(self) -> None:
        users = enumerate(self._shop.user_ids(np.arange(self._shop.plan.users)).to_pylist())
        regulars = (pair for pair in users if len(self._clicks(pair[1])) >= _CLICKS_OF_A_REGULAR)
        for slot, user in islice(regulars, 2):
            tastes = " and ".join(self._shop.favourite_aisles(slot))
            self._show_user(user, f"For {user}, whose hidden taste is {tastes}")

    def _show_companions(self, product: str) -> None:
        [item] = self._engine.search(product, 1)
        print(f"\nGoes with {self._engine.title(item)}")
        for scored in self._engine.similar(item, _TOP_FIVE):
            print(self._line(scored).rstrip())

    def _show_newcomer(self, products: list[str]) -> None:
        self._show_user(_NEWCOMER, "For a newcomer, who has clicked nothing")
        items = [self._engine.search(product, 1)[0] for product in products]
        likes = [Kind.LIKE] * len(items)
        self._engine.apply(event_batch(kind=likes, user=[_NEWCOMER] * len(items), item=items))
        clicks = " and ".join(self._clicks(_NEWCOMER))
        self._show_user(_NEWCOMER, f"For the newcomer, just after clicking {clicks}")

    def _show_user(self, user: str, heading: str) -> None:
        ranked = self._engine.recommend(user, _TOP_FIVE)
        explanations = self._engine.explain(user, [item for item, _ in ranked])
        print(f"\n{heading}")
        for scored, explanation in zip(ranked, explanations, strict=True):
            print(self._line(scored) + _reason(explanation))

    def _line(self, scored: Scored) -> str:
        product = self._engine.describe(scored.item)
        assert product is not None
        return f"  {product.title:<26}{product.categories[0]:<13}"

    def _clicks(self, user: str) -> list[str]:
        return [str(entry.title) for entry in self._engine.history(user) if entry.stance == "liked"]


def _reason(explanation: Explanation) -> str:
    source = explanation.because[0].title if explanation.because else None
    return in_words(explanation.reason, source)
