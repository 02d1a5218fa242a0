"""Plain formulas that item lists and the order of a page have to match."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix

from antrail.evaluation.log import Log
from antrail.evaluation.protocols import Question
from antrail.eventlog.formats.batch import Kind
from benchmarks.peers.interface import best

WINDOW = 20
SMOOTHING = 10


def window_lists(log: Log, questions: Sequence[Question], n: int) -> list[list[str]]:
    """Sums 1 ÷ (distance + 2) over likes within `WINDOW` of each other in a history, and divides by
    (the neighbour's likes + 5) to the power 0.3."""
    learned, size = questions[0].learned, len(log.item_ids)
    rows = np.flatnonzero(log.targets[:learned])
    rows = rows[np.argsort(log.users[rows], kind="stable")]
    users, items = log.users[rows], log.items[rows]
    sums = csr_matrix((size, size))
    for distance in range(1, WINDOW + 1):
        same = users[distance:] == users[:-distance]
        pairs = items[:-distance][same], items[distance:][same]
        sums += csr_matrix((np.full(same.sum(), 1 / (distance + 2)), pairs), sums.shape)
    scores = (sums + sums.T).multiply((log.like_counts(learned) + 5) ** -0.3).tocsr()
    lists = {}
    for item, start, stop in zip(log.item_ids, scores.indptr, scores.indptr[1:], strict=False):
        lists[item] = log.item_ids[
            scores.indices[start + best(scores.data[start:stop], n)]
        ].tolist()
    return [lists[question.item] for question in questions]


def click_rate_orders(log: Log, questions: Sequence[Question]) -> list[list[str]]:
    """By likes ÷ impressions so far, where an item starts with `SMOOTHING` average ones."""
    numbers = {item: number for number, item in enumerate(log.item_ids)}
    likes, shown = np.zeros(len(numbers)), np.zeros(len(numbers))
    is_shown, learned, orders = log.kinds == Kind.IMPRESSION, 0, []
    for question in questions:
        rows, learned = slice(learned, question.learned), question.learned
        np.add.at(likes, log.items[rows], log.liked[rows])
        np.add.at(shown, log.items[rows], is_shown[rows])
        page = [numbers[item] for item in question.page]
        average = likes.sum() / max(shown.sum(), 1)
        rates = (likes[page] + SMOOTHING * average) / (shown[page] + SMOOTHING)
        orders.append([question.page[place] for place in np.argsort(-rates, kind="stable")])
    return orders
