"""What each interaction does to the tables. Ratings and IACF's pheromones fold apart."""

from typing import Any

import numpy as np

from antrail.eventlog.batch import Kind
from antrail.state.models.blend import model
from antrail.state.models import iacf
from antrail.state.core import rating_scale
from antrail.state.core.activity import advance, reading_at
from antrail.state.arrays.jit import Array, float64, int64, kernel, prefetch, step
from antrail.state.scoring.request import Desk, Terms
from antrail.state.core.history import (
    History,
    add_like,
    count_pass,
    count_user,
    has_room,
    is_disliked,
    remove_like,
    remove_pass,
)
from antrail.state.arrays.keylog import NEVER
from antrail.state.models.acf.update import drop_type, exchange, prefetch_vector, update_user
from antrail.state.arrays.ragged import (
    ABSENT,
    append,
    details_of,
    find,
    keys_of,
    move_to_end,
    prefetch_end,
)
from antrail.state.models.ratings.biases import remove_rating
from antrail.state.core.event_rows import EventRows, coming
from antrail.state.core.settings import MINUTE
from antrail.state.core.support import (
    FIRST_ACCOUNTS,
    FULL_VOTE,
    add_votes,
    note_like,
    set_status,
    share_of,
    vote_of,
)
from antrail.state.live.tables import Tables
from antrail.state.models.trending import count_in, renews, take_back
from antrail.state.core.untimed import note_event

_PREFETCHED_PAIRS = 32


@kernel
def fold(tables: Tables, terms: Terms, desk: Desk, rows: EventRows, start: int, midpoint: float) -> int:
    """Apply rows from `start` on. Returns where it stopped: early if a list needs more room, the
    rating scale has changed or the users are due to be clustered.

    `midpoint` is that of the setting `rating.scale`, or NaN if it is unset.
    """
    history, clock, scale = tables.history, tables.trending.clock[0], tables.rating_scale.chosen[0]
    for row in range(start, len(rows.kinds)):
        kind, time = int64(rows.kinds[row]), rows.times[row]
        user, item, grade = rows.users[row], rows.items[row], 0
        if kind == Kind.ITEM:
            set_status(tables.support, tables.status, item, rows.values[row])
            continue
        if not has_room(history, user, item):
            return row
        _look_ahead(tables, rows, row)
        count_user(history, user, clock.now)
        note_event(tables.untimed[0], rows.clocks[row], rows.timed[row])
        if kind == Kind.RATING:
            kind, grade = _judge(tables, user, rows.values[row], midpoint, rows.are_new)
        if kind == Kind.LIKE:
            timed = rows.timed[row]
            if rows.are_new and model.is_lesson(tables, user, item, time, timed, terms.repeats):
                model.learn(tables, terms, desk, user, item)
            advance(clock, history.users[user].number, time)
            rows.joined[row] = _like(tables, user, item, time, float64(rows.weights[row]), grade)
        elif kind == Kind.IMPRESSION:
            _show(history, user, item, time)
        else:
            _decline(tables, user, item, time, kind == Kind.DISLIKE, grade)
        if iacf.is_due(tables.iacf, history) or tables.rating_scale.chosen[0] != scale:
            return row + 1
    return len(rows.kinds)


@step
def _look_ahead(tables: Tables, rows: EventRows, row: int) -> None:
    """Prefetch where coming events' lists are and, for a nearer one, the lists themselves."""
    history = tables.history
    kind, user, item = coming(rows, row, 4)
    prefetch(history.liked.spans, user)
    prefetch(history.declined.spans, user)
    prefetch(history.shown.spans, user)
    prefetch(history.users, user)
    prefetch(history.likers.spans, item)
    kind, user, item = coming(rows, row, 2)
    prefetch_end(history.liked, user)
    prefetch_end(history.shown, user)
    if kind != Kind.IMPRESSION:
        prefetch_end(history.likers, item)
        prefetch(tables.trending.heat[item], 0)
        prefetch(tables.trending.newest, item)
        prefetch(tables.support.votes, item)
        prefetch(tables.iacf.centroids[item], 0)
        prefetch_vector(tables.acf.users, user)
        prefetch_vector(tables.acf.items, item)


