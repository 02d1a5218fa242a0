"""What a ranking needs besides the state: its parameters and its scratch space."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array
from antrail.state.core.settings import MOST_CLUSTERS
from antrail.state.models.blend.signals.declaration import CONTEXTS, SIGNALS
from antrail.state.models.trending import HALF_LIFE_COUNT
from antrail.state.arrays.simd import aligned_zeros

# SnapshotBuffer for the blend's candidates, and for the items that are measured beside them.
MOST_CANDIDATES = 368
MOST_EXTRAS = 64


class Exposure(IntEnum):
    AUTO = 0
    EVERYONE = 1
    LOGGED = 2


class Catalogued(IntEnum):
    """The setting `lists.catalogue_only`."""

    AUTO = 0
    ALWAYS = 1
    NEVER = 2


class Lane(IntEnum):
    """What is summed for each item near a user's history."""

    AFTER_LATEST = 0
    AFTER_RECENT = 1
    NEAR_RECENT = 2
    NEAR_HISTORY = 3
    PEERS = 4
    BESIDE_HISTORY = 5
    RECENT_MENTIONS = 6
    # A plain count, where the others are read as shares of their totals.
    MENTIONS = 7


LANES = len(Lane)


class Terms(NamedTuple):
    """The settings for one query. `now` is on the activity clock, `items` counts item rows, and
    `logged` settles `exposure`."""

    now: int
    logged: bool
    exposure: int
    items: int
    repeats: bool
    length: int
    catalogued: int
    p: float
    theta1: int
    theta2: int
    smoothing: float
    support: float


class Desk(NamedTuple):
    # All zeros between uses.
    barred: Array
    impressions: Array
    liked_row: Array
    passed_row: Array
    lanes: Array
    lane_totals: Array
    is_touched: Array
    is_chosen: Array
    recency: Array
    has_voted: Array
    votes: Array
    by_type: Array
    # Overwritten by each use.
    least_support: Array
    scores: Array
    rates: Array
    touched_items: Array
    touched_users: Array
    shortlist: Array
    strengths: Array
    candidates: Array
    finalists: Array
    finalist_items: Array
    finalist_values: Array
    lane_scales: Array
    fades: Array
    features: Array
    contexts: Array
    weights: Array
    utilities: Array
    chances: Array


def new_desk(users: int, items: int) -> Desk:
    columns = MOST_CANDIDATES + MOST_EXTRAS
    return Desk(
        barred=np.zeros(items, np.uint8),
        impressions=np.zeros(items, np.int32),
        liked_row=np.zeros(items, np.int32),
        passed_row=np.zeros(items, np.int32),
        lanes=aligned_zeros((items, LANES), np.float32),
        lane_totals=np.zeros((1, LANES), np.float32),
        is_touched=np.zeros(items, np.uint8),
        is_chosen=np.zeros(items, np.uint8),
        recency=np.zeros(items, np.float32),
        has_voted=np.zeros(users, np.uint8),
        votes=np.zeros(users),
        by_type=np.zeros(max(users, MOST_CLUSTERS), np.float32),
        least_support=np.zeros(1, np.int64),
        scores=np.zeros(items),
        rates=np.zeros(items),
        touched_items=np.zeros(items + 1, np.uint32),
        touched_users=np.zeros(users + 1, np.uint32),
        shortlist=np.zeros(items + 1, np.uint32),
        strengths=np.zeros(max(users, items), np.float32),
        candidates=np.zeros(columns, np.uint32),
        finalists=np.zeros(columns, np.uint32),
        finalist_items=np.zeros(columns, np.uint32),
        finalist_values=np.zeros(columns, np.float32),
        lane_scales=np.zeros((1, LANES), np.float32),
        fades=np.zeros(HALF_LIFE_COUNT),
        features=aligned_zeros((SIGNALS, columns), np.float32),
        contexts=np.zeros(CONTEXTS),
        weights=np.zeros(SIGNALS, np.float32),
        utilities=np.zeros(columns, np.float32),
        chances=np.zeros(columns, np.float32),
    )
