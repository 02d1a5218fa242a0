"""IACF (Wang, Liao, Wu and Wu, Algorithm 4): ACF with one pheromone type for each cluster of users.

Users are clustered by spherical k-means once the warm-up's likes have arrived. From then on, at
each like, the user joins the centroid nearest to their recent items, and the like is added to it.
Until then, it answers with ACF's pheromones.
"""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays import ragged
from antrail.state.arrays.array_tree import PerItem, Unsaved
from antrail.state.arrays.jit import Array, float64, int32, int64, kernel, prefetch, step
from antrail.state.arrays.ragged import keys_of
from antrail.state.arrays.simd import WIDTH, filled, load, store
from antrail.state.core.event_rows import EventRows
from antrail.state.core.history import History
from antrail.state.core.settings import ModelSettings
from antrail.state.models.acf import model as acf
from antrail.state.models.acf import update
from antrail.state.models.acf.similarity import CosineScratch, new_cosine_scratch
from antrail.state.models.acf.update import Pheromones
from antrail.state.scoring.model import Attribution, LikeChange, Model
from antrail.state.scoring.request import Request

_K_MEANS_ROUNDS = 10
_RECENT_LIKES = 16
_PREFETCHED_ROWS = 2

# What an event does to the pheromones. A first like is `_FIRST_LIKE` plus its cluster.
_NOTHING, _REPEAT, _FIRST_LIKE = range(3)


class Clusters(NamedTuple):
    """`centroids[j, c]` counts item j's likes in cluster c; `squares[c]` sums their squares."""

    pheromones: Pheromones
    centroids: PerItem
    squares: Array
    ready: Array
    # The learner's scratch space.
    closeness: Unsaved
    warmup: int


@step
def _count_in(clusters: Clusters, item: int, cluster: int, change: int) -> None:
    before = int64(clusters.centroids[item, cluster])
    clusters.centroids[item, cluster] += change
    clusters.squares[cluster] += (before + change) ** 2 - before**2


@step
def _nearest(clusters: Clusters, items: Array) -> int:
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
def _add_like(clusters: Clusters, history: History, like: LikeChange) -> None:
    like.record.cluster = 0
    if clusters.ready[0]:
        cluster = _nearest(clusters, keys_of(history.liked, like.user)[-_RECENT_LIKES:])
        like.record.cluster, like.notes.iacf = cluster, _FIRST_LIKE + cluster
        _count_in(clusters, like.item, cluster, 1)


@step
def _repeat_like(clusters: Clusters, history: History, like: LikeChange) -> None:
    if clusters.ready[0] and like.is_newest:
        like.notes.iacf = _REPEAT


@step
def _withdraw_like(clusters: Clusters, history: History, like: LikeChange) -> None:
    if clusters.ready[0]:
        _count_in(clusters, like.item, int64(like.record.cluster), -1)


@step
def _prefetch(clusters: Clusters, history: History, user: int, item: int) -> None:
    centroids = clusters.centroids
    prefetch(centroids[item], 0)
    for other in keys_of(history.liked, user)[-_RECENT_LIKES:]:
        prefetch(centroids[other], 0)
        prefetch(centroids[other], centroids.shape[1] - 1)


@step
def _is_due(clusters: Clusters, history: History) -> bool:
    return bool(not clusters.ready[0] and history.totals[0].likes >= clusters.warmup)


@kernel
def _move_pheromones(
    pheromones: Pheromones, users: Array, items: Array, weights: Array, notes: Array
) -> None:
    """ACF's update for each row, where the type that a user offers is that of their cluster."""
    for row, note in enumerate(notes):
        if note == _NOTHING:
            continue
        ahead, weight = min(row + _PREFETCHED_ROWS, len(notes) - 1), float64(weights[row])
        update.prefetch_vector(pheromones.users, users[ahead])
        update.prefetch_vector(pheromones.items, items[ahead])
        if note == _REPEAT:
            update.update_user(pheromones, users[row], items[row], weight)
        else:
            cluster = int64(note) - _FIRST_LIKE
            update.exchange(pheromones, users[row], items[row], cluster, weight, weight)


