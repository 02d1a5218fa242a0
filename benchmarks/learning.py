"""`Recommender.learn`, with every default model, against River and rtrec on the real logs.

antrail takes a pandas frame with text ids: the whole log at once, and then 1,000 rows a call.
River's BiasedMF takes each event in turn. rtrec, being slow, fits half of the log and is then timed
on a few calls of 1,000 events. The peers' input is prepared before their clock starts.
"""

import statistics
import warnings

import pandas as pd
from river.reco import BiasedMF
from rtrec.models import SLIM

from antrail import Recommender
from benchmarks import logs, markdown
from benchmarks.measure import median_seconds, seconds

RUNS = 3
CALL = 1000

Event = tuple[str, str, float, float]


def as_events(frame: pd.DataFrame) -> list[Event]:
    values = frame["rating"] if "rating" in frame else [1.0] * len(frame)
    return list(zip(frame["user"], frame["item"], frame["time"] / 1e6, values, strict=True))


def antrail_rate(frame: pd.DataFrame, rows_a_call: int) -> float:
    calls = [frame[start : start + rows_a_call] for start in range(0, len(frame), rows_a_call)]

    def learn() -> None:
        model = Recommender()
        for call in calls:
            model.learn(call)
        assert model.events == len(frame)

    return len(frame) / median_seconds(learn, RUNS)


def river_rate(events: list[Event]) -> float:
    def learn() -> None:
        model = BiasedMF(seed=0)
        for user, item, _, value in events:
            model.learn_one(user, item, value)

    return len(events) / median_seconds(learn, RUNS)


def rtrec_rate(events: list[Event]) -> float:
    model, middle = SLIM(nn_feature_selection=50), len(events) // 2
    calls = [events[middle + run * CALL :][:CALL] for run in range(RUNS)]
    with warnings.catch_warnings(action="ignore"):
        model.fit(events[:middle], progress_bar=False)
        return CALL / statistics.median(seconds(model.fit, call, False, False) for call in calls)


def main() -> None:
    rows = []
    for name in logs.TIMESTAMPED:
        frame = logs.frame(name)
        Recommender().learn(frame)  # Loads the compiled code.
        whole, by_calls = antrail_rate(frame, len(frame)), antrail_rate(frame, CALL)
        events = as_events(frame)
        river, rtrec = river_rate(events), rtrec_rate(events)
        rates = [f"{rate:,.0f}" for rate in (whole, by_calls, river, rtrec)]
        ratios = [f"{whole / river:.2f}", f"{whole / rtrec:.0f} ({by_calls / rtrec:.0f})"]
        rows.append([name, *rates, *ratios])
    headings = ["Events/s", "antrail", "1,000 a call", "River", "rtrec"]
    targets = ["÷ River, target 3", "÷ rtrec, target 100 (1,000 a call)"]
    print(markdown.table(headings + targets, rows))


if __name__ == "__main__":
    main()
