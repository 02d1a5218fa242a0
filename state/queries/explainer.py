"""Why an item is in a list: the signals behind its score, and the items that led to it."""

import math
from collections import defaultdict

import msgspec
import numpy as np

from antrail.state.models.acf import similarity
from antrail.state.models.blend import model
from antrail.state.models.lcf import correlation
from antrail.state.arrays import ragged
from antrail.state.arrays.jit import Array
from antrail.state.scoring.request import MOST_EXTRAS
from antrail.state.models.blend.co_occurrence import SOURCES
from antrail.state.models.acf.update import Pheromones
from antrail.state.core.query import Query
from antrail.state.models.blend.signals.declaration import GROUPS, Signal
from antrail.state.live.store import Store
from antrail.state.live.tables import colony_for
from antrail.state.models.trending import OWN_HALF_LIFE, decay

MOST_EVIDENCE = 3


class Evidence(msgspec.Struct, omit_defaults=True):
    """An item that led to another, with LCF's r between them, its sample size and its error."""

    item: str
    r: float
    sample: int
    error: float
    title: str | None = None


class Explanation(msgspec.Struct):
    """`model` is the one that placed the item, which differs from the list's in a top-up."""

    model: str
    signals: dict[str, float]
    because: list[Evidence]


def expected_error(sample: int) -> float:
    """The mean absolute error of a click rate from `sample` users, at its worst: a rate of 50%."""
    half = sample // 2
    ways = math.lgamma(2 * half + 1) - 2 * math.lgamma(half + 1)
    return math.exp(ways - (2 * half + 1) * math.log(2))


