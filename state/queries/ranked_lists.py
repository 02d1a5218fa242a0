"""Builds the lists that are published, printed and served."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from antrail.eventlog.formats.lists import ListEntry, ListKind, RankedList, as_datetime, entries
from antrail.state.core.ids import UNKNOWN
from antrail.state.core.query import Query, Scored
from antrail.state.live.scratch import ScratchPool
from antrail.state.live.store import Store
from antrail.state.queries import feeds, owners, similarities
from antrail.state.queries.explainer import Explainer, Explanation
from antrail.state.queries.owners import Owners
from antrail.state.queries.plans import DEFAULT_ITEM_MODEL
from antrail.state.queries.ranker import Placed, Ranker

_DEFAULT_QUERY = Query()
# The model that a list names if its query names none. For users it is the setting `lists.model`.
_USUAL_MODELS = {
    "item": DEFAULT_ITEM_MODEL,
    "similar_users": "acf",
    "feed": "lcf",
    "trending": "trending",
}


class ExplainedEntry(ListEntry, omit_defaults=True):
    title: str | None = None
    explanation: Explanation | None = None


@dataclass(frozen=True)
class ListRequest:
    """With `titles` each item comes with its title, and with `explain` its explanation too.

    `liked` is for a visitor's list, and `seed` for a feed.
    """

    kind: ListKind
    query: Query = _DEFAULT_QUERY
    explain: bool = False
    titles: bool = False
    liked: Sequence[str] = ()
    seed: int | None = None


class RankedLists:
    def __init__(self, store: Store, scratch: ScratchPool) -> None:
        self._store = store
        self._scratch = scratch
        self._ranker = Ranker(store, scratch)
        self._explainer = Explainer(store, scratch)

    def scored(self, request: ListRequest, ids: Sequence[str]) -> list[list[Scored]]:
        """A list for each id. Visitors' and trending lists are the same for any id."""
        store, query = self._store, _query_of(request)
        if request.kind == "feed":
            return [self._named(placed) for placed in self._feeds(request, ids)]
        if request.kind == "similar_users":
            with self._scratch.request(query) as lent:
                return [similarities.similar_users(store, lent, user, query) for user in ids]
        lists = self._ranker.lists(self._owners(request, ids), query)
        if query.among is None:
            return lists
        return [one + self._unplaced(query, one) for one in lists]

    def ranked(self, request: ListRequest, ids: Sequence[str]) -> list[RankedList]:
        if (request.explain or request.titles) and request.kind != "similar_users":
            lists = self._detailed(request, ids)
        else:
            lists = list(map(entries, self.scored(request, ids)))
        return [self.wrap(request, *each) for each in zip(ids, lists, strict=True)]

    def wrap(self, request: ListRequest, id: str, items: list[ListEntry]) -> RankedList:
        kind, admission = request.kind, self._store.admission
        model = _query_of(request).model or self.usual_model(kind)
        owner = None if kind in ("visitor", "trending") else id
        return RankedList(kind, owner, model, items, as_datetime(admission.clock), admission.events)

    def usual_model(self, kind: ListKind) -> str:
        return _USUAL_MODELS.get(kind, self._store.settings.lists.model)

    def _owners(self, request: ListRequest, ids: Sequence[str]) -> Owners:
        if request.kind in ("visitor", "trending"):
            return owners.visitor(self._store, request.liked, len(ids))
        return (owners.items if request.kind == "item" else owners.users)(self._store, ids)

    def _feeds(self, request: ListRequest, users: Sequence[str]) -> list[Placed]:
        n, rows = request.query.n, owners.users(self._store, users).rows.tolist()
        with self._scratch.request(_DEFAULT_QUERY) as lent:
            return [feeds.draw(self._store, lent, row, n, request.seed) for row in rows]

    def _named(self, placed: Placed) -> list[Scored]:
        names = map(self._store.items.name, placed.items.tolist())
        return list(map(Scored, names, placed.scores.tolist(), strict=True))

    def _unplaced(self, query: Query, placed: list[Scored]) -> list[Scored]:
        """The items to rank of which the model has said nothing. They go last, as they came."""
        items, lowest = self._store.items, min([0.0, *(score for _, score in placed[-1:])])
        seen: set[int | str] = set(items.known_rows([item for item, _ in placed]).tolist())
        rest = []
        for name in query.among or ():
            row = items.row_or(name, UNKNOWN)
            if (key := name if row == UNKNOWN else row) not in seen:
                seen.add(key)
                rest.append(Scored(name if row == UNKNOWN else items.name(row), lowest))
        return rest

    def _detailed(self, request: ListRequest, ids: Sequence[str]) -> list[list[ListEntry]]:
        whose, query, is_feed = (
            self._owners(request, ids),
            _query_of(request),
            request.kind == "feed",
        )
        found = self._feeds(request, ids) if is_feed else self._ranker.placed(whose, query)
        lists: list[list[ListEntry]] = []
        for index, placed in enumerate(found):
            reasons: Sequence[Explanation | None] = [None] * len(placed.items)
            if request.explain:
                owner = whose._replace(rows=whose.rows[index : index + 1])
                reasons = self._explainer.explain(owner, placed.items, query, placed.models)
            named = self._named(placed)
            rest = self._unplaced(query, named)
            details = zip(named + rest, [*reasons, *[None] * len(rest)], strict=True)
            lists.append([ExplainedEntry(*one, self._title(one.item), why) for one, why in details])
        return lists

    def _title(self, item: str) -> str | None:
        return self._store.catalogue.title(self._store.items.row_or(item, UNKNOWN))


def _query_of(request: ListRequest) -> Query:
    """Two kinds of list have one model only, and a ranking is never cut short."""
    if request.query.among is not None:
        return replace(request.query, n=len(request.query.among), offset=0)
    if request.kind in ("trending", "feed"):
        return replace(request.query, model=_USUAL_MODELS[request.kind])
    return request.query
