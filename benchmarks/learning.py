"""`Recommender.learn`, with every default model, against River and rtrec.

antrail takes a pandas frame with text ids: the whole log at once, and then 1,000 rows a call.
River's BiasedMF takes each event in turn. rtrec, being slow, fits half of the log and is then timed
on a few calls of 1,000 events. The peers' input is prepared before their clock starts.
"""

import statistics
import warnings
from functools import partial

import pandas as pd
from river.reco import BiasedMF
from rtrec.models import SLIM

from antrail import Recommender
from benchmarks import logs, markdown
from benchmarks.measure import medians_in_turn, seconds

RUNS = 5
CALL = 1000
# A turn on so many events takes minutes.
LARGE = 5_000_000

Event = tuple[str, str, float, float]


def as_events(frame: pd.DataFrame) -> list[Event]:
    """A like is a rating of 1, and an impression one of 0."""
    is_like = frame["type"] == "like" if "type" in frame else pd.Series(True, frame.index)
    values = frame["rating"] if "rating" in frame else is_like.astype(float)
    return list(zip(frame["user"], frame["item"], frame["time"] / 1e6, values, strict=True))


def antrail_learns(calls: list[pd.DataFrame]) -> None:
    model = Recommender()
    for call in calls:
        model.learn(call)
    assert model.events == sum(map(len, calls))


def river_learns(events: list[Event]) -> None:
    model = BiasedMF(seed=0)
    for user, item, _, value in events:
        model.learn_one(user, item, value)


def rtrec_rate(events: list[Event]) -> float:
    model, middle = SLIM(nn_feature_selection=50), len(events) // 2
    calls = [events[middle + run * CALL :][:CALL] for run in range(RUNS)]
    with warnings.catch_warnings(action="ignore"):
        model.fit(events[:middle], progress_bar=False)
        return CALL / statistics.median(seconds(model.fit, call, False, False) for call in calls)


def main() -> None:
    rows = []
    for name in logs.chosen(__doc__):
        frame = logs.frame(name)
        Recommender().learn(frame[:LARGE])  # Loads the compiled code.
        events = as_events(frame)
        calls = [frame[start : start + CALL] for start in range(0, len(frame), CALL)]
        works = [partial(antrail_learns, [frame]), partial(antrail_learns, calls)]
        runs = RUNS if len(frame) < LARGE else 1
        times = medians_in_turn([*works, partial(river_learns, events)], runs)
        whole, by_calls, river = (len(frame) / time for time in times)
        rates = [f"{rate:,.0f}" for rate in (whole, by_calls, river)]
        against_rtrec = ""
        # rtrec would need many minutes for half of the shop.
        if name in logs.TIMESTAMPED:
            rtrec = rtrec_rate(events)
            against_rtrec = f"{whole / rtrec:.0f} ({by_calls / rtrec:.0f})"
        rows.append([name, *rates, f"{whole / river:.2f}", against_rtrec])
    headings = ["Events/s", "antrail", "1,000 a call", "River"]
    targets = ["÷ River, target 3", "÷ rtrec, target 100 (1,000 a call)"]
    print(markdown.table(headings + targets, rows))


if __name__ == "__main__":
    main()
