"""Adds, repeats and withdraws likes, and tells the models of each."""

from typing import Any

from antrail.state.arrays.jit import float64, int64, step, subroutine
from antrail.state.arrays.ragged import ABSENT, find, move_to_end
from antrail.state.core.activity import reading_at
from antrail.state.core.dating import date_item, date_like, renews
from antrail.state.core.event_rows import EventRows
from antrail.state.core.freshness import note_age, settle
from antrail.state.core.history import append_like, note_page_liked, remove_like
from antrail.state.core.support import (
    ENOUGH_SUPPORT,
    FIRST_ACCOUNTS,
    FULL_VOTE,
    add_votes,
    note_like,
    share_of,
    vote_of,
)
from antrail.state.learning.passes import remove_pass
from antrail.state.live import registry
from antrail.state.live.tables import Tables
from antrail.state.scoring.model import LikeChange


@step
def apply_like(tables: Tables, rows: EventRows, row: int, grade: int) -> None:
    history, user, item, time = tables.history, rows.users[row], rows.items[row], rows.times[row]
    note_like(history.users[user], reading_at(tables.dating.clock[0], time))
    position = find(history.liked, user, item)
    if position != ABSENT:
        _repeat(tables, rows, row, grade, position)
        return
    declined, shown = find(history.declined, user, item), find(history.shown, user, item)
    if declined != ABSENT:
        decline = history.declined.details[declined]
        if time < decline.time:
            decline.liked = max(decline.liked, time)
            return
        remove_pass(tables, history.declined, user, declined)
    if shown != ABSENT:
        remove_pass(tables, history.shown, user, shown)
    note_page_liked(history.users[user], shown != ABSENT)
    _add(tables, rows, row, grade, shown != ABSENT)
    if history.liked.spans[user].size > history.window:
        withdraw_like(tables, user, history.liked.spans[user].start)


@step
def _add(tables: Tables, rows: EventRows, row: int, grade: int, was_shown: bool) -> None:
    history, user, item, time = tables.history, rows.users[row], rows.items[row], rows.times[row]
    moment, weight = reading_at(tables.dating.clock[0], time), float64(rows.weights[row])
    date_item(tables.dating, history, item, moment)
    like = history.liked.details[append_like(history, user, item)]
    like.time, like.grade, like.followed_impression = time, grade, was_shown
    history.totals[0].followed_impression += was_shown
    _count(tables, user, item, like, moment, weight)
    settle(tables.freshness.dates[item], tables.dating.clock[0])
    if tables.support.votes[item] >= ENOUGH_SUPPORT:
        account = history.users[user]
        note_age(tables, item, account.number, share_of(account, int64(like.vote)))
    change = LikeChange(user, item, like, weight, True, False, 0.0, 0, rows.notes[row])
    registry.add_like((tables.models, history, change))


@subroutine
def _repeat(tables: Tables, rows: EventRows, row: int, grade: int, position: int) -> None:
    liked, user, item, time = (
        tables.history.liked,
        rows.users[row],
        rows.items[row],
        rows.times[row],
    )
    moment, weight = reading_at(tables.dating.clock[0], time), float64(rows.weights[row])
    like = liked.details[position]
    amount, seconded = float64(like.amount), like.seconded
    is_newest, is_renewed = time >= like.time, renews(tables.dating, like, moment, weight)
    if is_renewed:
        _discount(tables, item, like)
        _count(tables, user, item, like, max(moment, like.counted), weight)
    if is_newest:
        like.time, like.grade = time, grade
        like = liked.details[move_to_end(liked, user, position)]
    notes = rows.notes[row]
    change = LikeChange(user, item, like, weight, is_newest, is_renewed, amount, seconded, notes)
    registry.repeat_like((tables.models, tables.history, change))


@subroutine
def withdraw_like(tables: Tables, user: int, position: int) -> None:
    history = tables.history
    item, like = int64(history.liked.keys[position]), history.liked.details[position]
    _discount(tables, item, like)
    change = LikeChange(user, item, like, float64(like.weight), False, False, 0.0, 0, None)
    registry.withdraw_like((tables.models, history, change))
    remove_like(history, user, position)


@step
def _count(tables: Tables, user: int, item: int, like: Any, moment: int, weight: float) -> None:
    """Settle what a like, which is in the user's list, counts for and from when."""
    history, now = tables.history, tables.dating.clock[0].now
    account, others = history.users[user], history.liked.spans[user].size - 1
    like.counted, like.weight = moment, weight
    accounts = history.totals[0].accounts
    is_trusted = accounts <= FIRST_ACCOUNTS
    like.vote = FULL_VOTE if is_trusted else vote_of(account, others, accounts, now)
    like.amount = weight if is_trusted else weight * share_of(account, int64(like.vote))
    add_votes(tables.support, tables.availability, item, int64(like.vote))
    date_like(tables.dating, item, like, account.number, is_trusted)


@step
def _discount(tables: Tables, item: int, like: Any) -> None:
    add_votes(tables.support, tables.availability, item, -int64(like.vote))
    if tables.history.likes[item] == 1:
        tables.dating.newest[item].account = 0
