"""What each interaction does to the tables. Ratings and IACF's pheromones fold apart."""

import numpy as np

from antrail.eventlog.batch import Kind
from antrail.state import blend, iacf
from antrail.state.compiled import Array, float64, int64, kernel, prefetch, step
from antrail.state.desk import Desk, Terms
from antrail.state.history import (
    History,
    add_like,
    count_pass,
    count_user,
    has_room,
    remove_like,
    remove_pass,
)
from antrail.state.keylog import NEVER
from antrail.state.pheromones import drop_type, exchange, prefetch_trail, update_user
from antrail.state.ragged import (
    ABSENT,
    append,
    details_of,
    find,
    keys_of,
    move_to_end,
    prefetch_end,
)
from antrail.state.ratings import remove_rating
from antrail.state.rows import Rows, coming
from antrail.state.settings import MINUTE
from antrail.state.tables import Tables
from antrail.state.trending import count_first, count_repeat, take_back

_PREFETCHED_PAIRS = 32


@kernel
def fold(tables: Tables, terms: Terms, desk: Desk, rows: Rows, start: int, midpoint: float) -> int:
    """Apply rows from `start` on. Returns where it stopped: early if a list needs more room
    or the users are due to be clustered."""
    history = tables.history
    for row in range(start, len(rows.kinds)):
        kind, time = int64(rows.kinds[row]), rows.times[row]
        user, item = rows.users[row], rows.items[row]
        if kind == Kind.ITEM:
            tables.status[item] = rows.values[row]
            continue
        if not has_room(history, user, item):
            return row
        _look_ahead(tables, rows, row)
        count_user(history, user)
        if kind == Kind.RATING:
            kind = _judge(history, user, rows.values[row], midpoint)
        if kind == Kind.LIKE:
            if blend.is_lesson(tables, user, item, time, rows.timed[row], terms.repeats):
                blend.learn(tables, terms, desk, user, item, rows.clocks[row])
            rows.joined[row] = _like(tables, user, item, time, float64(rows.weights[row]))
        elif kind == Kind.IMPRESSION:
            _show(history, user, item, time)
        else:
            _decline(tables, user, item, time, kind == Kind.DISLIKE)
        if iacf.is_due(tables.iacf, history):
            return row + 1
    return len(rows.kinds)


@step
def _look_ahead(tables: Tables, rows: Rows, row: int) -> None:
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
        prefetch(tables.iacf.centroids[item], 0)
        prefetch_trail(tables.acf.users, user)
        prefetch_trail(tables.acf.items, item)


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
def _judge(history: History, user: int, value: float, midpoint: float) -> int:
    """Whether a rating is a like or a dislike. `midpoint` is NaN when there is no scale."""
    rater = history.users[user]
    rater.highest_rating = max(rater.highest_rating, value)
    bar = rater.highest_rating / 2 if np.isnan(midpoint) else midpoint
    return Kind.DISLIKE.value if value < bar else Kind.LIKE.value


@step
def _like(tables: Tables, user: int, item: int, time: int, weight: float) -> int:
    """Returns what `Rows.joined` is to hold."""
    history = tables.history
    position = find(history.liked, user, item)
    if position != ABSENT:
        return _repeat_like(tables, user, position, time, weight)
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
    position = add_like(history, user, item, time)
    like = history.liked.details[position]
    like.time, like.followed_impression, like.cluster = time, shown != ABSENT, 0
    history.totals[0].followed_impression += shown != ABSENT
    count_first(tables.trending, item, like, time, weight)
    joined = iacf.join(tables.iacf, history, user, position) if tables.iacf.ready[0] else iacf.IDLE
    if history.liked.spans[user].size > history.window:
        _withdraw_like(tables, user, history.liked.spans[user].start)
    return joined


@step
def _repeat_like(tables: Tables, user: int, position: int, time: int, weight: float) -> int:
    liked = tables.history.liked
    item = int64(liked.keys[position])
    count_repeat(tables.trending, item, liked.details[position], time, weight)
    if time < liked.details[position].time:
        return iacf.IDLE
    liked.details[move_to_end(liked, user, position)].time = time
    update_user(tables.acf, user, item, weight)
    return iacf.REPEAT if tables.iacf.ready[0] else iacf.IDLE


@step
def _withdraw_like(tables: Tables, user: int, position: int) -> None:
    history = tables.history
    item = int64(history.liked.keys[position])
    take_back(tables.trending, item, history.liked.details[position], history.likes[item] - 1)
    drop_type(tables.acf.items, item, user)
    if tables.iacf.ready[0]:
        iacf.count_in(tables.iacf, item, int64(history.liked.details[position].cluster), -1)
    remove_like(history, user, position)


@step
def _decline(tables: Tables, user: int, item: int, time: int, disliked: bool) -> None:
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
        entry.time = max(entry.time, time)
    if disliked:
        entry.disliked = max(entry.disliked, time)
    if declined.spans[user].size > history.window:
        remove_pass(history, declined, user, declined.spans[user].start)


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
def expire(tables: Tables, users: Array, oldest: int) -> None:
    """Subtract everything that these users did before the time `oldest`."""
    history, by_user = tables.history, tables.ratings.by_user
    liked, declined, shown = history.liked, history.declined, history.shown
    # Newest first, so that removing an entry leaves the places still to be visited as they are.
    for user in users:
        for place in range(liked.spans[user].size - 1, -1, -1):
            if details_of(liked, user)[place].time < oldest:
                _withdraw_like(tables, user, liked.spans[user].start + place)
        for place in range(declined.spans[user].size - 1, -1, -1):
            if details_of(declined, user)[place].time < oldest:
                remove_pass(history, declined, user, declined.spans[user].start + place)
        for place in range(shown.spans[user].size - 1, -1, -1):
            if details_of(shown, user)[place].minute * MINUTE < oldest:
                remove_pass(history, shown, user, shown.spans[user].start + place)
        for place in range(by_user.spans[user].size - 1, -1, -1):
            if details_of(by_user, user)[place].time < oldest:
                remove_rating(tables.ratings, user, by_user.spans[user].start + place)
