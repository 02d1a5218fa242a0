"""The protocol `items`: is a user's next like in the list of the item that they liked last?"""

import numpy as np

from antrail.evaluation.log import Log
from antrail.evaluation.protocols import Question, Step, Trial, cut, spaced

# The fewest and the most likes of a niche item.
NICHE_LIKES = (3, 15)


def following_likes(log: Log, test_share: float, limit: int) -> Trial:
    """Learn the log's start. Then ask about each later like and the same user's like before it, if
    that item had a like by the cut.

    The lists of niche items are asked for too, with nothing wanted, to see what fills them.
    """
    start = cut(log, 1 - test_share)
    rows = np.flatnonzero(log.targets)
    rows = rows[np.argsort(log.users[rows], kind="stable")]
    before, after = rows[:-1], rows[1:]
    follows = (log.users[before] == log.users[after]) & (log.items[before] != log.items[after])
    likes = log.like_counts(start)
    follows &= (after >= start) & (likes[log.items[before]] > 0)
    previous = np.full(len(log), -1)
    previous[after[follows]] = before[follows]
    tested = spaced(previous >= 0, limit)
    users, items = log.user_ids[log.users[tested]], log.item_ids[log.items[tested]]
    sources = log.item_ids[log.items[previous[tested]]]
    questions = [
        Question(user, frozenset([item]), start, item=source)
        for user, item, source in zip(users, items, sources, strict=True)
    ]
    niche = log.item_ids[spaced((NICHE_LIKES[0] <= likes) & (likes <= NICHE_LIKES[1]), limit)]
    # Each stands for its own user, since intervals take users as the sample.
    questions += [Question(item, frozenset(), start, item=item) for item in niche]
    return [Step(log.events[:start], log.time_of(start), questions, [])]


def with_baskets_shuffled(log: Log, seed: int) -> Log:
    """A basket is the likes that share a user and a time.

    Exports often sort its lines by product code, which a model would learn as if it were taste.
    """
    if log.times is None:
        return log
    rows = np.flatnonzero(log.targets)
    basket = log.users[rows], log.times[rows]
    lots = np.random.default_rng(seed).random(len(rows))
    order = np.arange(len(log))
    order[rows[np.lexsort(basket)]] = rows[np.lexsort((lots, *basket))]
    return log.reordered(order)
