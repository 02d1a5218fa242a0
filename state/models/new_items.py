"""Gives newly published items the showings that they need to earn their first votes.

A share of the users get one of them in their default list. Who does, and which item, is drawn by a
hash of the user and their newest like, so a list stays the same until the state changes. Only the
catalogue can put an item on trial, and no like makes it more likely to be drawn.
"""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.hashing import mix
from antrail.state.arrays.jit import Array, float32, float64, int64, step, subroutine, uint64
from antrail.state.arrays.ragged import ABSENT, index_of
from antrail.state.arrays.simd_math import log
from antrail.state.core.catalogue import Availability
from antrail.state.core.freshness import age_of, in_hours
from antrail.state.core.settings import DAY, ModelSettings
from antrail.state.core.support import ENOUGH_SUPPORT
from antrail.state.models.content import similarity
from antrail.state.models.content.model import cosines_with
from antrail.state.models.trending.staleness import Ageing, ageing_of, staleness
from antrail.state.scoring.item_filter import LEAST_SUPPORT, admits
from antrail.state.scoring.model import Attribution, Model
from antrail.state.scoring.request import Request, liked_by, liked_items
from antrail.state.scoring.top_n import FREE_IMPRESSIONS, offer

_MOST_ITEMS = 256
_LONGEST_TRIAL = 7 * DAY
# An item has failed its trial once an average one would have had so many likes from its showings.
_MOST_EXPECTED_LIKES = 8
# An item suits a user fully from this cosine on. With none, it keeps a small chance.
_FULL_FIT, _LEAST_FIT = 0.2, 0.1


class Newest(NamedTuple):
    """The most recently published items, in no order, each with a number for drawing lots."""

    items: Array
    tickets: Array
    size: Array
    issued: Array


@step
def _describe_item(newest: Newest, encoded: Any, tables: Any, item: int, listing: int) -> None:
    """Take the item in, if need be in place of the one that is least in want of a trial."""
    count = newest.size[0]
    if not tables.freshness.dates[item].dated or index_of(newest.items[:count], item) != ABSENT:
        return
    place, oldest = count, _age_for_trial(tables, item)
    if count == _MOST_ITEMS:
        for other in range(count):
            age = _age_for_trial(tables, newest.items[other])
            place, oldest = (other, age) if age > oldest else (place, oldest)
    if place < _MOST_ITEMS:
        newest.issued[0] += 1
        newest.items[place], newest.tickets[place] = item, newest.issued[0]
        newest.size[0] = max(count, place + 1)


@step
def _age_for_trial(tables: Any, item: int) -> float:
    is_over = (
        tables.support.votes[item] >= ENOUGH_SUPPORT
        or tables.availability[item] == Availability.UNAVAILABLE
    )
    return np.inf if is_over else float64(age_of(tables, item))


@step
def _lot(key: int, ticket: int) -> float:
    """Evenly spread above 0 and up to 1."""
    return float32((mix(uint64(key), uint64(ticket)) >> uint64(40)) + uint64(1)) * float32(2**-24)


@step
def _need(tables: Any, item: int, ageing: Ageing) -> float:
    """From 1 for an item that has just come and was never shown, to 0 once its trial is over."""
    history, totals = tables.history, tables.history.totals[0]
    expected = history.passes[item] * totals.likes / max(totals.likes + totals.passes, 1)
    if not 0 <= _age_for_trial(tables, item) <= _LONGEST_TRIAL:
        return 0.0
    if expected > _MOST_EXPECTED_LIKES or staleness(tables, item, ageing) > 1:
        return 0.0
    return float(1 / ((1 + expected) * (1 + in_hours(age_of(tables, item)) / ageing.usual_hours)))


@subroutine
def _score_for_user(newest: Newest, scratch: Any, request: Request, user: int) -> None:
    """score(j) = need × fit. In a default list, an item takes part with the chance `fit`, and is
    then the best with a chance that is proportional to its need."""
    tables, limits, parameters = request.tables, request.shared.limits, request.parameters
    liked, account = liked_by(request, user), tables.history.users[user]
    own = account.last_liked if account.number or not len(liked) else int64(liked[-1])
    key = mix(mix(uint64(account.number), uint64(len(liked))), uint64(own))
    # All unknown users would draw the same lot. A tiny state lists what it has anyway.
    can_draw = (account.number != 0 or len(liked) > 0) and limits[LEAST_SUPPORT] > 0
    if parameters.is_default and not (can_draw and _lot(key, 0) <= parameters.exploration):
        return
    content, taste = tables.models.content, request.scratch.content
    similarity.spread(content, taste, liked)
    has_taste = len(liked) > 0 and content.terms.spans[liked[-1]].size > 0
    least_support, limits[LEAST_SUPPORT] = limits[LEAST_SUPPORT], 0
    ageing = ageing_of(tables)
    for place in range(newest.size[0]):
        item, ticket = int64(newest.items[place]), 2 * newest.tickets[place]
        need, fit = _need(tables, item, ageing), 1.0
        if need == 0 or not admits(request.top.item_filter, item):
            continue
        if has_taste and content.terms.spans[item].size:
            cosine = similarity.cosines(content, taste, item)[0]
            fit = min(max(cosine / _FULL_FIT, _LEAST_FIT), 1.0)
        if not parameters.is_default:
            offer(request.top, item, need * fit)
        elif _lot(key, ticket) <= fit and request.shared.impressions[item] < FREE_IMPRESSIONS:
            offer(request.top, item, need / log(float32(1.001) / _lot(key, ticket + 1)))
    limits[LEAST_SUPPORT] = least_support
    similarity.wipe(content, taste, liked)


class NewItems(Model):
    name = "new_items"
    position = 10
    is_personal = False
    needs_catalogue = True
    item_valued = ("items",)
    describe_item = staticmethod(_describe_item)
    score_for_user = staticmethod(_score_for_user)

    def new_state(self, settings: ModelSettings) -> Newest:
        tickets, size, issued = (np.zeros(length, np.int64) for length in (_MOST_ITEMS, 1, 1))
        return Newest(np.zeros(_MOST_ITEMS, np.uint32), tickets, size, issued)

    def release_items(self, state: Newest, items: Array) -> None:
        kept = np.flatnonzero(~np.isin(state.items[: state.size[0]], items))
        for column in (state.items, state.tickets):
            column[: len(kept)], column[len(kept) :] = column[kept], 0
        state.size[0] = len(kept)

    def explain_for_user(
        self, request: Request, user: int, items: Array
    ) -> list[Attribution | None]:
        newest = request.tables.models.new_items
        are_new = np.isin(items, newest.items[: newest.size[0]]).tolist()
        cosines = cosines_with(request, liked_items(request, user), items).tolist()
        return [
            Attribution({"new_item": 1.0, "content": cosine}) if is_new else None
            for is_new, cosine in zip(are_new, cosines, strict=True)
        ]


MODEL = NewItems()
