"""LCF's score of every item, CTR(j) + p/n · Σ r_i(j), for many users at once.

Where everyone is exposed, the work is the sum of the shares |L(i)∩L(j)| / |L(i)|. These are whole
numbers of a unit, so each way of adding them up gives the same bits.
"""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, int64, kernel, step, uint64
from antrail.state.scoring.request import Desk, Terms
from antrail.state.core.history import History
from antrail.state.models.lcf.correlation import score_by_logged_exposure
from antrail.state.arrays.ragged import keys_of, prefetch_ahead
from antrail.state.arrays.simd import aligned_zeros, element, filled, row_of

# The scores that stay in the nearest cache while stored rows are added to them.
_COLUMNS = 2048
# The users who share one pass over all likes.
_ABREAST = 16
# Measured costs, in cells of a stored row. Alone, a user pays for each liker of an unstored item.
_PER_LIKER = 180
# Abreast, they pay for each like, item and user of the whole state.
_PER_LIKE, _PER_ITEM, _PER_USER = 0.4, 7, 3


class Sheet(NamedTuple):
    """A row of scores for each user of a group."""

    scores: Array
    # For users abreast, what each other user's likes count. For a user alone it has no rows.
    votes: Array


def lone_sheet(terms: Terms, desk: Desk) -> Sheet:
    return Sheet(desk.scores[None, : terms.items], np.zeros((0, _ABREAST)))


def sheets_for(
    history: History, terms: Terms, desk: Desk, users: Array, user_rows: int
) -> list[tuple[Array, Sheet]]:
    """The quickest way to score these users: places in `users`, and the sheet for them."""
    places, abreast = np.arange(len(users)), 0
    if len(users) >= _ABREAST and not terms.logged:
        sizes = history.liked.spans["size"][users]
        places = np.argsort(-sizes)
        long = np.count_nonzero(sizes > _longest_alone(history, terms))
        abreast = _ABREAST * round(long / _ABREAST)
    sheets = [(places[abreast:], lone_sheet(terms, desk))]
    if abreast:
        votes = aligned_zeros((user_rows, _ABREAST), np.float64)
        sheets.append((places[:abreast], Sheet(np.empty((_ABREAST, terms.items)), votes)))
    return sheets


def _longest_alone(history: History, terms: Terms) -> float:
    """The length of history at which scoring it alone costs as much as abreast."""
    likes, totals = history.likes.astype(np.float64), history.totals[0]
    alone = (likes * np.where(history.pairs.slots, terms.items, _PER_LIKER * likes)).sum()
    abreast = _PER_LIKE * totals["likes"] + _PER_ITEM * terms.items + _PER_USER * totals["users"]
    return float(abreast * totals["likes"] / max(alone, 1))


@kernel
def score_users(history: History, terms: Terms, desk: Desk, users: Array, sheet: Sheet) -> None:
    """Fill a row of the sheet with each user's predicted click probabilities."""
    if len(sheet.votes):
        _sum_abreast(history, terms, users, sheet)
    for index, user in enumerate(users):
        liked, scores = keys_of(history.liked, user), sheet.scores[index]
        if terms.logged:
            score_by_logged_exposure(history, terms, desk, user, scores)
            continue
        if not len(sheet.votes):
            _sum_stored_rows(history, terms, liked, scores)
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
def _sum_stored_rows(history: History, terms: Terms, liked: Array, scores: Array) -> None:
    pairs, unit = history.pairs, _unit(liked)
    for start in range(0, len(scores), _COLUMNS):
        sums = scores[start : start + _COLUMNS]
        sums[:] = 0
        for source in liked:
            if pairs.slots[source]:
                share = _share(history, terms, source, unit)
                counts = pairs.liked[pairs.slots[source]][start:]
                for column in range(len(sums)):
                    sums[column] += counts[column] * share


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
