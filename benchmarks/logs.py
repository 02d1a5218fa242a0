"""The public logs, from the folder that ANTRAIL_DATA names, and simulated ones."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from antrail.evaluation.log import Log
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.event_types import EventSettings
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.reader import read_events
from antrail.producers.shop import Shop, ShopPlan
from benchmarks import catalogues

RATED = ("movielens-small", "movietweetings")
_TIMED_FOR_SPEED = (*RATED, "deskdrop", "online-retail")
TIMESTAMPED = (*_TIMED_FOR_SPEED, "yoochoose")
# Speed is also measured on simulated logs of one and ten million events.
_SHOPS = {
    "shop": ShopPlan(users=100_000, items=20_000, likes=1_000_000, impressions=False),
    "shop, impressions": ShopPlan(users=10_000, items=20_000, likes=100_000),
}
_LARGE_SHOPS = {
    "large shop": ShopPlan(users=1_000_000, items=200_000, likes=10_000_000, impressions=False),
    "large shop, impressions": ShopPlan(users=100_000, items=200_000, likes=1_000_000),
}

_FILES = {
    "movielens-small": "ratings.csv",
    "movietweetings": "ratings.dat",
    "deskdrop": "users_interactions.csv.gz",
    "online-retail": ".",
    "yoochoose": ".",
    "ranklens": "events.jsonl.gz",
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
    """The log as `antrail replay` reads it, in time order, with repeats, ratings and returns."""
    return read_events([path(name)], _OPTIONS.get(name)).table()


@cache
def with_catalogue(name: str) -> pa.Table:
    """The log after its whole catalogue, if it has one.

    Listing each item just before its first like would tell a model what is about to be liked.
    """
    return pa.concat_tables([catalogues.load(name, path(name)), load(name)])


@cache
def first_likes(name: str) -> pa.Table:
    """The catalogue, and each user and item's first event as a like."""
    return Log(with_catalogue(name)).first_likes()


@cache
def ranklens() -> pa.Table:
    """Films as catalogue rows, pages as impressions that share a user and time, clicks as likes."""
    return load("ranklens")


def simulated_likes(count: int) -> pa.Table:
    plan = ShopPlan(users=count // 10, items=count // 50, likes=count, impressions=False)
    return pa.Table.from_batches(Shop(plan).season()).select(["user", "item", "time"])


def chosen(description: str | None) -> list[str]:
    """The logs that the command line asks to be timed."""
    return chosen_names(description, "--logs", [*_TIMED_FOR_SPEED, *_SHOPS], [*_LARGE_SHOPS])


def chosen_names(
    description: str | None, option: str, usual: Sequence[str], large: Sequence[str]
) -> list[str]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--large", action="store_true", help=f"add {' and '.join(large)}")
    choices = [*dict.fromkeys([*usual, *large, *TIMESTAMPED])]
    parser.add_argument(option, nargs="+", choices=choices, dest="names")
    options = parser.parse_args()
    return options.names or [*usual, *(large if options.large else ())]


def frame(name: str) -> pd.DataFrame:
    """The log's likes and ratings, as a user would hand them to `Recommender.learn`."""
    columns = ["user", "item", "time"]
    if plan := (_SHOPS | _LARGE_SHOPS).get(name):
        events = pa.Table.from_batches(Shop(plan).season())
        if plan.impressions:
            types = pc.if_else(pc.equal(events["kind"], Kind.LIKE.value), "like", "impression")
            return events.select(columns).append_column("type", types).to_pandas()
        return events.select(columns).to_pandas()
    events = load(name).rename_columns({"value": "rating"})
    # Without a type, Online Retail's returns would pass for likes.
    events = events.filter(pc.not_equal(events["kind"], Kind.DISLIKE.value))
    return events.select([*columns, "rating"] if name in RATED else columns).to_pandas()
