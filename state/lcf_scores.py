"""LCF's score of every item, CTR(j) + p/n · Σ r_i(j), for many users at once.

Where everyone is exposed, the work is the sum of the shares |L(i)∩L(j)| / |L(i)|. These are whole
numbers of a unit, so each way of adding them up gives the same bits.
"""

from typing import NamedTuple

import numpy as np

from antrail.state import ragged
from antrail.state.compiled import Array, int64, kernel, step, uint64
from antrail.state.desk import Desk, Terms
from antrail.state.history import History
from antrail.state.lcf import score_by_logged_exposure
from antrail.state.ragged import keys_of, prefetch_ahead
from antrail.state.vectors import (
    aligned_zeros,
    as_float64,
    element,
    filled,
    load,
    row_of,
    set_row,
    store,
)

# The columns of the stored rows that all users of a group add up while they are in the cache.
_TILE = 64
_MOST_SCORES = 1 << 20
# With fewer stored rows each than this, users share too few to make up for a large sheet.
_FEW_ROWS = 16
# The users who share one pass over all likes. It pays once the likers of each one's unstored items
# are more than this share of all users.
_ABREAST = 16
_WIDE_REACH = 1 / 48
_SAMPLE = 32


class Sheet(NamedTuple):
    """A row of scores for each user of a group, and the scratch space to fill them."""

    scores: Array
    # The stored rows to add up, user after user.
    slots: Array
    shares: Array
    ends: Array
    # A copy of some columns of all stored rows, which stays in the cache. Empty for a lone user.
    tile: Array
    # For users abreast, what each other user's likes count. Else it has no rows.
    votes: Array


def new_sheet(history: History, terms: Terms, desk: Desk, users: Array) -> Sheet:
    """Laid out for the quickest way to score these users."""
    group, voters, slots = 1, 0, 0
    if len(users) >= _ABREAST and not terms.logged:
        sample = users[:: 1 + len(users) // _SAMPLE]
        sources = history.liked.keys[ragged.positions(history.liked, sample)]
        unstored = sources[history.pairs.slots[sources] == 0]
        reach = history.likes[unstored].sum() / len(sample)
        if reach > _WIDE_REACH * history.totals["users"][0]:
            group, voters = _ABREAST, len(history.users)
        elif len(sources) - len(unstored) > _FEW_ROWS * len(sample):
            group = min(len(users), 1 + _MOST_SCORES // terms.items)
            slots = int(history.pairs.slots.max()) + 1
            slots *= slots < group * _FEW_ROWS
    scores = np.empty((group, terms.items)) if group > 1 else desk.scores[None, : terms.items]
    most = int(np.sort(history.liked.spans["size"][users])[-group:].sum())
    rows = np.empty(most, np.uint32), np.empty(most), np.zeros(group + 1, np.int64)
    tile = aligned_zeros((slots, _TILE), np.int32)
    return Sheet(scores, *rows, tile, aligned_zeros((voters, _ABREAST), np.float64))


@kernel
def score_users(history: History, terms: Terms, desk: Desk, users: Array, sheet: Sheet) -> None:
    """Fill a row of the sheet with each user's predicted click probabilities."""
    if terms.logged:
        for index, user in enumerate(users):
            score_by_logged_exposure(history, terms, desk, user, sheet.scores[index])
        return
    if len(sheet.votes):
        _sum_abreast(history, terms, users, sheet)
    else:
        _sum_stored_rows(history, terms, users, sheet)
    for index, user in enumerate(users):
        liked, scores = keys_of(history.liked, user), sheet.scores[index]
        if not len(sheet.votes):
            _add_unstored_rows(history, terms, desk, liked, scores)
        _finish(history, terms, liked, scores)


@step
def _unit(liked: Array) -> float:
    """The largest that keeps a sum over these items exact."""
    return float(2.0 ** (51 - np.ceil(np.log2(len(liked) + 1))))


@step
def _share(history: History, terms: Terms, source: int, unit: float) -> float:
    """What each of the source's likers counts."""
    likes = history.likes[source]
    return float(np.rint(unit / likes)) if likes > terms.theta2 else 0.0


@step
def _sum_stored_rows(history: History, terms: Terms, users: Array, sheet: Sheet) -> None:
    pairs, count = history.pairs, 0
    for index, user in enumerate(users):
        liked = keys_of(history.liked, user)
        unit = _unit(liked)
        for source in liked:
            sheet.slots[count] = pairs.slots[source]
            sheet.shares[count] = _share(history, terms, source, unit)
            count += pairs.slots[source] != 0
        sheet.ends[index + 1] = count
    for start in range(0, terms.items, _TILE):
        for slot in range(len(sheet.tile)):
            set_row(sheet.tile, slot, load(pairs.liked[slot], start, _TILE))
        rows, column = (sheet.tile, 0) if len(sheet.tile) else (pairs.liked, start)
        for index in range(len(users)):
            sums = filled(0.0, _TILE)
            for term in range(uint64(sheet.ends[index]), uint64(sheet.ends[index + 1])):
                counts = load(rows[sheet.slots[term]], column, _TILE)
                sums += as_float64(counts) * sheet.shares[term]
            store(sheet.scores[index], start, sums)


@step
def _add_unstored_rows(
    history: History, terms: Terms, desk: Desk, liked: Array, scores: Array
) -> None:
    """The rows are summed together, reading each of their users' histories once."""
    unit, voters = _unit(liked), 0
    for source in liked:
        share = _share(history, terms, source, unit)
        if share and not history.pairs.slots[source]:
            for user in keys_of(history.likers, source):
                desk.touched_users[voters] = user
                voters += desk.votes[user] == 0
                desk.votes[user] += share
    for index, user in enumerate(desk.touched_users[:voters]):
        prefetch_ahead(history.liked, desk.touched_users[:voters], index)
        vote, desk.votes[user] = desk.votes[user], 0
        for item in keys_of(history.liked, user):
            scores[item] += vote


@step
def _sum_abreast(history: History, terms: Terms, users: Array, sheet: Sheet) -> None:
    """An item's sum is that of its likers' votes, which a vector holds for the whole group."""
    votes = sheet.votes
    votes[:] = 0
    for index, user in enumerate(users):
        liked = keys_of(history.liked, user)
        unit = _unit(liked)
        for source in liked:
            share = _share(history, terms, source, unit)
            for liker in keys_of(history.likers, source):
                votes[liker, uint64(index)] += share
    for item in range(terms.items):
        sums = filled(0.0, _ABREAST)
        for liker in keys_of(history.likers, item):
            sums += row_of(votes, int64(liker), _ABREAST)
        for index in range(_ABREAST):
            sheet.scores[index, uint64(item)] = element(sums, index)


@step
def _finish(history: History, terms: Terms, liked: Array, scores: Array) -> None:
    """Turn the sums of shares into scores."""
    counted = 0
    for source in liked:
        counted += history.likes[source] > terms.theta2
    weight = terms.p / max(len(liked), 1)
    per_like = (1 - weight * counted) / max(history.totals[0].users, 1)
    per_unit = weight / _unit(liked)
    for item in range(len(scores)):
        scores[item] = history.likes[item] * per_like + scores[item] * per_unit
