"""The protocol `pages`: put each page that was shown in order, before it is learned.

A page is two or more impressions that share a user and a time. A like belongs to the latest page
that showed its item to its user.
"""

from collections import defaultdict

import numpy as np

from antrail.evaluation.log import Log, Mask, Rows
from antrail.evaluation.protocols import Question, Step, Trial, spaced
from antrail.eventlog.formats.batch import Kind


def shown_pages(log: Log, test_share: float, limit: int) -> Trial:
    """Ask about those of the last pages that got a like. On the others every order is as good."""
    pages = _pages(log)
    is_clicked = _clicked(log)
    last = pages[int(len(pages) * (1 - test_share)) :]
    questions: dict[int, list[Question]] = defaultdict(list)
    for index in spaced(np.array([is_clicked[rows].any() for rows in last], bool), limit):
        rows = last[index]
        start, items = int(log.moment_starts(rows)[0]), log.item_ids[log.items[rows]]
        user, wanted = log.user_ids[log.users[rows[0]]], frozenset(items[is_clicked[rows]])
        questions[start].append(Question(user, wanted, start, page=tuple(items)))
    return [
        Step(log.events[learned:start], log.time_of(start), questions[start], [])
        for learned, start in zip([0, *questions], questions, strict=False)
    ]


def plain_orders(questions: list[Question], seed: int) -> dict[str, list[list[str]]]:
    """The orders that need no model."""
    random, pages = np.random.default_rng(seed), [question.page for question in questions]
    return {
        "as shown": [list(page) for page in pages],
        "random": [[page[place] for place in random.permutation(len(page))] for page in pages],
    }


def _pages(log: Log) -> list[Rows]:
    """Each page's rows as they were shown, with the pages in time order."""
    rows = _impressions(log)
    keys = log.moment_starts(rows) * len(log) + log.users[rows]
    order = np.argsort(keys, kind="stable")
    pages = np.split(rows[order], np.flatnonzero(np.diff(keys[order])) + 1)
    return [page for page in pages if len(page) > 1]


def _impressions(log: Log) -> Rows:
    """An item that is on one page twice counts in its first place."""
    rows = np.flatnonzero(log.kinds == Kind.IMPRESSION)
    keys = log.moment_starts(rows) * len(log) + log.pairs[rows]
    firsts: Rows = np.unique(keys, return_index=True)[1]
    return rows[np.sort(firsts)]


def _clicked(log: Log) -> Mask:
    """The impressions whose item the user liked then, or before it was shown to them again."""
    rows = np.concatenate([_impressions(log), np.flatnonzero(log.liked)])
    rows = rows[np.lexsort((log.liked[rows], log.moment_starts(rows), log.pairs[rows]))]
    before, after = rows[:-1], rows[1:]
    follows = ~log.liked[before] & log.liked[after] & (log.pairs[before] == log.pairs[after])
    clicked = np.zeros(len(log), bool)
    clicked[before[follows]] = True
    return clicked
