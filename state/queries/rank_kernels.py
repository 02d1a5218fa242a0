"""Makes lists: bars what must be left out, and lets the models of a plan offer items in turn."""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, fixed_kernel, int64, step, subroutine
from antrail.state.arrays.ragged import details_of, keys_of
from antrail.state.core.catalogue import Availability
from antrail.state.core.support import USERS_OF_A_CROWD
from antrail.state.live import registry
from antrail.state.models.trending.model import YEAR
from antrail.state.queries.plans import AT_THE_END, FALLBACK
from antrail.state.scoring.item_filter import (
    ALREADY_LISTED,
    BY_OWNER,
    LEAST_SUPPORT,
    admits,
    bar_all,
)
from antrail.state.scoring.request import Request, bar_known, by_reference, liked_by
from antrail.state.scoring.top_n import TopN, finish, offer_all

# With items for this many lists, a short one is the exception.
_SPARE_LISTS = 3


class Lists(NamedTuple):
    """A row for each owner, filled as far as `sizes` says. `models` says which placed each item."""

    items: Array
    scores: Array
    models: Array
    sizes: Array


@fixed_kernel
def rank_for_users(sent: Request, plan: Array, users: Array, places: Array, lists: Lists) -> None:
    """lists[p] = the best items for users[p] of each stage in turn, for p in `places`"""
    request = by_reference(sent)
    for place in places:
        user = users[place]
        _mark_user(request, user, True)
        for stage in plan:
            if _is_asked(request, stage, lists, place, len(liked_by(request, user)) > 0):
                registry.score_for_user((stage.model, request, user))
                if stage.place == AT_THE_END:
                    _extend(request.top, lists, place, stage.model, stage.highest)
                else:
                    _insert(request.top, lists, place, stage.model, stage.place)
        _close(request, lists, place)
        _mark_user(request, user, False)


@fixed_kernel
def rank_for_items(sent: Request, plan: Array, items: Array, lists: Lists) -> None:
    """lists[p] = the best items for items[p] of each stage in turn. A negative row is unknown."""
    request = by_reference(sent)
    barred = request.shared.barred
    for place, item in enumerate(items):
        if item >= 0:
            barred[item] |= BY_OWNER
        for stage in plan:
            if _is_asked(request, stage, lists, place, item >= 0):
                registry.score_for_item((stage.model, request, item))
                _extend(request.top, lists, place, stage.model, stage.highest)
        _close(request, lists, place)
        if item >= 0:
            barred[item] &= ~BY_OWNER


@fixed_kernel
def find_listable(sent: Request, user: int, listable: Array) -> None:
    """listable[j] = whether the item filter admits j for this user"""
    request = by_reference(sent)
    _mark_user(request, user, True)
    for item in range(len(listable)):
        listable[item] = admits(request.top.item_filter, item)
    _mark_user(request, user, False)


@step
def _is_asked(request: Request, stage: Any, lists: Lists, place: int, has_start: bool) -> bool:
    size, length = lists.sizes[place], lists.items.shape[1]
    if stage.place != AT_THE_END:
        return bool(min(stage.place, size) < length)
    is_able = (has_start or not stage.is_personal) and (
        request.parameters.logged or not stage.only_if_logged
    )
    return bool(is_able and size < (1 if stage.only_if_empty else length))


@subroutine
def _mark_user(request: Request, user: int, on: bool) -> None:
    """Bar the items that this user must not get and note their impressions, or undo both."""
    shown = request.tables.history.shown
    bar_known(request, user, on)
    if not request.parameters.repeats:
        bar_all(request.shared.barred, keys_of(request.tables.ratings.by_user, user), on)
    showings = details_of(shown, user)
    for index, item in enumerate(keys_of(shown, user)):
        request.shared.impressions[item] = showings[index].impressions * on


@subroutine
def _extend(top: TopN, lists: Lists, place: int, model: int, highest: float) -> None:
    """Move the offered items to the end of a list, with scores that never rise along it."""
    size = lists.sizes[place]
    if size:
        highest = min(highest, lists.scores[place, size - 1])
    for rank in range(min(finish(top), len(top.items) - size)):
        lists.items[place, size + rank] = top.items[rank]
        lists.scores[place, size + rank] = min(top.scores[rank], highest)
        lists.models[place, size + rank] = model
        top.item_filter.barred[top.items[rank]] |= ALREADY_LISTED
        lists.sizes[place] += 1


@subroutine
def _insert(top: TopN, lists: Lists, place: int, model: int, rank: int) -> None:
    """Put the best offered item in at `rank`, with the score of the one that it follows."""
    if finish(top):
        items, scores, models = lists.items[place], lists.scores[place], lists.models[place]
        size, rank = lists.sizes[place], min(rank, lists.sizes[place])
        if size == len(items):
            size -= 1
            top.item_filter.barred[items[size]] &= ~ALREADY_LISTED
        for to in range(size, rank, -1):
            items[to], scores[to], models[to] = items[to - 1], scores[to - 1], models[to - 1]
        items[rank], models[rank], lists.sizes[place] = top.items[0], model, size + 1
        scores[rank] = scores[rank - 1] if rank else 0.0
        top.item_filter.barred[top.items[0]] |= ALREADY_LISTED


@step
def _close(request: Request, lists: Lists, place: int) -> None:
    if request.shared.limits[LEAST_SUPPORT] and lists.sizes[place] < lists.items.shape[1]:
        _fill_with_unsupported(request, lists, place)
    for item in lists.items[place, : lists.sizes[place]]:
        request.shared.barred[int64(item)] &= ~ALREADY_LISTED


@subroutine
def _fill_with_unsupported(request: Request, lists: Lists, place: int) -> None:
    """They go by their likes of the last year, where they have more than one.

    Ids that only one account knows come last, oldest first. They are left out in a crowd that keeps
    to so few items that a new one would be in everyone's list.
    """
    tables, limits = request.tables, request.shared.limits
    likes, scores = tables.history.likes, request.shared.scores[: request.parameters.items]
    least_support, limits[LEAST_SUPPORT] = limits[LEAST_SUPPORT], 0
    vouched = vouching = 0
    for is_second_pass in (False, True):
        for item in range(len(scores)):
            is_vouched = likes[item] > 1 or tables.availability[item] == Availability.AVAILABLE
            heat = tables.models.trending.heat[item, YEAR] * (likes[item] > 1)
            score = heat if is_vouched else likes[item] + 1 / (item + 1)
            scores[item] = score if is_vouched != is_second_pass else np.nan
            vouched, vouching = vouched + is_vouched, vouching + is_vouched * likes[item]
        offer_all(request.top, scores)
        _extend(request.top, lists, place, FALLBACK, 0.0)
        users, enough = tables.history.totals[0].users, _SPARE_LISTS * request.parameters.length
        if users >= USERS_OF_A_CROWD and vouched < enough and users - vouching < enough:
            break
    limits[LEAST_SUPPORT] = least_support
