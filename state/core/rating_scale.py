"""Works out a stream's rating scale, where `rating.scale` does not give it.

Each user's first few ratings are votes for one of the usual scales, so neither a slip nor a busy
account decides it. A rating of at least half the scale's top is a like.
"""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, step

TOPS = np.array([1, 5, 10, 20, 100, 1e3, 1e4, 1e5, 1e6])
BINARY, FIVE_STARS = 0, 1
VOTES_PER_USER = 4

# A scale is too short if more than this share of the votes lies above it, or the smaller share
# lies within a scale that is twice as long. Ratings of 1 or less fit every scale and have no say.
_ABOVE, _JUST_ABOVE = 0.5, 0.2
# In a stream of zeros and ones, the share of higher votes that is put down to slips.
_SLIPS = 0.05
# As many votes as one account has are slips too, unless they are this share of those votes.
_TELLING = 0.2
# Nothing but ones is read as one star, until this many users have given a second one.
_REPEATED_ONES = 2


class RatingScale(NamedTuple):
    """`votes[s]` counts the votes that fit scale s and no shorter one. `signs` counts the votes
    under 1, and the users who have voted twice."""

    votes: Array
    signs: Array
    chosen: Array


def new_rating_scale() -> RatingScale:
    return RatingScale(np.zeros(len(TOPS), np.int64), np.zeros(2, np.int64), np.array([FIVE_STARS]))


@step
def grade_of(value: float) -> int:
    """One more than the number of scales on which a rating is a like, so that 0 is no rating."""
    grade = 1
    for top in TOPS:
        grade += 2 * value >= top
    return grade


@step
def is_like(grade: int | Array, scale: int) -> bool | Array:
    return grade > scale + 1


def rating_of(grades: Array) -> Array:
    """A rating that has each grade."""
    ratings: Array = np.r_[0, TOPS / 2][grades - 1]
    return ratings


@step
def vote(scale: RatingScale, value: float, earlier_votes: int) -> None:
    shortest = 0
    for top in TOPS[:-1]:
        shortest += value > top
    scale.votes[shortest] += 1
    scale.signs[0] += value < 1
    scale.signs[1] += earlier_votes == 1
    scale.chosen[0] = _choose(scale)


@step
def _are_stray(votes: int, among: int) -> bool:
    return votes <= VOTES_PER_USER and votes < _TELLING * among


@step
def _choose(scale: RatingScale) -> int:
    telling = 0
    for count in scale.votes[FIVE_STARS:]:
        telling += count
    low = scale.votes[BINARY]
    are_slips = telling <= _SLIPS * low or _are_stray(telling, low)
    has_zeros = scale.signs[0] > 0 and not _are_stray(scale.signs[0], low)
    if are_slips and (has_zeros or scale.signs[1] >= _REPEATED_ONES):
        return BINARY
    above = telling
    for index in range(FIVE_STARS, len(TOPS) - 1):
        above -= scale.votes[index]
        just_above = scale.votes[index + 1] * (TOPS[index + 1] == 2 * TOPS[index])
        if above <= _ABOVE * telling and just_above <= _JUST_ABOVE * telling:
            return index
    return len(TOPS) - 1


def scale_of(users: Array, values: Array) -> RatingScale:
    """The scale that a new state finds in these ratings. `users` holds a number for each rater."""
    order = np.argsort(users, kind="stable")
    earlier = np.arange(len(users)) - np.searchsorted(users[order], users[order])
    votes, scale = values[order[earlier < VOTES_PER_USER]], new_rating_scale()
    scale.votes[:] = np.bincount(np.searchsorted(TOPS[:-1], votes), minlength=len(TOPS))
    scale.signs[:] = np.count_nonzero(votes < 1), np.count_nonzero(earlier == 1)
    scale.chosen[0] = _choose(scale)
    return scale


def lowest_like(scale: RatingScale, given: tuple[float, float] | None) -> float:
    """The lowest rating that is a like: the midpoint of the `given` scale, if there is one."""
    return sum(given) / 2 if given else float(TOPS[scale.chosen[0]] / 2)
