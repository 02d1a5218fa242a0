"""What a ranking needs besides the state: its parameters and its scratch space."""

from typing import NamedTuple

import numpy as np

from antrail.state.compiled import Array
from antrail.state.settings import MOST_CLUSTERS


class Terms(NamedTuple):
    """The settings that apply to one query. `users` and `items` count users and item rows."""

    users: int
    items: int
    now: int
    repeats: bool
    logged: bool
    p: float
    theta1: int
    theta2: int
    smoothing: float
    support: float


class Desk(NamedTuple):
    """Except for `scores` and the two `touched` lists, every array is all zeros between uses."""

    scores: Array
    liked_row: Array
    passed_row: Array
    touched_items: Array
    votes: Array
    touched_users: Array
    by_type: Array


def new_desk(users: int, items: int) -> Desk:
    return Desk(
        scores=np.zeros(items),
        liked_row=np.zeros(items, np.int32),
        passed_row=np.zeros(items, np.int32),
        touched_items=np.zeros(items + 1, np.uint32),
        votes=np.zeros(users),
        touched_users=np.zeros(users + 1, np.uint32),
        by_type=np.zeros(max(users, MOST_CLUSTERS), np.float32),
    )