@step
def _prefetch_like(tables: Tables, user: int, item: int) -> None:
    pairs, centroids = tables.history.pairs, tables.iacf.centroids
    for other in keys_of(tables.history.liked, user)[-iacf.RECENT_LIKES :]:
        prefetch(centroids[other], 0)
        prefetch(centroids[other], centroids.shape[1] - 1)
    for other in keys_of(tables.history.liked, user)[-_PREFETCHED_PAIRS:]:
        prefetch(pairs.liked[pairs.slots[other]], item)
        prefetch(pairs.liked[pairs.slots[item]], other)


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


@step
def _like(tables: Tables, user: int, item: int, time: int, weight: float, grade: int) -> int:
    """Returns what `EventRows.joined` is to hold."""
    history, moment = tables.history, reading_at(tables.trending.clock[0], time)
    account, position = history.users[user], find(history.liked, user, item)
    note_like(account, moment)
    if position != ABSENT:
        return _repeat_like(tables, user, position, time, weight, grade)
    declined, shown = find(history.declined, user, item), find(history.shown, user, item)
    if declined != ABSENT:
        decline = history.declined.details[declined]
        if time < decline.time:
            decline.liked = max(decline.liked, time)
            return iacf.IDLE
        remove_pass(history, history.declined, user, declined)
    if shown != ABSENT:
        remove_pass(history, history.shown, user, shown)
    _prefetch_like(tables, user, item)
    exchange(tables.acf, user, item, user, weight, weight)
    _date_item(tables, item, moment)
    position = add_like(history, user, item)
    like = history.liked.details[position]
    like.time, like.grade, like.cluster = time, grade, 0
    like.followed_impression = shown != ABSENT
    history.totals[0].followed_impression += shown != ABSENT
    _count(tables, user, item, like, moment, weight)
    joined = iacf.join(tables.iacf, history, user, position) if tables.iacf.ready[0] else iacf.IDLE
    if history.liked.spans[user].size > history.window:
        _withdraw_like(tables, user, history.liked.spans[user].start)
    return joined


@step
def _date_item(tables: Tables, item: int, moment: int) -> None:
    """An item's age counts from the arrival of its first like. It is older only if its first two
    likers both say so, as in a backfill. So a back-dated like cannot age it."""
    history, first = tables.history, tables.trending.newest[item]
    if history.likes[item] == 0:
        history.first_liked[item] = tables.trending.clock[0].now
    elif history.likes[item] == 1 and first.account:
        history.first_liked[item] = min(history.first_liked[item], max(first.counted, moment))


@step
def _count(tables: Tables, user: int, item: int, like: Any, moment: int, weight: float) -> None:
    """Count a like, which is in the user's list, toward its item's support and heat."""
    history, now = tables.history, tables.trending.clock[0].now
    account, others = history.users[user], history.liked.spans[user].size - 1
    like.counted, like.weight = moment, weight
    accounts = history.totals[0].accounts
    is_trusted = accounts <= FIRST_ACCOUNTS
    like.vote = FULL_VOTE if is_trusted else vote_of(account, others, accounts, now)
    like.amount = weight if is_trusted else weight * share_of(account, int64(like.vote))
    add_votes(tables.support, tables.status, item, int64(like.vote))
    count_in(tables.trending, item, like, account.number, is_trusted)


@step
def _discount(tables: Tables, user: int, item: int, like: Any) -> None:
    history = tables.history
    add_votes(tables.support, tables.status, item, -int64(like.vote))
    take_back(tables.trending, item, like, history.likes[item] - 1)


@step
def _repeat_like(
    tables: Tables, user: int, position: int, time: int, weight: float, grade: int
) -> int:
    liked, moment = tables.history.liked, reading_at(tables.trending.clock[0], time)
    item, like = int64(liked.keys[position]), liked.details[position]
    if renews(tables.trending, like, moment, weight):
        _discount(tables, user, item, like)
        _count(tables, user, item, like, max(moment, like.counted), weight)
    if time < like.time:
        return iacf.IDLE
    like.time, like.grade = time, grade
    move_to_end(liked, user, position)
    update_user(tables.acf, user, item, weight)
    return iacf.REPEAT if tables.iacf.ready[0] else iacf.IDLE


