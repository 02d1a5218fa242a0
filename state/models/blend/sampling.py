"""Picks the likes that become training examples."""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, int64, step
from antrail.state.arrays.ragged import ABSENT, details_of, find, index_of
from antrail.state.core.history import History
from antrail.state.models.blend.contexts import SESSION

# The likes between two examples, in units of `sample_every`: few while there is most to learn, and
# then more with the square of the examples so far, up to a limit.
_FASTEST, _EXAMPLES_TO_SLOW, _SLOWEST = 0.25, 1200, 10
_RECENT_ACCOUNTS = 16


class Sampler(NamedTuple):
    # Likes since the last example from a user in session, and from one who has come back.
    waits: Array
    examples: Array
    # The numbers of the accounts that gave the last examples.
    accounts: Array
    sample_every: int


def new_sampler(sample_every: int) -> Sampler:
    waits, examples, accounts = (np.zeros(size, np.int64) for size in (2, 1, _RECENT_ACCOUNTS))
    return Sampler(waits, examples, accounts, sample_every)


@step
def takes(
    sampler: Sampler, history: History, user: int, item: int, time: int, timed: bool, repeats: bool
) -> bool:
    """Whether to learn from this like, which has not been applied yet.

    Likes within a session and likes that open one are sampled apart, as either can be rare. An
    account that gave an example lately waits for others, so that it cannot steer the weights.
    """
    waits, likes, examples = sampler.waits, details_of(history.liked, user), sampler.examples[0]
    waits[0], waits[1] = waits[0] + 1, waits[1] + 1
    # No list is asked for in the middle of a basket, whose items share one time.
    if timed and len(likes) and time <= likes[-1].time:
        return False
    returned = int64(len(likes) == 0 or time - likes[-1].time > SESSION)
    spacing = min(_FASTEST + (examples / _EXAMPLES_TO_SLOW) ** 2, _SLOWEST)
    if waits[returned] < sampler.sample_every * spacing:
        return False
    if not repeats and find(history.liked, user, item) != ABSENT:
        return False
    account = history.users[user].number
    if index_of(sampler.accounts, account) != ABSENT:
        # If the turn went to the next like, nearly all examples would be from a session's start.
        waits[returned] = 0
        return False
    waits[returned], sampler.accounts[examples % _RECENT_ACCOUNTS] = 0, account
    sampler.examples[0] += 1
    return True
