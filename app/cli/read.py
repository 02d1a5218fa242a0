"""Commands that answer from a state folder. They only read, so they work beside a service."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from antrail.cli.options import DEFAULT_STATE, JsonOption, SetOption, StateOption
from antrail.eventlog.common.errors import AntrailError

if TYPE_CHECKING:
    from antrail.eventlog.formats.lists import RankedList
    from antrail.state.engine import Engine

_log = logging.getLogger(__name__)

ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="M",
        help="blend, lcf, acf, iacf, embedding, content, new_items, trending or popular.",
    ),
]
ItemModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="M",
        help="related, lcf, acf, iacf, embedding or content; with --user, acf or iacf.",
    ),
]
NoveltyOption = Annotated[
    float | None,
    typer.Option(
        "--novelty",
        metavar="X",
        help="From 0 for the most hits to 1 for the most variety in users' default lists.",
    ),
]
CountOption = Annotated[int, typer.Option("-n", min=0, metavar="N", help="How many results.")]
OffsetOption = Annotated[
    int, typer.Option("--offset", min=0, metavar="N", help="Skip this many, for later pages.")
]
ExcludeOption = Annotated[
    list[str] | None, typer.Option("--exclude", metavar="ITEM", help="Leave out. Repeatable.")
]
CategoryOption = Annotated[
    list[str] | None,
    typer.Option("--category", metavar="NAME", help="Only items in one of these. Repeatable."),
]
ExplainOption = Annotated[bool, typer.Option("--explain", help="Say why each item is there.")]
User = Annotated[str, typer.Argument(metavar="USER")]
Item = Annotated[str, typer.Argument(metavar="ITEM")]


def recommend(
    user: Annotated[str | None, typer.Argument(metavar="[USER]")] = None,
    item: Annotated[
        list[str] | None,
        typer.Option(metavar="ITEM", help="Instead of USER, a visitor's items, oldest first."),
    ] = None,
    state: StateOption = DEFAULT_STATE,
    model: ModelOption = None,
    n: CountOption = 10,
    offset: OffsetOption = 0,
    exclude: ExcludeOption = None,
    category: CategoryOption = None,
    novelty: NoveltyOption = None,
    explain: ExplainOption = False,
    json: JsonOption = False,
    assignments: SetOption = None,
) -> None:
    """List items for a user, or for an anonymous visitor."""
    from antrail.state.core.query import Query
    from antrail.state.queries.ranked_lists import ListRequest

    if (user is None) == (item is None):
        raise AntrailError("Give either a USER or a visitor's items with --item.")
    query = Query(n, model, offset, exclude or (), category or (), novelty=novelty)
    engine = open_engine(state, assignments)
    for liked in item or ():
        _note_unknown_item(engine, liked)
    if user is not None:
        _note_unknown_user(engine, user)
    request = ListRequest(
        "visitor" if user is None else "user", query, explain, not json, item or ()
    )
    _show(engine.ranked_list(request, user or ""), json, offset, explain)


def rank(
    user: User,
    items: Annotated[list[str], typer.Argument(metavar="ITEM...")],
    state: StateOption = DEFAULT_STATE,
    model: ModelOption = None,
    explain: ExplainOption = False,
    json: JsonOption = False,
    assignments: SetOption = None,
) -> None:
    """Order exactly these items for a user, the best first."""
    from antrail.state.core.query import Query
    from antrail.state.queries.ranked_lists import ListRequest

    request = ListRequest("user", Query(len(items), model, among=items), explain, not json)
    engine = open_engine(state, assignments)
    _note_unknown_user(engine, user)
    if unknown := [item for item in dict.fromkeys(items) if not engine.has_item(item)]:
        others = f" or {len(unknown) - 1:,} more of these items" if unknown[1:] else ""
        _log.warning("Nothing is known of the item %r%s.", unknown[0], others)
    _show(engine.ranked_list(request, user), json, explain=explain)


def similar(
    item: Annotated[str | None, typer.Argument(metavar="[ITEM]")] = None,
    user: Annotated[
        str | None, typer.Option(metavar="USER", help="Instead of ITEM, list users like this one.")
    ] = None,
    state: StateOption = DEFAULT_STATE,
    model: ItemModelOption = None,
    n: CountOption = 10,
    offset: OffsetOption = 0,
    exclude: ExcludeOption = None,
    category: CategoryOption = None,
    explain: ExplainOption = False,
    json: JsonOption = False,
    assignments: SetOption = None,
) -> None:
    """List items that go with an item, or users like a user."""
    from antrail.state.core.query import Query
    from antrail.state.queries.ranked_lists import ListRequest

    query = Query(n, model, offset, exclude or (), category or ())
    if item is not None and user is None:
        engine = open_engine(state, assignments)
        _note_unknown_item(engine, item)
        ranked = engine.ranked_list(ListRequest("item", query, explain or not json), item)
    elif user is not None and item is None:
        if category or explain:
            raise AntrailError("--category and --explain are for lists of items, not with --user.")
        engine = open_engine(state, assignments)
        _note_unknown_user(engine, user)
        ranked = engine.ranked_list(ListRequest("similar_users", query), user)
    else:
        raise AntrailError("Give either an ITEM or a user with --user.")
    _show(ranked, json, offset, explain)


def trending(
    state: StateOption = DEFAULT_STATE,
    n: CountOption = 10,
    offset: OffsetOption = 0,
    exclude: ExcludeOption = None,
    category: CategoryOption = None,
    json: JsonOption = False,
    assignments: SetOption = None,
) -> None:
    """List the items most liked lately."""
    from antrail.state.core.query import Query
    from antrail.state.queries.ranked_lists import ListRequest

    query = Query(n, None, offset, exclude or (), category or ())
    request = ListRequest("trending", query, titles=not json)
    _show(open_engine(state, assignments).ranked_list(request), json, offset)


def feed(
    user: User,
    state: StateOption = DEFAULT_STATE,
    n: CountOption = 10,
    seed: Annotated[int | None, typer.Option(min=0, help="Draw the same feed each time.")] = None,
    model: Annotated[str, typer.Option(metavar="M", help="Only lcf has a feed.")] = "lcf",
    json: JsonOption = False,
    assignments: SetOption = None,
) -> None:
    """Draw a random feed that mixes sure picks with long shots."""
    from antrail.state.core.query import Query
    from antrail.state.queries.ranked_lists import ListRequest

    if model != "lcf":
        raise AntrailError(f"Only lcf has a feed, not {model!r}.")
    engine = open_engine(state, assignments)
    _note_unknown_user(engine, user)
    request = ListRequest("feed", Query(n), titles=not json, seed=seed)
    _show(engine.ranked_list(request, user), json)


def predict(
    user: User,
    item: Item,
    state: StateOption = DEFAULT_STATE,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="acf for the ACF paper's Algorithm 2.")
    ] = None,
    json: JsonOption = False,
    assignments: SetOption = None,
) -> None:
    """Predict a user's rating of an item."""
    engine = _open_for_pair(state, assignments, user, item)
    _show_number({"user": user, "item": item}, "rating", engine.predict(user, item, model), json)


