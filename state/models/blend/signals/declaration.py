"""How a signal is declared.

A signal is a number for a user and an item. Nearly all are logarithms, so their weights act as
exponents. Each other module here has a `SIGNALS` and a step `measure(inputs, items, rows)`, which
writes signal s of `items[k]` to `rows[s, k]`, where s is the number that `declare` returned.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from antrail.state.arrays.jit import Array, float32, step
from antrail.state.arrays.simd import WIDTH
from antrail.state.arrays.simd_math import log
from antrail.state.models.blend.co_occurrence import Profile, Surroundings
from antrail.state.scoring.request import Request

# Sets how far an amount lifts an item with few likes above one with many.
_PER_LIKE_GAIN, _PER_LIKE_PRIOR = 30, 3


class Signal(NamedTuple):
    name: str
    # Signals that stand in for each other share a group, and are added up in explanations.
    group: str
    # `benchmarks.starting_weights` fits these: one for each `Context`, for the next like; one for
    # what is liked when it is shown; and one for lasting taste, which the stream does not change.
    starting_weights: tuple[float, float, float, float]
    when_shown: float
    lasting: float


@dataclass
class Signals:
    """Costly ones are measured only for the candidates that the others have placed best.
    `position` orders the modules."""

    position: int = 100
    are_costly: bool = False
    declared: list[Signal] = field(default_factory=list)

    def declare(
        self,
        name: str,
        group: str,
        weights: tuple[float, float, float, float],
        when_shown: float = 0.0,
        lasting: float = 0.0,
    ) -> int:
        self.declared.append(Signal(name, group, weights, when_shown, lasting))
        return len(self.declared) - 1


class Inputs(NamedTuple):
    """What signals are measured from."""

    request: Request
    profile: Profile
    surroundings: Surroundings
    # Scratch space by item, all zeros between uses.
    by_item: Array
    # Whether the items are in front of the user now, by an impression that is counted already.
    are_shown: bool


@step
def take_logarithms(rows: Array, count: int) -> None:
    for row in range(len(rows)):
        values = rows[row]
        # Whole vectors are quicker, and the columns past `count` are spare.
        for column in range(count + -count % WIDTH):
            values[column] = log(values[column])


@step
def per_like(amount: float, likes: int) -> float:
    """1 + 30 × amount ÷ (likes + 3)"""
    return float32(1) + float32(_PER_LIKE_GAIN) * amount / float32(likes + _PER_LIKE_PRIOR)
