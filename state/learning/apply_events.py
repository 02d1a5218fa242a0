"""The loop that applies admitted events to the tables, one at a time."""

import numpy as np

from antrail.eventlog.formats.batch import Kind
from antrail.state.arrays.jit import Array, fixed_kernel, int64, prefetch, step, subroutine
from antrail.state.arrays.keylog import NEVER
from antrail.state.arrays.ragged import ABSENT, find, prefetch_end
from antrail.state.core import rating_scale
from antrail.state.core.activity import advance
from antrail.state.core.event_rows import EventRows, coming
from antrail.state.core.history import count_user, has_room
from antrail.state.core.untimed import note_event
from antrail.state.learning.likes import apply_like, withdraw_like
from antrail.state.learning.listings import Listings, apply_listing
from antrail.state.learning.passes import decline, show
from antrail.state.live import registry
from antrail.state.live.tables import Tables
from antrail.state.scoring.request import Request, by_reference

# How many events ahead each link of a chain of addresses is loaded: where a list is, the list, and
# what the models keep for its items.
_SPANS_AHEAD, _LISTS_AHEAD, _MODELS_AHEAD = 6, 4, 2


@fixed_kernel
def apply_rows(
    sent: Request, rows: EventRows, listings: Listings, start: int, midpoint: float, due: Array
) -> int:
    """tables ← apply(tables, rows[r]), for r from `start` on

    Returns where it stopped: early if a list needs more room, the rating scale has changed or a
    model has work that is `due`. `midpoint` is that of `rating.scale`, or NaN if that is unset.
    """
    request = by_reference(sent)
    tables = request.tables
    history, clock, scale = tables.history, tables.dating.clock[0], tables.rating_scale.chosen[0]
    for row in range(start, len(rows.kinds)):
        kind, time = int64(rows.kinds[row]), rows.times[row]
        user, item, grade = rows.users[row], rows.items[row], 0
        if kind == Kind.ITEM:
            apply_listing(tables, listings, item, int64(rows.values[row]))
            continue
        if not has_room(history, user, item):
            return row
        _look_ahead(tables, rows, row)
        count_user(history, user, clock.now)
        note_event(tables.untimed[0], rows.clocks[row], rows.timed[row])
        if kind == Kind.RATING:
            kind, grade = _judge(tables, user, rows.values[row], midpoint, rows.are_new)
        if kind == Kind.LIKE:
            if rows.are_new:
                registry.train((request, user, item, time, rows.timed[row]))
            advance(clock, history.users[user].number, time)
            apply_like(tables, rows, row, grade)
        elif kind == Kind.IMPRESSION:
            show(tables, user, item, time)
        else:
            _decline(tables, user, item, time, kind == Kind.DISLIKE, grade)
        registry.ask_if_due((tables.models, history, due))
        if _any(due) or tables.rating_scale.chosen[0] != scale:
            return row + 1
    return len(rows.kinds)


@step
def _any(answers: Array) -> bool:
    found = False
    for answer in answers:
        found |= answer
    return found


@step
def _look_ahead(tables: Tables, rows: EventRows, row: int) -> None:
    history = tables.history
    kind, user, item = coming(rows, row, _SPANS_AHEAD)
    prefetch(history.liked.spans, user)
    prefetch(history.declined.spans, user)
    prefetch(history.shown.spans, user)
    prefetch(history.users, user)
    prefetch(history.likers.spans, item)
    kind, user, item = coming(rows, row, _LISTS_AHEAD)
    prefetch_end(history.liked, user)
    prefetch_end(history.shown, user)
    if kind != Kind.IMPRESSION:
        prefetch_end(history.likers, item)
        prefetch(tables.dating.newest, item)
        prefetch(tables.support.votes, item)
        prefetch(tables.freshness.dates, item)
    kind, user, item = coming(rows, row, _MODELS_AHEAD)
    if kind == Kind.LIKE or kind == Kind.RATING:
        registry.prefetch((tables.models, history, user, item))


@step
def _judge(
    tables: Tables, user: int, value: float, midpoint: float, is_new: bool
) -> tuple[int, int]:
    """Whether a rating is a like or a dislike, and its grade if the scale may yet change."""
    is_like, grade = value >= midpoint, 0
    if np.isnan(midpoint):
        account, grade = tables.history.users[user], rating_scale.grade_of(value)
        if is_new and account.scale_votes < rating_scale.VOTES_PER_USER:
            rating_scale.vote(tables.rating_scale, value, account.scale_votes)
            account.scale_votes += 1
        is_like = bool(rating_scale.is_like(grade, tables.rating_scale.chosen[0]))
    return Kind.LIKE.value if is_like else Kind.DISLIKE.value, grade


@subroutine
def _decline(tables: Tables, user: int, item: int, time: int, disliked: bool, grade: int) -> None:
    """A dislike or an unlike, which a newer like outlasts."""
    position = find(tables.history.liked, user, item)
    liked_at = NEVER if position == ABSENT else tables.history.liked.details[position].time
    if time >= liked_at:
        if position != ABSENT:
            withdraw_like(tables, user, position)
        decline(tables, user, item, time, disliked, grade, liked_at)
