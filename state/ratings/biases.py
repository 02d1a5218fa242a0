"""Ratings, with each user's and item's bias from the overall mean, learned as they arrive."""

from typing import NamedTuple

import numpy as np

from antrail.eventlog.formats.batch import Kind
from antrail.state.arrays.array_tree import ItemLists, PerItem, PerUser, UserLists
from antrail.state.arrays.jit import Array, float32, float64, int64, kernel, step
from antrail.state.arrays.ragged import (
    ABSENT,
    Ragged,
    append,
    can_append,
    details_of,
    find,
    keys_of,
    new_ragged,
    remove,
)
from antrail.state.core.event_rows import EventRows, coming
from antrail.state.core.settings import ModelSettings
from antrail.state.models.acf.update import (
    Pheromones,
    drop_type,
    exchange,
    new_pheromones,
    new_vectors,
    prefetch_vector,
)

RATING = np.dtype([("time", np.int64), ("value", np.float32)])
# `residual` sums each rating less the other side's bias; `value` sums the ratings themselves.
SUMS = np.dtype([("value", np.float64), ("residual", np.float64), ("bias", np.float64)])
TOTALS = np.dtype(
    [("count", np.int64), ("sum", np.float64), ("lowest", np.float64), ("highest", np.float64)]
)
SIGNED_TYPES = 32
# A bias starts from this many ratings at the overall mean.
BIAS_PRIOR = 2.5
# Refitting only as a list grows by such a fraction keeps the cost of a rating constant.
_REFITS_PER_DOUBLING = 16


class Ratings(NamedTuple):
    by_user: UserLists
    by_item: ItemLists
    user_sums: PerUser
    item_sums: PerItem
    totals: Array
    signed: Pheromones
    window: int


def new_ratings(settings: ModelSettings) -> Ratings:
    signed = new_pheromones(settings.acf, SIGNED_TYPES)
    return Ratings(
        by_user=new_ragged(RATING),
        by_item=new_ragged(RATING),
        user_sums=np.zeros(0, SUMS),
        item_sums=np.zeros(0, SUMS),
        totals=np.zeros(1, TOTALS),
        signed=signed._replace(users=new_vectors(0, 0), items=new_vectors(0, 0)),
        window=settings.lcf.window,
    )


def ready_to_rate(ratings: Ratings) -> Ratings:
    """Signed pheromones have no width until the first rating, as most logs have none."""
    signed = ratings.signed
    if signed.users.types.shape[1]:
        return ratings
    users, items = (new_vectors(len(side.sizes), SIGNED_TYPES) for side in signed[:2])
    return ratings._replace(signed=signed._replace(users=users, items=items))


@kernel
def learn_ratings(ratings: Ratings, rows: EventRows, start: int) -> int:
    """bias = Σ (rating − mean − the other side's bias) ÷ (ratings + prior), for each user and item

    Records the ratings from `start` on. Returns where it stopped: early if a list needs room.
    """
    for row in range(start, len(rows.kinds)):
        user, item = rows.users[row], rows.items[row]
        if rows.kinds[row] == Kind.RATING:
            if not (can_append(ratings.by_user, user) and can_append(ratings.by_item, item)):
                return row
            _, next_user, next_item = coming(rows, row, 2)
            prefetch_vector(ratings.signed.users, next_user)
            prefetch_vector(ratings.signed.items, next_item)
            _rate(ratings, user, item, rows.times[row], rows.values[row])
    return len(rows.kinds)


@step
def overall_mean(ratings: Ratings) -> float:
    return float(ratings.totals[0].sum / max(ratings.totals[0].count, 1))


@step
def mean_of(lists: Ragged, sums: Array, row: int, otherwise: float) -> float:
    count = lists.spans[row].size
    return float(sums[row].value / count) if count else otherwise


@step
def _fit_bias(lists: Ragged, sums: Array, other_sums: Array, row: int, mean: float) -> None:
    """One step of alternating least squares: the best bias given those of the other side."""
    others, entries = keys_of(lists, row), details_of(lists, row)
    value = residual = 0.0
    for index in range(len(others)):
        value += entries[index].value
        residual += entries[index].value - other_sums[others[index]].bias
    sums[row].value, sums[row].residual = value, residual
    sums[row].bias = (residual - len(others) * mean) / (len(others) + BIAS_PRIOR)


@step
def _update_bias(lists: Ragged, sums: Array, other_sums: Array, row: int, mean: float) -> None:
    count = lists.spans[row].size
    if count % (1 + count // _REFITS_PER_DOUBLING) == 0:
        _fit_bias(lists, sums, other_sums, row, mean)
    else:
        sums[row].bias = (sums[row].residual - count * mean) / (count + BIAS_PRIOR)


@step
def _account(ratings: Ratings, user: int, item: int, value: float, sign: int) -> None:
    """Count a rating in or out, once the lists have gained or lost it."""
    ratings.totals[0].count += sign
    ratings.totals[0].sum += sign * value
    mean, users, items = overall_mean(ratings), ratings.user_sums, ratings.item_sums
    for own, other in ((users[user], items[item]), (items[item], users[user])):
        own.value += sign * value
        own.residual += sign * (value - other.bias)
    _update_bias(ratings.by_user, users, items, user, mean)
    _update_bias(ratings.by_item, items, users, item, mean)


@step
def remove_rating(ratings: Ratings, user: int, position: int) -> None:
    item = int64(ratings.by_user.keys[position])
    value = float64(ratings.by_user.details[position].value)
    remove(ratings.by_user, user, position)
    remove(ratings.by_item, item, find(ratings.by_item, item, user))
    drop_type(ratings.signed.items, item, user)
    _account(ratings, user, item, value, -1)


@step
def _rate(ratings: Ratings, user: int, item: int, time: int, value: float) -> None:
    """Record a rating, unless the user has a newer one for the item."""
    earlier = find(ratings.by_user, user, item)
    if earlier != ABSENT and time < ratings.by_user.details[earlier].time:
        return
    value = float64(float32(value))
    if earlier != ABSENT:
        remove_rating(ratings, user, earlier)
    for entry in (
        ratings.by_user.details[append(ratings.by_user, user, item)],
        ratings.by_item.details[append(ratings.by_item, item, user)],
    ):
        entry.time, entry.value = time, value
    totals = ratings.totals[0]
    totals.lowest = min(totals.lowest, value) if totals.count else value
    totals.highest = max(totals.highest, value) if totals.count else value
    _account(ratings, user, item, value, 1)
    # Equations 1 and 2 of the ACF paper.
    to_user = value - mean_of(ratings.by_item, ratings.item_sums, item, value)
    to_item = value - mean_of(ratings.by_user, ratings.user_sums, user, value)
    exchange(ratings.signed, user, item, user, to_user, to_item)
    if ratings.by_user.spans[user].size > ratings.window:
        remove_rating(ratings, user, ratings.by_user.spans[user].start)