class Explainer:
    def __init__(self, store: Store) -> None:
        self._store = store

    def for_user(self, user: int, items: Array, query: Query) -> list[Explanation]:
        model = query.model or self._store.settings.lists.model
        liked = ragged.read(self._store.tables.history.liked, user)[0].astype(np.int64)
        if model in ("trending", "popular") or not len(liked):
            return [self._by_counts(item, model) for item in items]
        if model == "blend":
            return [
                explanation
                for start in range(0, len(items), MOST_EXTRAS)
                for explanation in self._by_blend(user, liked, items[start:][:MOST_EXTRAS], query)
            ]
        found = self._correlations(liked, items, query)
        if model in ("acf", "iacf"):
            return self._by_pheromones(user, liked, items, found, model, query)
        terms = self._store.terms(query)
        shares = np.where(found[..., 1] > terms.theta2, found[..., 0], 0) * terms.p / len(liked)
        rates = correlation.click_rates(self._store.tables.history, terms, items)
        return [
            Explanation(
                "lcf",
                {"click_rate": float(rates[column]), "co_likes": float(shares[:, column].sum())},
                self._evidence(liked, shares[:, column], found[:, column]),
            )
            for column in range(len(items))
        ]

    def for_item(self, source: int, items: Array, query: Query) -> list[Explanation]:
        if source < 0 or query.model in ("trending", "popular"):
            return [self._by_counts(item, query.model) for item in items]
        sources = np.array([source])
        found = self._correlations(sources, items, query)
        trails = self._colony(query.model).items
        cosines = similarity.cosines(trails, source, trails, items, self._store.desk)
        explanations = []
        for column, (r, sample) in enumerate(found[0].tolist()):
            because = self._evidence(sources, np.ones(1), found[:, column])
            correlated = query.is_default and r > 0 and sample > self._store.settings.lcf.theta1
            if correlated or query.model == "lcf":
                explanations.append(Explanation("lcf", {"co_likes": r}, because))
            elif cosines[column] > 0:
                model = "iacf" if query.model == "iacf" else "acf"
                signals = {"pheromones": float(cosines[column])}
                explanations.append(Explanation(model, signals, because))
            else:
                explanations.append(self._by_counts(items[column], None))
        return explanations

    def _by_blend(self, user: int, liked: Array, items: Array, query: Query) -> list[Explanation]:
        """A signal's figure is what it adds to the item's utility over the average candidate's."""
        store, sources = self._store, liked[-SOURCES:][::-1].copy()
        desk, origins = store.desk, np.zeros((len(sources), len(items)))
        count = model.measure_for_explanation(
            store.tables, store.terms(query), desk, user, items, origins
        )
        average = desk.features[:, : max(count, 1)].mean(axis=1, keepdims=True)
        # A candidate is explained as it was scored, even if some signals were only estimated.
        scored = {item: column for column, item in enumerate(desk.candidates[:count].tolist())}
        columns = [scored.get(item, count + extra) for extra, item in enumerate(items.tolist())]
        added = (desk.features[:, columns] - average) * desk.weights[:, None]
        nearness = np.diff(origins, axis=0, prepend=0)
        # Each source costs a tally, and only an item that is near none needs them all.
        needed = np.argsort(-nearness, axis=0, kind="stable")[:MOST_EVIDENCE]
        needed = np.unique(needed) if nearness.any(axis=0).all() else np.arange(len(sources))
        found = np.zeros((len(sources), len(items), 2))
        found[needed] = self._correlations(sources[needed], items, query)
        explanations = []
        for column, item in enumerate(items):
            if not store.tables.history.likes[item]:
                explanations.append(self._by_counts(item, None))
                continue
            signals: defaultdict[str, float] = defaultdict(float)
            for signal in Signal:
                signals[GROUPS[signal]] += float(added[signal, column])
            strengths = nearness[:, column] if nearness[:, column].any() else found[:, column, 0]
            because = self._evidence(sources, strengths, found[:, column])
            explanations.append(Explanation("blend", dict(signals), because))
        return explanations

    def _by_pheromones(
        self, user: int, liked: Array, items: Array, found: Array, model: str, query: Query
    ) -> list[Explanation]:
        colony, desk = self._colony(model), self._store.desk
        recency = colony.rule.user_persistence ** np.arange(len(liked))[::-1]
        explanations = []
        for column, cosine in enumerate(similarity.cosines(colony.users, user, colony.items, items, desk)):
            if cosine <= 0:
                explanations.append(self._by_counts(items[column], None))
                continue
            shared = similarity.cosines(colony.items, items[column], colony.items, liked, desk)
            likes = float(self._store.tables.history.likes[items[column]])
            # Shared types may have evaporated since, and then co-likes still name the items.
            strengths = shared if shared.any() else found[:, column, 0]
            because = self._evidence(liked, strengths * recency, found[:, column])
            signals = {"pheromones": float(cosine), "likes": likes}
            explanations.append(Explanation(model, signals, because))
        return explanations

    def _by_counts(self, item: int, model: str | None) -> Explanation:
        tables = self._store.tables
        if model == "popular":
            return Explanation("popular", {"likes": float(tables.history.likes[item])}, [])
        fade = decay(tables.trending, OWN_HALF_LIFE, self._store.now)
        trend = float(tables.trending.heat[item, OWN_HALF_LIFE] * fade)
        return Explanation("trending", {"trend": trend}, [])

    def _colony(self, model: str | None) -> Pheromones:
        return colony_for(self._store.tables, model == "iacf")

    def _correlations(self, sources: Array, items: Array, query: Query) -> Array:
        store, found = self._store, np.zeros((len(sources), len(items), 2))
        correlation.correlate(store.tables.history, store.terms(query), store.desk, sources, items, found)
        return found

    def _evidence(self, sources: Array, strengths: Array, found: Array) -> list[Evidence]:
        evidence = []
        for index in np.argsort(-strengths, kind="stable")[:MOST_EVIDENCE]:
            if strengths[index] > 0:
                row, r, sample = int(sources[index]), float(found[index, 0]), int(found[index, 1])
                name, title = self._store.items.name(row), self._store.catalogue.title(row)
                evidence.append(Evidence(name, r, sample, expected_error(sample), title))
        return evidence
