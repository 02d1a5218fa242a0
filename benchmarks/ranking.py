"""User lists in bulk against implicit's cosine kNN, and the time from a like to its new list.

Each side ranks ten items for every user, or on large logs for evenly spaced ones, and may use every
core. implicit has its default K of 20, and returns numbers where antrail returns ids.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from implicit.nearest_neighbours import CosineRecommender
from scipy.sparse import csr_matrix

from antrail import Recommender
from benchmarks import logs, markdown
from benchmarks.measure import medians_in_turn, seconds

RUNS = 5
MODELS = ("lcf", "blend")
LIVE_EVENTS = 2000
LARGE_LOG_SPACING = 50


def implicit_ranking(frame: pd.DataFrame, spacing: int) -> Callable[[], object]:
    pairs = frame.drop_duplicates(["user", "item"])
    numbers = pairs["user"].factorize()[0], pairs["item"].factorize()[0]
    likes, model = csr_matrix((np.ones(len(pairs)), numbers)), CosineRecommender()
    with warnings.catch_warnings(action="ignore"):
        model.fit(likes, show_progress=False)
    return partial(model.recommend, np.arange(likes.shape[0])[::spacing], likes[::spacing], N=10)


def refresh_milliseconds(model: Recommender, frame: pd.DataFrame) -> np.ndarray:
    """The median and 99th percentile of learning one like and then ranking for its user."""

    def refresh(event: dict[str, object]) -> None:
        model.learn([event])
        model.recommend(event["user"])

    if "rating" in frame:
        frame = frame.rename(columns={"rating": "value"}).assign(type="rating")
    times = [seconds(refresh, event) for event in frame.to_dict("records")]
    is_like = frame["type"] != "impression" if "type" in frame else slice(None)
    return 1000 * np.percentile(np.array(times)[is_like], [50, 99])


def main() -> None:
    bulk, live = [], []
    for name in logs.chosen(__doc__):
        frame, model = logs.frame(name), Recommender()
        model.learn(frame[:-LIVE_EVENTS])
        live.append(
            [name, *(f"{ms:.2f}" for ms in refresh_milliseconds(model, frame[-LIVE_EVENTS:]))]
        )
        likes = frame[frame["type"] == "like"] if "type" in frame else frame
        spacing = LARGE_LOG_SPACING if name.startswith("large") else 1
        users = likes["user"].unique().tolist()[::spacing]
        works = [partial(model.recommend_many, users, model=one) for one in MODELS]
        times = medians_in_turn([implicit_ranking(likes, spacing), *works], RUNS)
        peer, *ours = (len(users) / time for time in times)
        rates = [f"{rate:,.0f}" for rate in (peer, *ours)]
        bulk.append([name, *rates, *(f"{rate / peer:.2f}" for rate in ours)])
    ratios = [f"{model} ÷ implicit (target 2)" for model in MODELS]
    print(markdown.table(["Lists/s", "implicit", *MODELS, *ratios], bulk), end="\n\n")
    print(markdown.table(["A like to its list, ms", "Median", "p99 (target 2)"], live))


if __name__ == "__main__":
    main()
