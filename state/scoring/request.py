"""What a model gets when it is asked for a list."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays import ragged
from antrail.state.arrays.jit import Array, inline, step
from antrail.state.arrays.ragged import Ragged, keys_of
from antrail.state.arrays.reference import reference_to
from antrail.state.core.history import History, is_logged
from antrail.state.core.support import is_covered, least_support
from antrail.state.scoring.item_filter import CATALOGUE_ONLY, LEAST_SUPPORT, bar_all, bar_disliked
from antrail.state.scoring.top_n import TopN

# A user row with no id, which stays empty. It stands for a visitor or an unknown user, whose likes
# are in the reader's scratch space.
VISITOR = 0
AUTOMATIC = -1.0


class Catalogued(IntEnum):
    """The setting `lists.catalogue_only`."""

    AUTO = 0
    ALWAYS = 1
    NEVER = 2


class Parameters(NamedTuple):
    """The settings and the moment of one query."""

    # The activity clock's reading, and whether `exposure` comes to logged exposure by now.
    now: int
    logged: bool
    exposure: int
    # The numbers of rows.
    users: int
    items: int
    # Default lists are topped up, smoothed and subject to fatigue. Other models are exact.
    is_default: bool
    repeats: bool
    length: int
    catalogued: int
    p: float
    theta1: int
    theta2: int
    smoothing: float
    support: float
    # From 0 to 1, or `AUTOMATIC`.
    novelty: float
    exploration: float


class SharedScratch(NamedTuple):
    """The part of a reader's working memory that belongs to no one model."""

    # By item, and all zeros between lists: why it is barred, and how often the user was shown it.
    barred: Array
    impressions: Array
    # By item, for any model to overwrite.
    scores: Array
    limits: Array
    visitor_likes: Ragged
    # The items to rank, if the query names any. The filter then admits no others.
    given: Array


class Request(NamedTuple):
    """`tables` is the whole state, in which `tables.models` has each model's own by name.
    `scratch` has each model's working memory by name."""

    tables: Any
    shared: SharedScratch
    scratch: Any
    parameters: Parameters
    top: TopN


def new_shared_scratch(items: int, history: History) -> SharedScratch:
    return SharedScratch(
        barred=np.zeros(items, np.uint8),
        impressions=np.zeros(items, np.int32),
        scores=np.zeros(items),
        limits=np.zeros(2, np.int64),
        visitor_likes=visitor_likes(history, np.zeros(0, np.int64)),
        given=np.zeros(0, np.uint32),
    )


def visitor_likes(history: History, items: Array) -> Ragged:
    """Lists like `history.liked`, with the one row of a visitor who liked these items."""
    records = np.zeros(len(items), history.liked.details.dtype)
    records["weight"] = 1
    return ragged.unpack(np.array([len(items)], np.int32), items.astype(np.uint32), records)


@inline
def by_reference(sent: Request) -> Request:
    """What a kernel passes on in place of the request that Python has sent it."""
    tables, scratch = reference_to(sent.tables), reference_to(sent.scratch)
    return Request(tables, sent.shared, scratch, sent.parameters, sent.top)


@step
def likes_lists(request: Request, user: int) -> Ragged:
    """The lists that hold this user's likes."""
    lists: Ragged = (
        request.shared.visitor_likes if user == VISITOR else request.tables.history.liked
    )
    return lists


@inline
def liked_by(request: Request, user: int) -> Array:
    """Oldest first."""
    return keys_of(likes_lists(request, user), user)


def liked_items(request: Request, user: int) -> Array:
    """`liked_by`, for Python callers."""
    return ragged.read(likes_lists(request, user), user)[0].astype(np.int64)


@step
def bar_known(request: Request, user: int, on: bool) -> None:
    """Bar what the user has disliked and, without repeats, liked. Or lift that."""
    if not request.parameters.repeats:
        bar_all(request.shared.barred, liked_by(request, user), on)
    bar_disliked(request.shared.barred, request.tables.history, user, on)


@step
def set_limits(request: Request, is_guarded: bool) -> None:
    """Tell the item filter what evidence it needs. Only a guarded list asks for support."""
    support, choice = request.tables.support, request.parameters.catalogued
    users = request.tables.history.totals[0]["users"] * is_guarded
    request.shared.limits[LEAST_SUPPORT] = least_support(support, users)
    is_found = choice == Catalogued.AUTO and is_covered(support)
    request.shared.limits[CATALOGUE_ONLY] = choice == Catalogued.ALWAYS or is_found


@step
def at_present(request: Request) -> Request:
    """The request, after events have changed the state since it was made."""
    tables, old = request.tables, request.parameters
    now, logged = tables.dating.clock[0].now, is_logged(tables.history, old.exposure)
    parameters = Parameters(now, logged, *old[2:])
    return Request(tables, request.shared, request.scratch, parameters, request.top)
