"""What each group of signals adds to an item's utility, and which sources are behind the first."""

from collections import defaultdict
from functools import cache

import numpy as np

from antrail.state.arrays.jit import Array, fixed_kernel
from antrail.state.models.acf.similarity import cosines
from antrail.state.models.blend import co_occurrence
from antrail.state.models.blend.co_occurrence import RECENCY, SOURCES, Relation, profile_of
from antrail.state.models.blend.signal_registry import SIGNALS
from antrail.state.models.blend.utilities import find_candidates, gather, score_candidates
from antrail.state.models.content.model import pairwise_cosines
from antrail.state.models.content.similarity import TASTE_ITEMS
from antrail.state.models.embedding.model import products
from antrail.state.models.lcf.correlation import correlations
from antrail.state.scoring.model import IMPERSONAL, Attribution
from antrail.state.scoring.request import Request, bar_known, by_reference, liked_items

# Personal signals are averaged as if there were so many more candidates with no tie to the user.
# Otherwise, of two items that both suit them, the second would seem to have no personal reason.
_UNRELATED = np.array([[16 * (signal.group not in IMPERSONAL)] for signal in SIGNALS])


def explain(request: Request, user: int, items: Array) -> list[Attribution | None]:
    """For up to `MOST_EXTRAS` items. A figure is what is added over the average candidate."""
    scratch, sources = request.scratch.blend, liked_items(request, user)[-SOURCES:][::-1].copy()
    choice, sums = scratch.choice, np.zeros((len(sources), len(items), len(Relation)))
    count = measure(request, user, items.astype(np.uint32), sums)
    average = choice.values[:, :count].sum(axis=1, keepdims=True) / np.maximum(
        count + _UNRELATED, 1
    )
    # A candidate is explained as it was scored, even if some signals were only estimated.
    scored = {item: column for column, item in enumerate(scratch.candidates.items[:count].tolist())}
    columns = [scored.get(item, count + extra) for extra, item in enumerate(items.tolist())]
    added = (choice.values[:, columns] - average) * choice.weights[:, None]
    by_source = np.diff(sums, axis=0, prepend=0)

    @cache
    def strengths(group: str) -> Array:
        return _strengths(request, group, sources, items, by_source)

    is_judged = (request.tables.history.likes[items] > 0) | np.isin(items, request.shared.given)
    reasons = [Attribution(_by_group(own), sources) for own in added.T]
    return [
        reason._replace(strengths=strengths(reason.leading)[:, place]) if is_judged[place] else None
        for place, reason in enumerate(reasons)
    ]


def _strengths(request: Request, group: str, sources: Array, items: Array, sums: Array) -> Array:
    """How much each source, in a row, has to do with each item's signals of this group."""
    recency = RECENCY[: len(sources), None]
    if group == "content":
        found = np.zeros((len(sources), len(items)))
        found[:TASTE_ITEMS] = pairwise_cosines(request, sources[:TASTE_ITEMS], items)
        found *= recency
    elif group == "embedding":
        found = products(request, sources, items) * np.sqrt(recency)
    elif group == "pheromones":
        vectors, by_type = request.tables.models.acf.items, request.scratch.acf.by_type
        shared = [cosines(vectors, item, vectors, sources, by_type) for item in items.tolist()]
        found = np.transpose(shared) * recency
    elif group == "follows":
        found = sums[..., Relation.AFTER_RECENT].copy()
    else:
        found = sums[..., Relation.NEAR_RECENT] + sums[..., Relation.NEAR_HISTORY]
    if (is_far := ~(found > 0).any(axis=0)).any() and group != "content":
        found[:, is_far] = correlations(request, sources, items[is_far])[..., 0]
    return found


def _by_group(added: Array) -> dict[str, float]:
    groups: defaultdict[str, float] = defaultdict(float)
    for signal, amount in zip(SIGNALS, added.tolist(), strict=True):
        groups[signal.group] += amount
    return dict(groups)


@fixed_kernel
def measure(sent: Request, user: int, items: Array, sums: Array) -> int:
    """sums[b, k, relation] = that relation's sum for items[k], from the b + 1 newest sources

    Also scores the candidates and, after them, `items`. Returns the number of candidates.
    """
    request = by_reference(sent)
    scratch, own, touched = request.scratch.blend, profile_of(request, user), 0
    around = scratch.surroundings
    for back in range(len(sums)):
        touched = co_occurrence.add_source(request.tables.history, around, own, back, touched)
        for index, item in enumerate(items):
            for relation in range(sums.shape[2]):
                sums[back, index, relation] = around.sums[item, relation]
    co_occurrence.clear(around, touched)
    touched = gather(scratch, request, own)
    bar_known(request, user, True)
    count = find_candidates(scratch, request, own, touched, 0)
    bar_known(request, user, False)
    score_candidates(request.tables.models.blend, scratch, request, own, count, items)
    co_occurrence.clear(around, touched)
    return count