@kernel
def _k_means(clusters: Clusters, history: History, users: Array, membership: Array) -> None:
    """In turn: centroid[c] = Σ likes of its members; membership[u] = argmax cos(u, centroid[c])"""
    for round_number in range(_K_MEANS_ROUNDS + 1):
        clusters.centroids[:], clusters.squares[:] = 0, 0
        for user in users:
            if membership[user] >= 0:
                for item in keys_of(history.liked, user):
                    _count_in(clusters, int64(item), membership[user], 1)
        if round_number < _K_MEANS_ROUNDS:
            for user in users:
                membership[user] = _nearest(clusters, keys_of(history.liked, user))


@step
def pheromones_in_use(request: Request) -> tuple[Pheromones, CosineScratch]:
    models, scratch = request.tables.models, request.scratch
    return (
        (models.iacf.pheromones, scratch.iacf)
        if models.iacf.ready[0]
        else (models.acf, scratch.acf)
    )


@step
def _score_for_user(clusters: Clusters, _: CosineScratch, request: Request, user: int) -> None:
    pheromones, scratch = pheromones_in_use(request)
    acf.offer_similar(pheromones, scratch, request, user, True, not clusters.ready[0])


@step
def _score_for_item(clusters: Clusters, _: CosineScratch, request: Request, item: int) -> None:
    pheromones, scratch = pheromones_in_use(request)
    acf.offer_similar(pheromones, scratch, request, item, False, not clusters.ready[0])


class Iacf(Model):
    name = "iacf"
    position = 4
    like_fields = (("cluster", np.uint8),)
    note_fields = (("iacf", np.int16),)
    add_like = staticmethod(_add_like)
    repeat_like = staticmethod(_repeat_like)
    withdraw_like = staticmethod(_withdraw_like)
    prefetch = staticmethod(_prefetch)
    is_due = staticmethod(_is_due)
    score_for_user = staticmethod(_score_for_user)
    score_for_item = staticmethod(_score_for_item)

    def new_state(self, settings: ModelSettings) -> Clusters:
        count = settings.iacf.clusters
        return Clusters(
            pheromones=update.new_pheromones(settings.acf, count),
            centroids=np.zeros((0, count), np.int32),
            squares=np.zeros(count, np.int64),
            ready=np.zeros(1, np.bool_),
            closeness=np.zeros(count, np.int32),
            warmup=settings.iacf.warmup,
        )

    def new_scratch(self, users: int, items: int) -> CosineScratch:
        return new_cosine_scratch(0, items)

    def run_due(self, state: Clusters, history: History) -> None:
        """Cluster the users, seeded by the longest histories, and learn their likes in order."""
        liked, sizes = history.liked, history.liked.spans["size"]
        users = np.flatnonzero(sizes)
        membership = np.full(len(sizes), -1)
        seeds = users[np.argsort(-sizes[users], kind="stable")][: len(state.squares)]
        membership[seeds] = np.arange(len(seeds))
        _k_means(state, history, users, membership)

        positions, owners = ragged.positions(liked, users), np.repeat(users, sizes[users])
        liked.details["cluster"][positions] = membership[owners]
        order = np.argsort(liked.details["time"][positions], kind="stable")
        likes, items = (
            liked.details[positions[order]],
            liked.keys[positions[order]].astype(np.int64),
        )
        notes = likes["cluster"].astype(np.int16) + _FIRST_LIKE
        _move_pheromones(state.pheromones, owners[order], items, likes["weight"].copy(), notes)
        state.ready[0] = True

    def learn_rows(self, state: Clusters, rows: EventRows) -> None:
        """No other model reads these pheromones, so they can follow later."""
        notes = rows.notes["iacf"].copy()
        _move_pheromones(state.pheromones, rows.users, rows.items, rows.weights, notes)

    def with_visitor(self, state: Clusters, scratch: CosineScratch, items: Array) -> CosineScratch:
        return acf.with_visitor(state.pheromones, scratch, items)

    def explain_for_user(
        self, request: Request, user: int, items: Array
    ) -> list[Attribution | None]:
        return acf.explain_for_user(*pheromones_in_use(request), request, user, items)

    def explain_for_item(
        self, request: Request, source: int, items: Array
    ) -> list[Attribution | None]:
        return acf.explain_for_item(*pheromones_in_use(request), source, items)


MODEL = Iacf()
