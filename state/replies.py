"""Builds the list that the command line prints and HTTP serves, from one version of the state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from antrail.eventlog.lists import ListEntry, ListKind, RankedList, as_datetime, entries
from antrail.state.engine import Engine
from antrail.state.explanation import Explanation
from antrail.state.query import Query, Scored


class ExplainedEntry(ListEntry, omit_defaults=True):
    title: str | None = None
    explanation: Explanation | None = None


@dataclass(frozen=True)
class Replies:
    """With `titles` each item comes with its title, and with `explain` its explanation too."""

    engine: Engine
    explain: bool = False
    titles: bool = False

    def user(self, user: str, query: Query) -> RankedList:
        engine = self.engine
        with engine.lock:
            scored = engine.recommend(user, query)
            items = self._entries(scored, lambda ids: engine.explain(user, ids, query.model))
            return self._list("user", user, query.model or engine.default_model("user"), items)

    def visitor(self, liked: Sequence[str], query: Query) -> RankedList:
        engine = self.engine
        with engine.lock:
            scored = engine.recommend_for(liked, query)
            items = self._entries(scored, lambda ids: engine.explain_for(liked, ids, query.model))
            return self._list("visitor", None, query.model or engine.default_model("user"), items)

    def item(self, item: str, query: Query) -> RankedList:
        engine = self.engine
        with engine.lock:
            scored = engine.similar(item, query)
            items = self._entries(
                scored, lambda ids: engine.explain_similar(item, ids, query.model)
            )
            return self._list("item", item, query.model or engine.default_model("item"), items)

    def trending(self, query: Query) -> RankedList:
        engine = self.engine
        with engine.lock:
            scored = engine.trending(query)
            items = self._entries(scored, lambda ids: engine.explain_for([], ids, "trending"))
            return self._list("trending", None, "trending", items)

    def similar_users(self, user: str, query: Query) -> RankedList:
        with self.engine.lock:
            items = entries(self.engine.similar_users(user, query))
            return self._list("similar_users", user, query.model or "acf", items)

    def feed(self, user: str, n: int, seed: int | None) -> RankedList:
        engine = self.engine
        with engine.lock:
            scored = engine.feed(user, n, seed)
            items = self._entries(scored, lambda ids: engine.explain(user, ids, "lcf"))
            return self._list("feed", user, "lcf", items)

    def _entries(
        self, scored: list[Scored], explain: Callable[[list[str]], list[Explanation]]
    ) -> list[ListEntry]:
        if not (self.explain or self.titles):
            return entries(scored)
        items = [item for item, _ in scored]
        explanations = explain(items) if self.explain else [None] * len(items)
        return [
            ExplainedEntry(item, score, self.engine.title(item), explanation)
            for (item, score), explanation in zip(scored, explanations, strict=True)
        ]

    def _list(
        self, kind: ListKind, id: str | None, model: str, items: list[ListEntry]
    ) -> RankedList:
        return RankedList(
            kind, id, model, items, as_datetime(self.engine.clock), self.engine.events
        )
