"""Answers about users and pairs that are not item rankings: similarities, ratings and the feed."""

import numpy as np

from antrail.eventlog.errors import AntrailError
from antrail.state.models.acf import similarity
from antrail.state.models.lcf import feed
from antrail.state.models.ratings import prediction
from antrail.state.arrays.jit import Array
from antrail.state.models.acf.update import Pheromones
from antrail.state.core.query import Query, Scored
from antrail.state.queries.ranker import Ranker
from antrail.state.live.store import Store
from antrail.state.live.tables import VISITOR, colony_for


class Affinity:
    def __init__(self, store: Store, ranker: Ranker) -> None:
        self._store = store
        self._ranker = ranker

    def similar_users(self, user: str, query: Query) -> list[Scored]:
        users, trails = self._store.users, self._colony(query.model).users
        row, others = users.row_or(user, VISITOR), np.arange(len(users.names))
        cosines = similarity.cosines(trails, row, trails, others, self._store.desk)
        cosines[users.known_rows([user, *query.exclude])] = 0
        wanted, found = query.offset + query.n, np.flatnonzero(cosines > 0)
        if len(found) > wanted:
            found = found[cosines[found] >= np.partition(cosines[found], -wanted)[-wanted]]
        scored = [Scored(users.name(other), float(cosines[other])) for other in found.tolist()]
        return sorted(scored, key=lambda entry: (-entry.score, entry.item))[query.offset : wanted]

    def similarity(self, user: str, item: str, model: str | None) -> float:
        store, colony = self._store, self._colony(model)
        row, items = store.users.row_or(user, VISITOR), store.items.known_rows([item])
        return float(similarity.cosines(colony.users, row, colony.items, items, self._store.desk).sum())

    def predict(self, users: Array, items: Array, model: str | None) -> list[float]:
        if model not in (None, "blend", "acf"):
            raise AntrailError(f"Ratings are predicted by the default model or acf, not {model!r}.")
        ratings, scale = self._store.tables.ratings, self._store.settings.rating.scale
        count, _, *seen = ratings.totals[0].item()
        if not count and not scale:
            raise AntrailError("No ratings have been learned, so none can be predicted.")
        lowest, highest = scale or seen
        if not count:
            return [(lowest + highest) / 2] * len(users)
        predict = prediction.by_pheromones if model == "acf" else prediction.by_neighbours
        pairs, desk = zip(users.tolist(), items.tolist(), strict=True), self._store.desk
        return [min(max(predict(ratings, desk, *pair), lowest), highest) for pair in pairs]

    def feed(self, user: str, query: Query, seed: int | None) -> list[Scored]:
        if seed is not None and seed < 0:
            raise AntrailError(f"The seed cannot be negative: got {seed}.")
        store = self._store
        items, scores = self._ranker.click_probabilities(store.users.row_or(user, VISITOR))
        chosen = feed.sample(scores, query.n, store.settings.lcf.feed_exponent, seed)
        names = map(store.items.name, items[chosen].tolist())
        return list(map(Scored, names, np.clip(scores[chosen], 0, 1).tolist()))

    def _colony(self, model: str | None) -> Pheromones:
        if model not in (None, "acf", "iacf"):
            raise AntrailError(f"This similarity comes from acf or iacf, not {model!r}.")
        return colony_for(self._store.tables, model == "iacf")
