"""LCF's score of every item for a user: CTR(j) + p/n · Σ r_i(j), over their n liked items i.

Where everyone is exposed, the work is the sum of the shares |L(i)∩L(j)| / |L(i)|. These are whole
numbers of a unit, so each way of adding them up gives the same bits.
"""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, int64, kernel, step, uint64
from antrail.state.arrays.ragged import keys_of, prefetch_ahead
from antrail.state.arrays.simd import element, filled, row_of
from antrail.state.core.history import History
from antrail.state.models.lcf.correlation import (
    PairCounts,
    Tallies,
    add_logged_correlations,
    click_rate,
)

# The users who share one pass over all likes.
GROUP_SIZE = 16
# The scores that stay in the nearest cache while stored rows are added to them.
_COLUMNS = 2048
# Whole numbers of up to this many bits add up exactly in a float64.
_EXACT_BITS = 51

# Measured costs, in cells of a stored row. A user who is scored alone pays for each liker of an
# unstored item. One in a group pays for each like, item and user of the whole state.
_COST_OF_LIKER = 180
_GROUP_COST_OF_LIKE, _GROUP_COST_OF_ITEM, _GROUP_COST_OF_USER = 0.4, 7, 3


class LcfScratch(NamedTuple):
    tallies: Tallies
    # By item: CTR(j).
    rates: Array
    # By user, and all zeros between uses: what their likes count. `voters` lists who has any.
    votes: Array
    voters: Array
    # The users of a group, if one is being scored, with a row of sums for each.
    group: Array
    group_sums: Array


def new_lcf_scratch(users: int, items: int) -> LcfScratch:
    return LcfScratch(
        tallies=Tallies(np.zeros(items, np.int32), np.zeros(items, np.int32)),
        rates=np.zeros(items),
        votes=np.zeros(users),
        voters=np.zeros(users + 1, np.uint32),
        group=np.zeros(0, np.int64),
        group_sums=np.zeros((0, 0)),
    )


def longest_history_alone(counts: PairCounts) -> float:
    """The length of history at which scoring it alone costs as much as in a group."""
    items, totals = counts.parameters.items, counts.history.totals[0]
    likes = counts.history.likes.astype(np.float64)
    alone = (likes * np.where(counts.cache.slots, items, _COST_OF_LIKER * likes)).sum()
    in_group = _GROUP_COST_OF_LIKE * totals["likes"] + _GROUP_COST_OF_ITEM * items
    in_group += _GROUP_COST_OF_USER * totals["users"]
    return float(in_group * totals["likes"] / max(alone, 1))


@step
def score_alone(counts: PairCounts, scratch: LcfScratch, liked: Array, scores: Array) -> None:
    if counts.parameters.logged:
        _score_by_logged_exposure(counts, scratch.rates, liked, scores)
    else:
        _sum_stored_rows(counts, liked, scores)
        _add_unstored_rows(counts, scratch, liked, scores)
        turn_sums_into_scores(counts, liked, scores)


@kernel
def score_every_item(counts: PairCounts, scratch: LcfScratch, liked: Array, scores: Array) -> None:
    """scores[j] = CTR(j) + p/n · Σ r_i(j), over the n items i in `liked`"""
    score_alone(counts, scratch, liked, scores)


@step
def _score_by_logged_exposure(
    counts: PairCounts, rates: Array, liked: Array, scores: Array
) -> None:
    for item in range(len(scores)):
        rates[item], scores[item] = click_rate(counts.history, counts.parameters, item), 0.0
    for source in liked:
        add_logged_correlations(counts, int64(source), rates, scores)
    weight = counts.parameters.p / max(len(liked), 1)
    for item in range(len(scores)):
        scores[item] = rates[item] + weight * scores[item]


@step
def _unit(liked: Array) -> float:
    """The largest that keeps a sum over these items exact."""
    return float(2.0 ** (_EXACT_BITS - np.ceil(np.log2(len(liked) + 1))))


@step
def _share(history: History, theta2: int, source: int, unit: float) -> float:
    """What each of the source's likers counts."""
    likes = history.likes[source]
    return float(np.rint(unit / likes)) if likes > theta2 else 0.0


@step
def _sum_stored_rows(counts: PairCounts, liked: Array, scores: Array) -> None:
    cache, unit = counts.cache, _unit(liked)
    for start in range(0, len(scores), _COLUMNS):
        sums = scores[start : start + _COLUMNS]
        sums[:] = 0
        for source in liked:
            if cache.slots[source]:
                share = _share(counts.history, counts.parameters.theta2, source, unit)
                row = cache.liked[cache.slots[source]][start:]
                for column in range(len(sums)):
                    sums[column] += row[column] * share


@step
def _add_unstored_rows(
    counts: PairCounts, scratch: LcfScratch, liked: Array, scores: Array
) -> None:
    """The rows are summed together, reading each of their users' histories once."""
    history, unit, voters = counts.history, _unit(liked), 0
    for source in liked:
        share = _share(history, counts.parameters.theta2, source, unit)
        if share and not counts.cache.slots[source]:
            for user in keys_of(history.likers, source):
                scratch.voters[voters] = user
                voters += scratch.votes[user] == 0
                scratch.votes[user] += share
    for index, user in enumerate(scratch.voters[:voters]):
        prefetch_ahead(history.liked, scratch.voters[:voters], index)
        vote, scratch.votes[user] = scratch.votes[user], 0
        for item in keys_of(history.liked, user):
            scores[item] += vote


@kernel
def sum_for_group(history: History, theta2: int, users: Array, votes: Array, sums: Array) -> None:
    """sums[u, j] = Σ |L(i)∩L(j)| / |L(i)| over the items i of users[u], in that user's unit

    An item's sum is that of its likers' votes, and one vector holds a liker's for the whole group.
    """
    votes[:] = 0
    for index, user in enumerate(users):
        liked = keys_of(history.liked, user)
        unit = _unit(liked)
        for source in liked:
            share = _share(history, theta2, source, unit)
            for liker in keys_of(history.likers, source):
                votes[liker, uint64(index)] += share
    for item in range(sums.shape[1]):
        total = filled(0.0, GROUP_SIZE)
        for liker in keys_of(history.likers, item):
            total += row_of(votes, int64(liker), GROUP_SIZE)
        for index in range(GROUP_SIZE):
            sums[index, uint64(item)] = element(total, index)


@step
def turn_sums_into_scores(counts: PairCounts, liked: Array, scores: Array) -> None:
    history, parameters, counted = counts.history, counts.parameters, 0
    for source in liked:
        counted += history.likes[source] > parameters.theta2
    weight = parameters.p / max(len(liked), 1)
    per_like = (1 - weight * counted) / max(history.totals[0].users, 1)
    per_unit = weight / _unit(liked)
    for item in range(len(scores)):
        scores[item] = history.likes[item] * per_like + scores[item] * per_unit
