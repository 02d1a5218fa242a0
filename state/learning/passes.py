"""Keeps what users know and do not like: the items that they declined, or were only shown."""

from antrail.state.arrays.array_tree import UserLists
from antrail.state.arrays.jit import int64, step
from antrail.state.arrays.keylog import NEVER
from antrail.state.arrays.ragged import ABSENT, append, details_of, find, move_to_end, remove
from antrail.state.core.history import History, count_pass, is_disliked, note_shown
from antrail.state.core.settings import MINUTE
from antrail.state.live import registry
from antrail.state.live.tables import Tables


@step
def _count(tables: Tables, user: int, item: int, change: int) -> None:
    count_pass(tables.history, item, change)
    registry.count_pass((tables.models, tables.history, user, item, change))


@step
def remove_pass(tables: Tables, passes: UserLists, user: int, position: int) -> None:
    """`passes` is `history.declined` or `history.shown`."""
    _count(tables, user, int64(passes.keys[position]), -1)
    remove(passes, user, position)


@step
def decline(
    tables: Tables, user: int, item: int, time: int, disliked: bool, grade: int, liked_at: int
) -> None:
    """A dislike or an unlike of an item that the user does not like, but may have `liked_at`."""
    history, declined = tables.history, tables.history.declined
    position = find(declined, user, item)
    if position == ABSENT:
        shown = find(history.shown, user, item)
        if shown != ABSENT:
            remove_pass(tables, history.shown, user, shown)
        _count(tables, user, item, 1)
        entry = declined.details[append(declined, user, item)]
        entry.time, entry.liked, entry.disliked = time, liked_at, NEVER
    else:
        entry = declined.details[move_to_end(declined, user, position)]
    if time >= entry.time:
        entry.time, entry.grade = time, grade
    if disliked:
        entry.disliked = max(entry.disliked, time)
    if declined.spans[user].size > history.window:
        remove_pass(tables, declined, user, _least_needed_decline(history, user))


@step
def _least_needed_decline(history: History, user: int) -> int:
    """The position of the oldest unlike. A dislike gives way only to other dislikes."""
    start = history.declined.spans[user].start
    for place, entry in enumerate(details_of(history.declined, user)):
        if not is_disliked(entry):
            return int64(start + place)
    return int64(start)


@step
def show(tables: Tables, user: int, item: int, time: int) -> None:
    history = tables.history
    shown, liked = history.shown, find(history.liked, user, item)
    if liked != ABSENT:
        like = history.liked.details[liked]
        if time <= like.time and not like.followed_impression:
            like.followed_impression = True
            history.totals[0].followed_impression += 1
        return
    if find(history.declined, user, item) != ABSENT:
        return
    note_shown(history.users[user])
    position = find(shown, user, item)
    if position == ABSENT:
        _count(tables, user, item, 1)
        entry = shown.details[append(shown, user, item)]
        entry.minute, entry.impressions = time // MINUTE, 1
    else:
        entry = shown.details[move_to_end(shown, user, position)]
        entry.minute, entry.impressions = max(entry.minute, time // MINUTE), entry.impressions + 1
    if shown.spans[user].size > history.impression_window:
        remove_pass(tables, shown, user, shown.spans[user].start)
