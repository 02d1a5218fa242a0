"""What the state holds about one user or item, and finding them."""

from typing import Annotated

import msgspec
from msgspec import Meta
from starlette.exceptions import HTTPException

from antrail.serving.routes.endpoints import Call, Endpoint, Options
from antrail.serving.routes.queries import Count
from antrail.state.queries.inspection import Description, Interaction, Pheromone
from antrail.state.queries.reader import StateReader


class ProfileOptions(Options, kw_only=True):
    n: Count = 100


class SearchOptions(Options, kw_only=True):
    q: Annotated[str, Meta(max_length=1000, description="Part of an id or a title.")] = ""
    n: Count = 10


class UserProfile(msgspec.Struct):
    """Likes and dislikes are in `history`. `shown` has what was shown and not liked."""

    user: str
    history: list[Interaction]
    shown: list[Interaction]
    pheromones: list[Pheromone]


class ItemProfile(Description):
    """`likers` are users, newest first."""

    likers: list[str]
    pheromones: list[Pheromone]


class Matches(msgspec.Struct):
    users: list[str]
    items: list[Description]


async def describe_user(call: Call, options: ProfileOptions) -> UserProfile:
    """A user's history, newest first, and their strongest pheromones."""

    def profile(engine: StateReader) -> UserProfile:
        user, n = call.id(), options.n
        if not engine.has_user(user):
            raise HTTPException(404, f"There is no user {user!r}.")
        history = engine.history(user)
        chosen = [entry for entry in history if entry.stance != "shown"]
        shown = [entry for entry in history if entry.stance == "shown"]
        return UserProfile(user, chosen[:n], shown[:n], engine.pheromones("user", user)[:n])

    return await call.read(profile)


async def describe_item(call: Call, options: ProfileOptions) -> ItemProfile:
    """An item's catalogue entry, its counts, who liked it last and its strongest pheromones."""

    def profile(engine: StateReader) -> ItemProfile:
        item = call.id()
        description = engine.describe(item)
        if description is None:
            raise HTTPException(404, f"There is no item {item!r}.")
        return ItemProfile(
            **msgspec.structs.asdict(description),
            likers=engine.likers(item, options.n),
            pheromones=engine.pheromones("item", item)[: options.n],
        )

    return await call.read(profile)


async def search(call: Call, options: SearchOptions) -> Matches:
    """Users and items whose id or title holds the text, those with the most likes first."""
    engine = call.backend.service.engine

    def matches() -> Matches:
        items = map(engine.describe, engine.search(options.q, options.n))
        return Matches(engine.search(options.q, options.n, "user"), [*filter(None, items)])

    return await call.backend.searches.run(matches)


ENDPOINTS = [
    Endpoint("GET", "/v1/users/{id}", describe_user),
    Endpoint("GET", "/v1/items/{id}", describe_item),
    Endpoint("GET", "/v1/search", search),
]
