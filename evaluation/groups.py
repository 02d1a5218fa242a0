"""Groups of tested likes that are hard in their own way, and that an average hides."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from antrail.evaluation.log import Log
from antrail.evaluation.metrics import Estimate, ListScores
from antrail.evaluation.protocols import Question
from antrail.state.core.settings import DAY


class Group(NamedTuple):
    """Some questions by their places among all. Each wants only the items that are in the group."""

    questions: dict[int, Question]

    @property
    def likes(self) -> int:
        return sum(len(question.wanted) for question in self.questions.values())

    def hit_rate(self, lists: Sequence[Sequence[str]], n: int) -> Estimate | None:
        if not self.questions:
            return None
        own = [lists[place] for place in self.questions]
        return ListScores(list(self.questions.values()), own, n).hit_rate()


class Groups(NamedTuple):
    new_users: Group
    returning_users: Group
    new_items: Group


def groups(log: Log, questions: Sequence[Question], away_days: float) -> Groups:
    """Judged by what had been learned at each question. A random split has no such moment."""
    found = Groups(Group({}), Group({}), Group({}))
    if not questions or questions[0].learned is None:
        return found
    rows = np.flatnonzero(log.liked)
    items, firsts = np.unique(log.items[rows], return_index=True)
    first_liked = dict(zip(log.item_ids[items], rows[firsts].tolist(), strict=True))
    # Where each user's likes start, in an order that sorts by user and then by row.
    bases = {user: code * len(log) for code, user in enumerate(log.user_ids)}
    likes = np.sort(log.users[rows] * len(log) + rows)
    for place, question in enumerate(questions):
        learned, base = question.learned or 0, bases[question.user]
        earlier = np.searchsorted(likes, base + learned)
        latest = likes[earlier - 1] - base if earlier else -1
        if latest < 0:
            found.new_users.questions[place] = question
        elif log.times is not None and log.times[learned] - log.times[latest] >= away_days * DAY:
            found.returning_users.questions[place] = question
        if unseen := frozenset(item for item in question.wanted if first_liked[item] >= learned):
            found.new_items.questions[place] = question._replace(wanted=unseen)
    return found
