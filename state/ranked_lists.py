"""Builds the list that the command line prints and HTTP serves, from one version of the state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from antrail.eventlog.lists import ListEntry, ListKind, RankedList, as_datetime, entries
from antrail.state.engine import Engine
from antrail.state.queries.explainer import Explanation
from antrail.state.core.query import Query, Scored

Explain = Callable[[list[str], str | None], list[Explanation]]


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
        return self.users([user], query)[0]

    def users(self, users: Sequence[str], query: Query) -> list[RankedList]:
        engine, lists = self.engine, []
        with engine.lock:
            model = query.model or engine.default_model("user")
            for user, scored in zip(users, engine.recommend_many(users, query), strict=True):
                items = self._entries(scored, query, partial(engine.explain, user))
                lists.append(self._list("user", user, model, items))
        return lists

    def visitor(self, liked: Sequence[str], query: Query) -> RankedList:
        engine = self.engine
        with engine.lock:
            scored = engine.recommend_for(liked, query)
            items = self._entries(scored, query, partial(engine.explain_for, liked))
            return self._list("visitor", None, query.model or engine.default_model("user"), items)

    def item(self, item: str, query: Query) -> RankedList:
        engine = self.engine
        with engine.lock:
            scored = engine.similar(item, query)
            items = self._entries(scored, query, partial(engine.explain_similar, item))
            return self._list("item", item, query.model or engine.default_model("item"), items)

    def trending(self, query: Query) -> RankedList:
        engine = self.engine
        with engine.lock:
            scored = engine.trending(query)
            items = self._entries(scored, Query(model="trending"), partial(engine.explain_for, []))
            return self._list("trending", None, "trending", items)

    def similar_users(self, user: str, query: Query) -> RankedList:
        with self.engine.lock:
            items = entries(self.engine.similar_users(user, query))
            return self._list("similar_users", user, query.model or "acf", items)

    def feed(self, user: str, n: int, seed: int | None) -> RankedList:
        engine = self.engine
        with engine.lock:
            scored = engine.feed(user, n, seed)
            items = self._entries(scored, Query(model="lcf"), partial(engine.explain, user))
            return self._list("feed", user, "lcf", items)

    def _entries(self, scored: list[Scored], query: Query, explain: Explain) -> list[ListEntry]:
        if not (self.explain or self.titles):
            return entries(scored)
        reasons: dict[str, Explanation] = {}
        if self.explain:
            top_ups = [item for item, score in scored if query.is_default and score == 0]
            ranked = [item for item, score in scored if not query.is_default or score != 0]
            for items, model in ((ranked, query.model), (top_ups, "trending")):
                reasons |= zip(items, explain(items, model), strict=True)
        title = self.engine.title
        return [
            ExplainedEntry(item, score, title(item), reasons.get(item)) for item, score in scored
        ]

    def _list(
        self, kind: ListKind, id: str | None, model: str, items: list[ListEntry]
    ) -> RankedList:
        return RankedList(
            kind, id, model, items, as_datetime(self.engine.clock), self.engine.events
        )
