"""What each group of signals adds to an item's utility, and which sources it is near."""

from collections import defaultdict

import numpy as np

from antrail.state.arrays.jit import Array, fixed_kernel
from antrail.state.models.blend import co_occurrence
from antrail.state.models.blend.co_occurrence import SOURCES, Relation, profile_of
from antrail.state.models.blend.signal_registry import SIGNALS
from antrail.state.models.blend.utilities import find_candidates, find_utilities
from antrail.state.models.lcf.correlation import correlations
from antrail.state.scoring.model import Attribution
from antrail.state.scoring.request import Request, bar_known, liked_items


def explain(request: Request, user: int, items: Array) -> list[Attribution | None]:
    """For up to `MOST_EXTRAS` items. A figure is what is added over the average candidate."""
    scratch, sources = request.scratch.blend, liked_items(request, user)[-SOURCES:][::-1].copy()
    choice, nearness = scratch.choice, np.zeros((len(sources), len(items)))
    count = _measure(request, user, items.astype(np.uint32), nearness)
    average = choice.values[:, : max(count, 1)].mean(axis=1, keepdims=True)
    # A candidate is explained as it was scored, even if some signals were only estimated.
    scored = {item: column for column, item in enumerate(scratch.candidates.items[:count].tolist())}
    columns = [scored.get(item, count + extra) for extra, item in enumerate(items.tolist())]
    added = (choice.values[:, columns] - average) * choice.weights[:, None]
    strengths = np.diff(nearness, axis=0, prepend=0)
    if (is_far := ~strengths.any(axis=0)).any():
        strengths[:, is_far] = correlations(request, sources, items[is_far])[..., 0]
    likes = request.tables.history.likes[items]
    return [
        Attribution(_by_group(added[:, column]), sources, strengths[:, column])
        if likes[column]
        else None
        for column in range(len(items))
    ]


def _by_group(added: Array) -> dict[str, float]:
    groups: defaultdict[str, float] = defaultdict(float)
    for signal, amount in zip(SIGNALS, added.tolist(), strict=True):
        groups[signal.group] += amount
    return dict(groups)


@fixed_kernel
def _measure(request: Request, user: int, items: Array, nearness: Array) -> int:
    """nearness[b, k] = near_recent + near_history of items[k], from the b + 1 newest sources

    Also scores the candidates and, after them, `items`. Returns the number of candidates.
    """
    scratch, own, touched = request.scratch.blend, profile_of(request, user), 0
    around = scratch.surroundings
    for back in range(len(nearness)):
        touched = co_occurrence.add_source(request.tables.history, around, own, back, touched)
        for index, item in enumerate(items):
            sums = around.sums[item]
            nearness[back, index] = (
                sums[Relation.NEAR_RECENT.value] + sums[Relation.NEAR_HISTORY.value]
            )
    co_occurrence.clear(around, touched)
    bar_known(request, user, True)
    count, touched = find_candidates(scratch, request, own)
    bar_known(request, user, False)
    find_utilities(request.tables.models.blend.weights, scratch, request, own, count, items)
    co_occurrence.clear(around, touched)
    return count
