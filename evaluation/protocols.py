"""Protocols decide what is learned and what is asked, and in which order. They know no model."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from antrail.evaluation.log import Log, Mask, Rows
from antrail.eventlog.formats.batch import Kind

MOST_COMPARISONS = 500


class Question(NamedTuple):
    """A request for `user`'s list, and the items that would be hits.

    `learned` counts the log's rows that come before it, unless the split is random. With an `item`
    it asks for that item's list, and with a `page` for those items in order. The list of the
    user `other` is made at the same moment, to see how alike the two are.
    """

    user: str
    wanted: frozenset[str]
    learned: int | None = None
    item: str | None = None
    page: tuple[str, ...] = ()
    other: str | None = None


class Rating(NamedTuple):
    user: str
    item: str
    value: float


class Step(NamedTuple):
    """Learn `training`, then answer `questions` and predict `ratings`. `at` is when they happen."""

    training: pa.Table
    at: int | None
    questions: list[Question]
    ratings: list[Rating]


# The steps that one model takes, starting from nothing.
Trial = list[Step]


def next_event(log: Log, test_share: float, limit: int) -> Trial:
    """Ask about evenly spaced events at the log's end, each before its moment is learned."""
    tested = np.arange(len(log)) >= cut(log, 1 - test_share)
    questions: dict[int, list[Question]] = defaultdict(list)
    for start, (user, item, _) in _by_moment(log, spaced(log.targets & tested, limit)):
        questions[start].append(Question(user, frozenset([item]), start))
    ratings: dict[int, list[Rating]] = defaultdict(list)
    for start, rating in _by_moment(log, spaced(log.ratings & tested, limit)):
        ratings[start].append(rating)
    starts = sorted(questions.keys() | ratings.keys())
    return [
        Step(log.events[learned:start], log.time_of(start), questions[start], ratings[start])
        for learned, start in pairwise([0, *starts])
    ]


def later_span(log: Log, start: int, stop: int, limit: int) -> Step:
    """Learn the rows before `start`, and ask about those from there to `stop`."""
    tested = np.zeros(len(log), bool)
    tested[start:stop] = True
    return _held_out(log, log.events[:start], start, tested, limit)


def random_holdout(log: Log, test_share: float, seed: int, limit: int) -> Trial:
    return _without(log, _lots(log, seed) < test_share, limit)


def random_folds(log: Log, folds: int, seed: int, limit: int) -> Iterator[Trial]:
    fold_of_row = np.floor(_lots(log, seed) * folds)
    return (_without(log, fold_of_row == fold, limit) for fold in range(folds))


def latest_likes(log: Log, stop: int, limit: int) -> Step:
    """Of the rows before `stop`, hold out the latest like of each user who has several."""
    rows = np.flatnonzero(log.targets[:stop])[::-1]
    _, latest, likes = np.unique(log.users[rows], return_index=True, return_counts=True)
    tested = np.isin(log.pairs, log.pairs[rows[latest[likes > 1]]])
    tested[stop:] = False
    return _held_out(log, log.events[:stop].filter(~tested[:stop]), None, tested, limit)


def with_comparisons(trial: Trial, seed: int) -> Trial:
    """Give evenly spaced questions an `other`, drawn from the users who were asked before.

    The next user in the log would not do: on a quiet site, that list is made days later.
    """
    count = sum(len(step.questions) for step in trial)
    compared = set(spaced(np.ones(count, bool), MOST_COMPARISONS).tolist())
    random, places = np.random.default_rng(seed), iter(range(count))
    users: list[str] = []
    numbers: dict[str, int] = {}

    def paired(question: Question) -> Question:
        own = numbers.setdefault(question.user, len(users))
        if own == len(users):
            users.append(question.user)
        if next(places) not in compared or len(users) == 1:
            return question
        return question._replace(other=users[(own + random.integers(1, len(users))) % len(users)])

    return [step._replace(questions=list(map(paired, step.questions))) for step in trial]


def cut(log: Log, share: float) -> int:
    """The row that has about `share` of the interactions before it, and splits no moment."""
    rows = np.flatnonzero(log.interactions)
    return int(log.moment_starts(rows[[min(int(share * len(rows)), len(rows) - 1)]])[0])


def _lots(log: Log, seed: int) -> NDArray[np.float64]:
    """A draw from [0, 1) for each row. A pair's rows share one, or a repeat would give it away."""
    # The catalogue takes no part, so that adding one leaves the split as it was.
    drawn = log.kinds != Kind.ITEM
    pairs = log.pairs if drawn.all() else Log(log.events.filter(drawn)).pairs
    count = int(pairs.max()) + 1
    lots = np.ones(len(log))
    lots[drawn] = (np.random.default_rng(seed).permutation(count) / count)[pairs]
    return lots


def _without(log: Log, drawn: Mask, limit: int) -> Trial:
    tested = drawn & log.interactions
    return [_held_out(log, log.events.filter(~tested), None, tested, limit)]


def _held_out(log: Log, training: pa.Table, learned: int | None, tested: Mask, limit: int) -> Step:
    targets = log.targets & tested
    asked = spaced(np.bincount(log.users[targets]) > 0, limit)
    wanted = defaultdict(set)
    for user, item, _ in _read(log, np.flatnonzero(targets & np.isin(log.users, asked))):
        wanted[user].add(item)
    questions = [Question(user, frozenset(items), learned) for user, items in wanted.items()]
    at = None if learned is None else log.time_of(learned)
    return Step(training, at, questions, _read(log, spaced(log.ratings & tested, limit)))


def spaced(among: Mask, limit: int) -> Rows:
    """At most `limit` of the places that are true, evenly spaced."""
    rows = np.flatnonzero(among)
    return rows if len(rows) <= limit else rows[np.arange(limit) * len(rows) // limit]


def _by_moment(log: Log, rows: Rows) -> Iterator[tuple[int, Rating]]:
    return zip(log.moment_starts(rows).tolist(), _read(log, rows), strict=True)


def _read(log: Log, rows: Rows) -> list[Rating]:
    columns = (log.events[name].take(rows).to_pylist() for name in Rating._fields)
    return list(map(Rating, *columns, strict=True))
