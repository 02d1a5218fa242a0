"""A thousand erasures in a state of a million likes, and what the archive costs a replay."""

import statistics
from pathlib import Path

from antrail import Recommender
from benchmarks.measure import seconds

LIKES = 1_000_000
ERASURES = 1000
TURNS = 5


def erasing(state: Path, users: list[str]) -> dict[str, float]:
    forgets = [{"type": "forget", "user": user} for user in users]
    among_likes = [one for forget in forgets for one in (forget, {"user": "stays", "item": "p1"})]
    ways = {
        "In one call": lambda model: model.learn(forgets),
        "In one call, each followed by a like": lambda model: model.learn(among_likes),
        "A call for each": lambda model: [model.forget(user) for user in users],
    }
    times = {}
    for name, erase in ways.items():
        models = (Recommender.load(state) for _ in range(TURNS))
        times[name] = statistics.median(seconds(erase, _warmed(model)) for model in models)
    return times


def _warmed(model: Recommender) -> Recommender:
    model.learn([{"user": "first", "item": "p1"}, {"user": "first", "type": "forget"}])
    return model
