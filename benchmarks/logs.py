"""The public logs, from the folder that ANTRAIL_DATA names, as tables of EVENT_SCHEMA."""

import os
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa

from antrail.evaluation.log import Log
from antrail.eventlog.event_types import EventSettings
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.reader import read_events
from antrail.producers.shop import Shop, ShopPlan

RATED = ("movielens-small", "movietweetings")
TIMESTAMPED = (*RATED, "deskdrop", "online-retail")
# Speed is also measured on a million simulated likes.
TIMED_ON = (*TIMESTAMPED, "shop")

_FILES = {
    "movielens-small": "ratings.csv",
    "movietweetings": "ratings.dat",
    "deskdrop": "users_interactions.csv.gz",
    "online-retail": ".",
    "steam": "steam-200k.csv.gz",
}
_OPTIONS = {
    "deskdrop": ReadOptions(
        events=EventSettings(types={"follow": "like", "comment created": "like"})
    ),
    "steam": ReadOptions(columns={"user": 1, "item": 2, "type": 3}),
}


def path(name: str) -> Path:
    if "ANTRAIL_DATA" not in os.environ:
        sys.exit("Set ANTRAIL_DATA to the folder of public logs: see docs/accuracy.md.")
    return Path(os.environ["ANTRAIL_DATA"]) / name / _FILES[name]


def load(name: str) -> pa.Table:
    """The log as `antrail replay` reads it, in time order, with its repeats and ratings."""
    return read_events([path(name)], _OPTIONS.get(name)).table()


def first_likes(name: str) -> pa.Table:
    """Each user and item's first event, as a like."""
    return Log(load(name)).first_likes()


def simulated_likes(count: int) -> pa.Table:
    plan = ShopPlan(users=count // 10, items=count // 50, likes=count, impressions=False)
    return pa.Table.from_batches(Shop(plan).season()).select(["user", "item", "time"])


def frame(name: str) -> pd.DataFrame:
    """The log as a user would hand it to `Recommender.learn`."""
    if name == "shop":
        return simulated_likes(1_000_000).to_pandas()
    events = load(name).rename_columns({"value": "rating"})
    columns = ["user", "item", "time", "rating"] if name in RATED else ["user", "item", "time"]
    return events.select(columns).to_pandas()
