"""IACF (Wang, Liao, Wu and Wu, Algorithm 4): one pheromone type for each cluster of users.

Users are clustered by spherical k-means once the warm-up's likes have arrived. From then on, at
each like, the user joins the centroid nearest to their recent items, and the like is added to it.
"""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays import ragged
from antrail.state.arrays.array_tree import PerItem, Unsaved
from antrail.state.arrays.jit import Array, float64, int32, int64, kernel, step
from antrail.state.core.history import History
from antrail.state.models.acf.update import Pheromones, exchange, new_pheromones, prefetch_vector, update_user
from antrail.state.arrays.ragged import keys_of
from antrail.state.core.settings import ModelSettings
from antrail.state.arrays.simd import WIDTH, filled, load, store

_ROUNDS = 10
RECENT_LIKES = 16
# In place of a cluster: a repeated like, and a row that moves no pheromones.
REPEAT, IDLE = -1, -2


class Clusters(NamedTuple):
    """`centroids[j, c]` counts item j's likes in cluster c; `squares[c]` sums their squares."""

    colony: Pheromones
    centroids: PerItem
    squares: Array
    ready: Array
    closeness: Unsaved
    warmup: int


def new_clusters(settings: ModelSettings) -> Clusters:
    count = settings.iacf.clusters
    return Clusters(
        colony=new_pheromones(settings.acf, count),
        centroids=np.zeros((0, count), np.int32),
        squares=np.zeros(count, np.int64),
        ready=np.zeros(1, np.bool_),
        closeness=np.zeros(count, np.int32),
        warmup=settings.iacf.warmup,
    )


@step
def is_due(clusters: Clusters, history: History) -> bool:
    return bool(not clusters.ready[0] and history.totals[0]["likes"] >= clusters.warmup)


@step
def count_in(clusters: Clusters, item: int, cluster: int, change: int) -> None:
    before = int64(clusters.centroids[item, cluster])
    clusters.centroids[item, cluster] += change
    clusters.squares[cluster] += (before + change) ** 2 - before**2


@step
def nearest(clusters: Clusters, items: Array) -> int:
    """The centroid with the highest cosine, or the smallest one if none shares an item."""
    closeness, squares = clusters.closeness, clusters.squares
    for start in range(0, len(closeness), WIDTH):
        shared = filled(int32(0), WIDTH)
        for item in items:
            shared += load(clusters.centroids[item], start, WIDTH)
        store(closeness, start, shared)
    best, best_score = 0, -np.inf
    for cluster in range(len(closeness)):
        size = squares[cluster] + 1.0
        score = float(closeness[cluster]) ** 2 / size if closeness[cluster] else -size
        if score > best_score:
            best, best_score = cluster, score
    return best


@step
def join(clusters: Clusters, history: History, user: int, position: int) -> int:
    """Add the user's newest like, which is at `position`, to a centroid. Returns that cluster."""
    cluster = nearest(clusters, keys_of(history.liked, user)[-RECENT_LIKES:])
    history.liked.details[position].cluster = cluster
    count_in(clusters, int64(history.liked.keys[position]), cluster, 1)
    return cluster


@kernel
def fold_pheromones(
    colony: Pheromones, users: Array, items: Array, weights: Array, joined: Array
) -> None:
    """No other model reads these, so they can follow once the rows have been folded."""
    for row, cluster in enumerate(joined):
        if cluster == IDLE:
            continue
        ahead, weight = min(row + 2, len(joined) - 1), float64(weights[row])
        prefetch_vector(colony.users, users[ahead])
        prefetch_vector(colony.items, items[ahead])
        if cluster == REPEAT:
            update_user(colony, users[row], items[row], weight)
        else:
            exchange(colony, users[row], items[row], int64(cluster), weight, weight)


def start(clusters: Clusters, history: History) -> None:
    """Cluster the users, seeded by the longest histories, and learn their likes in time order."""
    sizes = history.liked.spans["size"]
    users = np.flatnonzero(sizes)
    membership = np.full(len(sizes), -1)
    seeds = users[np.argsort(-sizes[users], kind="stable")][: len(clusters.squares)]
    membership[seeds] = np.arange(len(seeds))
    _k_means(clusters, history, users, membership)
    positions = ragged.positions(history.liked, users)
    owners = np.repeat(users, sizes[users])
    history.liked.details["cluster"][positions] = membership[owners]
    order = np.argsort(history.liked.details["time"][positions], kind="stable")
    likes, items = history.liked.details[positions[order]], history.liked.keys[positions[order]]
    meetings = owners[order], items.astype(np.int64), likes["weight"].copy()
    fold_pheromones(clusters.colony, *meetings, likes["cluster"].astype(np.int16))
    clusters.ready[0] = True


@kernel
def _k_means(clusters: Clusters, history: History, users: Array, membership: Array) -> None:
    for round_number in range(_ROUNDS + 1):
        clusters.centroids[:], clusters.squares[:] = 0, 0
        for user in users:
            if membership[user] >= 0:
                for item in keys_of(history.liked, user):
                    count_in(clusters, int64(item), membership[user], 1)
        if round_number < _ROUNDS:
            for user in users:
                membership[user] = nearest(clusters, keys_of(history.liked, user))
