"""Predicts ratings from the live state."""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays import ragged
from antrail.state.arrays.jit import Array, kernel, step
from antrail.state.arrays.ragged import Ragged, details_of, keys_of
from antrail.state.core.ids import UNKNOWN
from antrail.state.models.acf import similarity
from antrail.state.models.acf.update import Vectors
from antrail.state.ratings.biases import Ratings, overall_mean

PAPER_NEIGHBOURS = 20
# Only an item's newest raters are read, which bounds the cost of a prediction.
_MOST_RATERS = 1000


class Shrinkage(NamedTuple):
    """A correlation over n shared ratings counts n / (n + overlap) of itself and is then squared.
    The neighbours' mean starts from zero with the weight `prior`, and `share` of it is used."""

    overlap: float
    prior: float
    share: float


BY_ITEMS = Shrinkage(100.0, 0.02, 0.9)
BY_USERS = Shrinkage(100.0, 0.02, 0.4)
_AGREEMENT = np.dtype([(name, np.float64) for name in ("count", "product", "own", "other")])


def by_neighbours(ratings: Ratings, places: Array, user: int, item: int) -> float:
    """Biases, plus the residuals of the items and users whose residuals correlate with these.

    `places` is scratch space by item, all zeros before and after.
    """
    if UNKNOWN in (user, item):
        return _baseline(ratings, user, item)
    items, own = ragged.read(ratings.by_user, user)
    users, theirs = (part[-_MOST_RATERS:] for part in ragged.read(ratings.by_item, item))
    mean, user_biases, item_biases = _biases(ratings)
    own_residuals = own["value"] - (mean + user_biases[user] + item_biases[items])
    their_residuals = theirs["value"] - (mean + user_biases[users] + item_biases[item])
    with_items, with_users = np.zeros(len(items), _AGREEMENT), np.zeros(len(users), _AGREEMENT)
    places[items] = np.arange(1, len(items) + 1)
    places[item] = 0
    _compare(ratings, places, user, users, own_residuals, their_residuals, with_items, with_users)
    places[items] = 0
    return (
        _baseline(ratings, user, item)
        + _shrunk_mean(with_items, own_residuals, BY_ITEMS)
        + _shrunk_mean(with_users, their_residuals, BY_USERS)
    )


def by_pheromones(ratings: Ratings, by_type: Array, user: int, item: int) -> float:
    """The ACF paper's Algorithm 2, with the nearest neighbours among those that have a rating."""
    if UNKNOWN in (user, item):
        return _baseline(ratings, user, item)
    signed = ratings.signed
    by_users = _deviation(
        by_type,
        signed.users,
        user,
        ragged.read(ratings.by_item, item),
        ratings.by_user,
        ratings.user_sums,
    )
    by_items = _deviation(
        by_type,
        signed.items,
        item,
        ragged.read(ratings.by_user, user),
        ratings.by_item,
        ratings.item_sums,
    )
    return _biases(ratings)[0] + by_users + by_items


def _deviation(
    by_type: Array,
    vectors: Vectors,
    row: int,
    rated: tuple[Array, Array],
    lists: Ragged,
    sums: Array,
) -> float:
    others = rated[0].astype(np.int64)
    similarities = np.where(
        others == row, 0, similarity.cosines(vectors, row, vectors, others, by_type)
    )
    nearest = np.argsort(-similarities, kind="stable")[:PAPER_NEIGHBOURS]
    means = sums["value"][others[nearest]] / lists.spans["size"][others[nearest]]
    weights = np.abs(similarities[nearest])
    total = weights.sum()
    return float(weights @ (rated[1]["value"][nearest] - means) / total) if total else 0.0


def _biases(ratings: Ratings) -> tuple[float, Array, Array]:
    count, total, *_ = ratings.totals[0].item()
    return total / count, ratings.user_sums["bias"], ratings.item_sums["bias"]


def _baseline(ratings: Ratings, user: int, item: int) -> float:
    mean, user_biases, item_biases = _biases(ratings)
    user_bias = 0.0 if user == UNKNOWN else user_biases[user]
    return float(mean + user_bias + (0.0 if item == UNKNOWN else item_biases[item]))


def _shrunk_mean(agreements: Array, residuals: Array, shrinkage: Shrinkage) -> float:
    spread = np.sqrt(agreements["own"] * agreements["other"]) + 1e-12
    support = agreements["count"] / (agreements["count"] + shrinkage.overlap)
    weights = (np.maximum(agreements["product"], 0) / spread * support) ** 2
    return float(shrinkage.share * (weights @ residuals) / (weights.sum() + shrinkage.prior))


@step
def _agree(agreements: Array, index: int, own: float, other: float) -> None:
    agreement = agreements[index]
    agreement.count += 1
    agreement.product += own * other
    agreement.own += own * own
    agreement.other += other * other


@kernel
def _compare(
    ratings: Ratings,
    places: Array,
    user: int,
    raters: Array,
    own_residuals: Array,
    their_residuals: Array,
    with_items: Array,
    with_users: Array,
) -> None:
    """agreement = (n, Σ xy, Σ x², Σ y²), over pairs of residuals x and y

    Reads each rater's ratings of the user's items, whose `places` count from 1. Each such rating
    compares that item with the one to predict, and that rater with the user."""
    for index, rater in enumerate(raters):
        if rater == user:
            continue
        expected = overall_mean(ratings) + ratings.user_sums[rater].bias
        entries = details_of(ratings.by_user, rater)
        for position, item in enumerate(keys_of(ratings.by_user, rater)):
            if places[item]:
                residual = entries[position].value - expected - ratings.item_sums[item].bias
                _agree(with_items, places[item] - 1, their_residuals[index], residual)
                _agree(with_users, index, own_residuals[places[item] - 1], residual)