def similarity(
    user: User,
    item: Item,
    state: StateOption = DEFAULT_STATE,
    model: Annotated[str | None, typer.Option(metavar="M", help="acf or iacf.")] = None,
    json: JsonOption = False,
    assignments: SetOption = None,
) -> None:
    """Print the cosine of a user's and an item's pheromones."""
    cosine = _open_for_pair(state, assignments, user, item).similarity(user, item, model)
    _show_number({"user": user, "item": item}, "similarity", cosine, json)


def open_engine(state: Path, assignments: list[str] | None) -> Engine:
    from antrail.settings import read_overrides
    from antrail.state.storage.saved_state import SavedState

    return SavedState(state).require(read_overrides(assignments)).engine


def _open_for_pair(state: Path, assignments: list[str] | None, user: str, item: str) -> Engine:
    engine = open_engine(state, assignments)
    _note_unknown_user(engine, user)
    _note_unknown_item(engine, item)
    return engine


def _note_unknown_user(engine: Engine, user: str) -> None:
    if not engine.has_user(user):
        _log.warning("There is no user %r, so this answer is not personal.", user)


def _note_unknown_item(engine: Engine, item: str) -> None:
    if not engine.has_item(item):
        close = ", ".join(map(repr, engine.search(item, 3)))
        _log.warning("There is no item %r.%s", item, f" Close ids: {close}." if close else "")


def _show(ranked: RankedList, json: bool, offset: int = 0, explain: bool = False) -> None:
    from antrail.cli.terminal import print_list

    if json:
        print_json(ranked)
    elif ranked.items:
        print_list(ranked, offset + 1, explain)
    else:
        _log.warning("Nothing qualifies for this list.")


def _show_number(subject: dict[str, str], name: str, value: float, json: bool) -> None:
    if json:
        print_json({**subject, name: value})
    else:
        print(f"{value:.4g}")


def print_json(value: Any) -> None:
    import msgspec

    typer.echo(msgspec.json.encode(value))
