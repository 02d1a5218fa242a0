"""Lists and ratings, computed from the live state."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from antrail.eventlog.formats.lists import RankedList
from antrail.serving.routes.endpoints import Call, Endpoint, Options
from antrail.state.core.model_names import ModelName
from antrail.state.core.query import MOST_RANKED, Query
from antrail.state.queries.ranked_lists import ListRequest
from antrail.state.queries.reader import StateReader

Count = Annotated[int, Meta(ge=1, le=1000, description="How many results, 1 to 1000.")]
Offset = Annotated[int, Meta(ge=0, le=10_000, description="Results to skip, up to 10,000.")]
Explain = Annotated[bool, Meta(description="Add each item's title and why it is there.")]
Exclude = Annotated[
    list[str | int], Meta(max_length=1000, description="Ids to leave out. Repeat it for each.")
]
Categories = Annotated[
    list[str], Meta(max_length=1000, description="Keep only items in one of these.")
]
Model = Annotated[ModelName | None, Meta(description="Leave it out for the default.")]
Novelty = Annotated[
    Annotated[float, Meta(ge=0, le=1)] | None,
    Meta(description="From 0 for the most hits to 1 for the most variety."),
]

# So many given items take a few milliseconds. More would hold up the event loop.
_QUICKLY_RANKED = 500
_QUICKLY_EXPLAINED = 20


class Page(Options, kw_only=True):
    n: Count = 10
    offset: Offset = 0
    exclude: Exclude = []  # noqa: RUF012

    def query(self, model: str | None = None) -> Query:
        return Query(self.n, model, self.offset, [str(name) for name in self.exclude])


class ItemPage(Page, kw_only=True):
    category: Categories = []  # noqa: RUF012
    explain: Explain = False

    def query(self, model: str | None = None) -> Query:
        return replace(super().query(model), categories=self.category)


class ModelPage(ItemPage, kw_only=True):
    model: Model = None


class PersonalPage(ModelPage, kw_only=True):
    novelty: Novelty = None

    def query(self, model: str | None = None) -> Query:
        return replace(super().query(model), novelty=self.novelty)


class Visitor(PersonalPage, kw_only=True):
    """An anonymous visitor. Nothing of them is stored."""

    items: Annotated[
        list[str | int], Meta(max_length=1000, description="What they liked, oldest first.")
    ] = []  # noqa: RUF012


class ItemsToRank(Options, kw_only=True):
    """Items to put in order, such as the results of a search. Nothing of them is stored."""

    items: Annotated[list[str | int], Meta(max_length=MOST_RANKED, description="In any order.")]
    model: Model = None
    explain: Explain = False


class UserPage(Page, kw_only=True):
    model: Literal["acf", "iacf"] | None = None


class FeedOptions(Options, kw_only=True):
    n: Count = 10
    seed: Annotated[int, Meta(ge=0, le=2**32, description="Repeats a draw.")] | None = None
    explain: Explain = False


class RatingOptions(Options, kw_only=True):
    model: Annotated[
        Literal["acf"] | None, Meta(description="`acf` for the ACF paper's Algorithm 2.")
    ] = None


class Rating(msgspec.Struct):
    user: str
    item: str
    rating: float


@dataclass(frozen=True)
class _Lists:
    """Equal for equal requests, so that those that wait are ranked in one call."""

    request: ListRequest

    def __call__(self, engine: StateReader, ids: list[str]) -> list[RankedList]:
        return engine.ranked_lists(self.request, ids)


async def _list(call: Call, request: ListRequest, id: str) -> RankedList:
    """LCF's user lists and similar users take a pass over the whole state."""
    kind, engine = request.kind, call.backend.service.engine
    model = request.query.model or engine.default_model(kind)
    is_slow = kind == "similar_users" or (model == "lcf" and kind != "item")
    most = _QUICKLY_EXPLAINED if request.explain else _QUICKLY_RANKED
    is_slow |= len(request.query.among or ()) > most
    return await call.backend.reads.run_together(_Lists(request), id, is_slow)


async def recommend(call: Call, options: PersonalPage) -> RankedList:
    """Items for a user. An unknown user gets what is trending."""
    request = ListRequest("user", options.query(options.model), options.explain)
    return await _list(call, request, call.id())


async def recommend_to_visitor(call: Call, options: Visitor) -> RankedList:
    """Items for an anonymous visitor, from a few that they liked."""
    liked, query = [str(item) for item in options.items], options.query(options.model)
    return await _list(call, ListRequest("visitor", query, options.explain, liked=liked), "")


async def rank(call: Call, options: ItemsToRank) -> RankedList:
    """Exactly the items given, each once and the best for the user first."""
    items = [str(item) for item in options.items]
    query = Query(len(items), options.model, among=items)
    return await _list(call, ListRequest("user", query, options.explain), call.id())


async def similar_items(call: Call, options: ModelPage) -> RankedList:
    """Items that go with an item."""
    request = ListRequest("item", options.query(options.model), options.explain)
    return await _list(call, request, call.id())


async def trending(call: Call, options: ItemPage) -> RankedList:
    """The items most liked lately."""
    return await _list(call, ListRequest("trending", options.query(), options.explain), "")


async def similar_users(call: Call, options: UserPage) -> RankedList:
    """Users who resemble a user. Each `item` of the reply is a user's id."""
    return await _list(call, ListRequest("similar_users", options.query(options.model)), call.id())


async def feed(call: Call, options: FeedOptions) -> RankedList:
    """A random feed that mixes sure picks with long shots."""
    request = ListRequest("feed", Query(options.n), options.explain, seed=options.seed)
    return await _list(call, request, call.id())


async def predict(call: Call, options: RatingOptions) -> Rating:
    """A user's predicted rating of an item."""
    user, item = call.id(), call.id("item")
    rating = await call.read(lambda engine: engine.predict(user, item, options.model))
    return Rating(user, item, rating)


# Ratings come first, as an item may be called `similar`.
ENDPOINTS = [
    Endpoint("GET", "/v1/users/{id}/ratings/{item}", predict),
    Endpoint("GET", "/v1/users/{id}/recommendations", recommend),
    Endpoint("POST", "/v1/recommendations", recommend_to_visitor, body=Visitor),
    Endpoint("POST", "/v1/users/{id}/rank", rank, body=ItemsToRank),
    Endpoint("GET", "/v1/items/{id}/similar", similar_items),
    Endpoint("GET", "/v1/trending", trending),
    Endpoint("GET", "/v1/users/{id}/similar", similar_users),
    Endpoint("GET", "/v1/users/{id}/feed", feed),
]
