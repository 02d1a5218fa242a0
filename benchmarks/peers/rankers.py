"""The ranking peers, and the parameters that each is tuned over."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
from rtrec.models import SLIM
from scipy.linalg import lapack
from scipy.sparse import csr_matrix

from benchmarks.peers.interface import Like, Ranker, best
from benchmarks.peers.session_knn import SessionKnn

EASE_ITEMS = 4000


class Peer(NamedTuple):
    """A live peer is told of every like at once. Only some can rank for a user with no likes."""

    build: Callable[..., Ranker]
    grid: list[dict[str, Any]]
    is_live: bool = False
    is_tuned_on_test: bool = False
    serves_new_users: bool = False


class Implicit:
    def __init__(self, model: type, **parameters: Any) -> None:
        self._build = lambda: model(num_threads=1, **parameters)

    def retrain(self, likes: list[Like]) -> None:
        matrix = as_matrix(likes)
        self._width = matrix.shape[1]
        self._model = self._build()
        self._model.fit(matrix, show_progress=False)

    def rank(self, history: list[Like], n: int) -> list[int]:
        known = [like.item for like in history if like.item < self._width]
        row = csr_matrix((np.ones(len(known)), known, [0, len(known)]), (1, self._width))
        items, scores = self._model.recommend(0, row, N=n, recalculate_user=True)
        return items[scores > 0].tolist()


class Ease:
    """Steck's closed-form item model, over the most liked items since it inverts a dense matrix."""

    def __init__(self, regularization: float) -> None:
        self._regularization = regularization

    def retrain(self, likes: list[Like]) -> None:
        matrix = as_matrix(likes).astype(np.float32)
        self._items = np.argsort(-matrix.getnnz(axis=0), kind="stable")[:EASE_ITEMS]
        matrix = matrix[:, self._items]
        gram = (matrix.T @ matrix).toarray(order="F")
        gram[np.diag_indices_from(gram)] += self._regularization
        upper = lapack.spotri(lapack.spotrf(gram, overwrite_a=True)[0], overwrite_c=True)[0]
        self._weights = np.ascontiguousarray((upper + np.triu(upper, 1).T) / -upper.diagonal())

    def rank(self, history: list[Like], n: int) -> list[int]:
        owned = np.isin(self._items, [like.item for like in history])
        return self._items[best(np.where(owned, 0, self._weights[owned].sum(axis=0)), n)].tolist()


class Rtrec:
    """SLIM, fitted incrementally on the likes since its last fit, as rtrec is meant to run."""

    def __init__(self, **parameters: Any) -> None:
        self._slim = SLIM(nn_feature_selection=50, **parameters)
        self._fitted = 0

    def retrain(self, likes: list[Like]) -> None:
        self._slim.fit([(*like, 1.0) for like in likes[self._fitted :]], progress_bar=False)
        self._fitted = len(likes)
        self._weights = self._slim.model.item_similarity.tocsr()

    def rank(self, history: list[Like], n: int) -> list[int]:
        # SLIM.recommend fails on a history with an item newer than the fit. This is its product.
        known = [like for like in history if like.item < self._weights.shape[0]]
        items = [like.item for like in known]
        days = (history[-1].seconds - np.array([like.seconds for like in known])) / 86400
        scores = (self._slim.interactions.get_decay_rate() or 1.0) ** days @ self._weights[items]
        scores[items] = 0
        return best(scores, n).tolist()


def as_matrix(likes: list[Like]) -> csr_matrix:
    users, items, _ = zip(*likes, strict=True)
    return csr_matrix((np.ones(len(likes)), (users, items)))


def _grid(**choices: tuple[Any, ...]) -> list[dict[str, Any]]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _sasrec(**parameters: Any) -> Ranker:
    from benchmarks.peers.sasrec import Sasrec  # JAX is slow to load, and a cached run needs none.

    return Sasrec(**parameters)


RANKERS = {
    "Session kNN": Peer(
        SessionKnn,
        _grid(position=(1, 10, 50), days=(1, 14, 3650), distance=(2, 10, 50)),
        is_live=True,
        # This flatters it, but on a seasonal log the earlier span picks a setting a quarter worse.
        is_tuned_on_test=True,
        serves_new_users=True,
    ),
    "SASRec": Peer(_sasrec, _grid(epochs=(25,), patience=(4,)), serves_new_users=True),
    "implicit cosine": Peer(
        lambda **parameters: Implicit(CosineRecommender, **parameters),
        _grid(K=(5, 20, 100, 500, 2000)),
    ),
    "implicit BM25": Peer(
        lambda **parameters: Implicit(BM25Recommender, **parameters),
        _grid(K=(5, 20, 200), B=(0.25, 0.75, 1.0)),
    ),
    "implicit ALS": Peer(
        lambda **parameters: Implicit(AlternatingLeastSquares, random_state=0, **parameters),
        _grid(factors=(16, 64), regularization=(1, 30), alpha=(2, 10)),
    ),
    "EASE": Peer(Ease, _grid(regularization=(10, 30, 100, 500, 2000))),
    "rtrec SLIM": Peer(Rtrec, _grid(alpha=(0.1, 0.001), decay_in_days=(None, 180, 7, 2, 1))),
}
