"""User lists in bulk against implicit's cosine kNN, and the time from a like to its new list.

Each side ranks ten items for every user, and may use every core. implicit has its default K of 20,
and returns numbers where antrail returns ids.
"""

import warnings

import numpy as np
import pandas as pd
from implicit.nearest_neighbours import CosineRecommender
from scipy.sparse import csr_matrix

from antrail import Recommender
from benchmarks import logs, markdown
from benchmarks.measure import median_seconds, seconds

RUNS = 3
MODELS = ("lcf", "blend")
LIVE_EVENTS = 2000


def implicit_rate(frame: pd.DataFrame) -> float:
    pairs = frame.drop_duplicates(["user", "item"])
    numbers = pairs["user"].factorize()[0], pairs["item"].factorize()[0]
    likes, model = csr_matrix((np.ones(len(pairs)), numbers)), CosineRecommender()
    with warnings.catch_warnings(action="ignore"):
        model.fit(likes, show_progress=False)
    users = np.arange(likes.shape[0])
    return len(users) / median_seconds(lambda: model.recommend(users, likes, N=10), RUNS)


def antrail_rate(model: Recommender, users: list[str], name: str) -> float:
    model.recommend_many(users[:100], model=name)
    return len(users) / median_seconds(lambda: model.recommend_many(users, model=name), RUNS)


def refresh_milliseconds(model: Recommender, frame: pd.DataFrame) -> np.ndarray:
    """The median and 99th percentile of learning one event and then ranking for its user."""

    def refresh(event: dict[str, object]) -> None:
        model.learn([event])
        model.recommend(event["user"])

    if "rating" in frame:
        frame = frame.rename(columns={"rating": "value"}).assign(type="rating")
    times = [seconds(refresh, event) for event in frame.to_dict("records")]
    return 1000 * np.percentile(times, [50, 99])


def main() -> None:
    bulk, live = [], []
    for name in logs.TIMESTAMPED:
        frame, model = logs.frame(name), Recommender()
        model.learn(frame[:-LIVE_EVENTS])
        live.append(
            [name, *(f"{ms:.2f}" for ms in refresh_milliseconds(model, frame[-LIVE_EVENTS:]))]
        )
        users = frame["user"].unique().tolist()
        peer, ours = implicit_rate(frame), [antrail_rate(model, users, one) for one in MODELS]
        rates = [f"{rate:,.0f}" for rate in (peer, *ours)]
        bulk.append([name, *rates, *(f"{rate / peer:.2f}" for rate in ours)])
    ratios = [f"{model} ÷ implicit (target 2)" for model in MODELS]
    print(markdown.table(["Lists/s", "implicit", *MODELS, *ratios], bulk), end="\n\n")
    print(markdown.table(["A like to its list, ms", "Median", "p99 (target 2)"], live))


if __name__ == "__main__":
    main()