@step
def _withdraw_like(tables: Tables, user: int, position: int) -> None:
    history = tables.history
    item = int64(history.liked.keys[position])
    _discount(tables, user, item, history.liked.details[position])
    drop_type(tables.acf.items, item, user)
    if tables.iacf.ready[0]:
        iacf.count_in(tables.iacf, item, int64(history.liked.details[position].cluster), -1)
    remove_like(history, user, position)


@step
def _decline(tables: Tables, user: int, item: int, time: int, disliked: bool, grade: int) -> None:
    """A dislike or an unlike: the user has seen the item and does not like it."""
    history, declined = tables.history, tables.history.declined
    liked, position = find(history.liked, user, item), find(declined, user, item)
    liked_at = NEVER if liked == ABSENT else history.liked.details[liked].time
    if liked != ABSENT:
        if time < liked_at:
            return
        _withdraw_like(tables, user, liked)
    if position == ABSENT:
        shown = find(history.shown, user, item)
        if shown != ABSENT:
            remove_pass(history, history.shown, user, shown)
        count_pass(history, user, item, 1)
        entry = declined.details[append(declined, user, item)]
        entry.time, entry.liked, entry.disliked = time, liked_at, NEVER
    else:
        entry = declined.details[move_to_end(declined, user, position)]
    if time >= entry.time:
        entry.time, entry.grade = time, grade
    if disliked:
        entry.disliked = max(entry.disliked, time)
    if declined.spans[user].size > history.window:
        remove_pass(history, declined, user, _least_needed_decline(history, user))


@step
def _least_needed_decline(history: History, user: int) -> int:
    """The position of the oldest unlike. A dislike gives way only to other dislikes."""
    start = history.declined.spans[user].start
    for place, decline in enumerate(details_of(history.declined, user)):
        if not is_disliked(decline):
            return int64(start + place)
    return int64(start)


@step
def _show(history: History, user: int, item: int, time: int) -> None:
    shown, liked = history.shown, find(history.liked, user, item)
    if liked != ABSENT:
        like = history.liked.details[liked]
        if time <= like.time and not like.followed_impression:
            like.followed_impression = True
            history.totals[0].followed_impression += 1
        return
    if find(history.declined, user, item) != ABSENT:
        return
    position = find(shown, user, item)
    if position == ABSENT:
        count_pass(history, user, item, 1)
        entry = shown.details[append(shown, user, item)]
        entry.minute, entry.impressions = time // MINUTE, 1
    else:
        entry = shown.details[move_to_end(shown, user, position)]
        entry.minute, entry.impressions = max(entry.minute, time // MINUTE), entry.impressions + 1
    if shown.spans[user].size > history.impression_window:
        remove_pass(history, shown, user, shown.spans[user].start)


@kernel
def expire(tables: Tables, users: Array, oldest: int, spared: int) -> None:
    """Subtract everything that these users did before the time `oldest`, except at `spared`."""
    history, by_user = tables.history, tables.ratings.by_user
    liked, declined, shown = history.liked, history.declined, history.shown
    # Newest first, so that removing an entry leaves the places still to be visited as they are.
    for user in users:
        for place in range(liked.spans[user].size - 1, -1, -1):
            if spared != details_of(liked, user)[place].time < oldest:
                _withdraw_like(tables, user, liked.spans[user].start + place)
        for place in range(declined.spans[user].size - 1, -1, -1):
            if spared != details_of(declined, user)[place].time < oldest:
                remove_pass(history, declined, user, declined.spans[user].start + place)
        for place in range(shown.spans[user].size - 1, -1, -1):
            minute = details_of(shown, user)[place].minute
            if minute != spared // MINUTE and minute * MINUTE < oldest:
                remove_pass(history, shown, user, shown.spans[user].start + place)
        for place in range(by_user.spans[user].size - 1, -1, -1):
            if spared != details_of(by_user, user)[place].time < oldest:
                remove_rating(tables.ratings, user, by_user.spans[user].start + place)
