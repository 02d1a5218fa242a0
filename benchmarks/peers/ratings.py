"""Surprise's predictors on a held-out split."""

import pandas as pd
from surprise import SVD, Dataset, KNNBaseline, Reader

from antrail.evaluation.metrics import Estimate, rmse
from antrail.evaluation.protocols import Step
from benchmarks.peers.cache import cached, digest

PREDICTORS = {
    "Surprise SVD": lambda: SVD(random_state=0),
    "Surprise KNNBaseline": lambda: KNNBaseline(
        sim_options={"name": "pearson_baseline", "user_based": False}, verbose=False
    ),
}


def peer_rmse(peer: str, split: Step) -> Estimate:
    return rmse(split.ratings, cached([digest([split]), peer], lambda: _predict(peer, split)))


def _predict(peer: str, split: Step) -> list[float]:
    frame = pd.DataFrame(split.training.select(["user", "item", "value"]).to_pydict())
    reader = Reader(rating_scale=(frame["value"].min(), frame["value"].max()))
    model = PREDICTORS[peer]().fit(Dataset.load_from_df(frame, reader).build_full_trainset())
    return [float(model.predict(user, item).est) for user, item, _ in split.ratings]
