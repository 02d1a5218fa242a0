"""Saved states from small to large, with the users and items to ask them about."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import Kind, with_column
from antrail.producers.shop import Shop, ShopPlan
from antrail.settings import Settings
from antrail.state.engine import Engine
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter
from benchmarks import logs
from benchmarks.measure import in_own_process

ITEMS = 200_000
SUBJECTS = 300
_SAMPLED_FROM = 10_000
_SHOPS = {
    "1M": (1_000_000, False),
    "1M, impressions": (1_000_000, True),
    "10M": (10_000_000, False),
    "10M, impressions": (10_000_000, True),
}
_SMALL = ("movielens-small", "online-retail", "1M", "1M, impressions")


class Subject(NamedTuple):
    """A user, the last few items that they liked, and another user's item with its category."""

    user: str
    liked: list[str]
    item: str
    category: str | None


class State(NamedTuple):
    name: str
    folder: Path
    subjects: list[Subject]
    is_rated: bool


def chosen_states(description: str | None) -> Iterator[State]:
    """Those that the command line asks for, one on disk at a time."""
    large = [name for name in _SHOPS if name not in _SMALL]
    for name in logs.chosen_names(description, "--states", _SMALL, large):
        print(f"Learning {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            yield in_own_process(build, name, Path(folder))


def build(name: str, folder: Path) -> State:
    engine, saved, likes = Engine(Settings()), SavedState(folder), []
    writer = StateWriter(engine, saved)
    for batch in _shop(*_SHOPS[name]) if name in _SHOPS else logs.load(name).to_batches():
        engine.apply(batch)
        likes.append(batch.filter(np.isin(batch["kind"], [Kind.LIKE, Kind.RATING])))
        while sum(map(len, likes[1:])) > _SAMPLED_FROM:
            del likes[0]
    writer.save(saved)
    subjects = _subjects(engine, pa.concat_batches(likes)[-_SAMPLED_FROM:])
    return State(name, folder, subjects, name in (*_SHOPS, *logs.RATED))


def _shop(likes: int, impressions: bool) -> Iterator[pa.RecordBatch]:
    """One like in ten comes with three to five stars."""
    shop = Shop(ShopPlan(users=likes // 10, items=ITEMS, likes=likes, impressions=impressions))
    random = np.random.default_rng(0)
    yield shop.catalogue()
    for batch in shop.season():
        kinds = batch["kind"].to_numpy()
        rated = (kinds == Kind.LIKE) & (random.random(len(batch)) < 0.1)
        stars = pa.array(random.integers(3, 6, len(batch)).astype(float), mask=~rated)
        batch = with_column(batch, "kind", np.where(rated, Kind.RATING.value, kinds))
        yield with_column(batch, "value", stars)


def _subjects(engine: Engine, likes: pa.RecordBatch) -> list[Subject]:
    """Drawn from the latest likes, since long histories and popular items are asked about more
    often, and cost more."""
    random, subjects = np.random.default_rng(0), []
    users, items = (random.choice(likes[role].to_pylist(), SUBJECTS) for role in ("user", "item"))
    for user, item in zip(users.tolist(), items.tolist(), strict=True):
        liked = [one.item for one in engine.history(user) if one.stance == "liked"][:5][::-1]
        category = next(iter(engine.describe(item).categories), None)
        subjects.append(Subject(user, liked or [item], item, category))
    return subjects
