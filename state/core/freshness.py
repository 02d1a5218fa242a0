"""How old an item is, and how old the items that people like usually are.

All times here are on the activity clock, except an item's `published` as it was sent.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import PerItem
from antrail.state.arrays.jit import Array, float32, int64, step
from antrail.state.arrays.keylog import NEVER
from antrail.state.arrays.simd_math import log
from antrail.state.core.activity import reading_at
from antrail.state.core.settings import HOUR

# The usual age is a geometric mean over about so many likes, and says nothing before a few.
_MOST_LIKES, _FEWEST_LIKES = 2000, 50


class Dated(IntEnum):
    NOT = 0
    # It came into the catalogue with no date, and before its first like.
    BY_ARRIVAL = 1
    BY_PUBLICATION = 2
    # The same, in a catalogue that came before all likes. Its date may lie ahead in a replay.
    BEFORE_THE_CLOCK = 3


DATE = np.dtype([("published", np.int64), ("reading", np.int64), ("dated", np.uint8)])
USUAL_AGE = np.dtype([("log_hours", np.float64), ("likes", np.float64), ("account", np.int64)])


class Freshness(NamedTuple):
    dates: PerItem
    usual_age: Array


def new_freshness() -> Freshness:
    return Freshness(np.zeros(0, DATE), np.zeros(1, USUAL_AGE))


@step
def note_listing(date: Any, clock: Any, published: int, is_unheard_of: bool) -> None:
    """Date an item by its listing. Once the clock runs, a date that lies ahead counts as now."""
    if published == NEVER:
        if is_unheard_of and clock.confirmed:
            date.reading, date.dated = clock.now, Dated.BY_ARRIVAL.value
    elif published != date.published or date.dated < Dated.BY_PUBLICATION:
        date.published, date.dated = published, Dated.BEFORE_THE_CLOCK.value
        settle(date, clock)


@step
def settle(date: Any, clock: Any) -> None:
    """Put a date on the clock, if that runs, so that later quiet gaps do not age the item."""
    if date.dated == Dated.BEFORE_THE_CLOCK and clock.confirmed:
        date.reading, date.dated = reading_at(clock, date.published), Dated.BY_PUBLICATION.value


@step
def age_of(tables: Any, item: int) -> int:
    """Since it was published, or else first liked or listed. Negative if it is yet to appear."""
    date, clock = tables.freshness.dates[item], tables.dating.clock[0]
    is_liked = tables.history.likes[item] > 0
    if date.dated == Dated.BEFORE_THE_CLOCK:
        age = int64(clock.confirmed - date.published)
        return max(age, 0) if is_liked else age
    if is_liked and date.dated != Dated.BY_PUBLICATION:
        return int64(clock.now - tables.history.first_liked[item])
    return int64(clock.now - date.reading) if date.dated else 0


@step
def in_hours(span: int) -> float:
    """1 + hours, so that it has a logarithm."""
    return float32(1) + float32(max(span, 0)) * float32(1 / HOUR)


@step
def note_age(tables: Any, item: int, account: int, share: float) -> None:
    """Count a like toward the usual age, with its `share` of a full one, unless the same account
    gave the last."""
    usual = tables.freshness.usual_age[0]
    if usual.account != account and share > 0:
        usual.account, usual.likes = account, min(usual.likes + share, _MOST_LIKES)
        log_hours = log(in_hours(age_of(tables, item)))
        usual.log_hours += (log_hours - usual.log_hours) * share / usual.likes


@step
def usual_hours(freshness: Freshness) -> float:
    """The usual age of what is liked: hours on a news site, and years for films."""
    usual = freshness.usual_age[0]
    return float32(np.exp(usual.log_hours) if usual.likes >= _FEWEST_LIKES else np.inf)
