"""LCF's correlation between two items.

r_i(j) = |L(i)∩L(j)| / |E(j)∩L(i)| − CTR(j), where CTR(j) = |L(j)| / |E(j)|.
"""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.jit import Array, float64, inline, int64, kernel, step, subroutine
from antrail.state.arrays.ragged import keys_of
from antrail.state.arrays.simd import WIDTH, count_true, load
from antrail.state.core.history import History
from antrail.state.models.lcf.pair_cache import PairCache, tally_likes, tally_passes
from antrail.state.scoring.request import Parameters, Request
from antrail.state.scoring.top_n import TopN, offer

# A pass over so many items takes about as long as reading one liker's history.
_ITEMS_PER_HISTORY = 4096


class Tallies(NamedTuple):
    """Scratch rows for an item that the cache has none for. All zeros between uses."""

    liked: Array
    passed: Array


class PairCounts(NamedTuple):
    """All that a correlation is made from."""

    history: History
    cache: PairCache
    tallies: Tallies
    parameters: Parameters


@step
def counts_of(request: Request) -> PairCounts:
    tables = request.tables
    return PairCounts(
        tables.history, tables.models.lcf, request.scratch.lcf.tallies, request.parameters
    )


@step
def _rate(likes: float, exposed: float, prior: float, smoothing: float) -> float:
    return (likes + smoothing * prior) / max(exposed + smoothing, 1.0)


@step
def click_rate(history: History, parameters: Parameters, item: int) -> float:
    """CTR(item). Under logged exposure it is smoothed toward the overall rate."""
    likes, totals = history.likes[item], history.totals[0]
    if not parameters.logged:
        return float(likes / max(totals["users"], 1))
    overall = totals["likes"] / max(totals["likes"] + totals["passes"], 1)
    return _rate(likes, float64(likes) + history.passes[item], overall, parameters.smoothing)


@inline
def _rows(counts: PairCounts, source: int) -> tuple[Array, Array]:
    """The source's co-likes and passes: stored rows, or else those that `_tally` has filled."""
    cache, slot = counts.cache, counts.cache.slots[source]
    liked = cache.liked[slot] if slot else counts.tallies.liked
    return liked, cache.passed[slot] if slot and len(cache.passed) else counts.tallies.passed


@subroutine
def _tally(counts: PairCounts, source: int, change: int) -> None:
    """Count the rows that are not stored, or with a `change` of −1 clear them."""
    history, cache, tallies, parameters = counts
    slot, wipe = cache.slots[source], change < 0 and _is_dense(counts, source)
    if not slot and wipe:
        tallies.liked[: parameters.items] = 0
    elif not slot:
        tally_likes(history, source, tallies.liked, change)
    if parameters.logged and not (slot and len(cache.passed)):
        if wipe:
            tallies.passed[: parameters.items] = 0
        else:
            tally_passes(history, source, tallies.passed, change)


@step
def _is_dense(counts: PairCounts, source: int) -> bool:
    """Whether a pass over all items is quicker than one over its likers' histories."""
    return bool(counts.history.likes[source] > counts.parameters.items // _ITEMS_PER_HISTORY)


@step
def _correlation(
    history: History, parameters: Parameters, rows: tuple[Array, Array], source: int, item: int
) -> tuple[float, int]:
    """r_source(item) and its sample size |E(item)∩L(source)|."""
    both, rate = rows[0][item], click_rate(history, parameters, item)
    if parameters.logged:
        sample = int64(both + rows[1][item])
        return _rate(both, sample, rate, parameters.smoothing) - rate, sample
    sample = int64(history.likes[source])
    return both / max(sample, 1) - rate, sample


@step
def add_correlations_of(counts: PairCounts, source: int, items: Array, sums: Array) -> None:
    """Add r_source(items[k]) to `sums[k]`, where its sample is larger than θ2."""
    _tally(counts, source, 1)
    rows = _rows(counts, source)
    for column, item in enumerate(items):
        r, sample = _correlation(counts.history, counts.parameters, rows, source, int64(item))
        sums[column] += r if sample > counts.parameters.theta2 else 0.0
    _tally(counts, source, -1)


@step
def offer_neighbours(counts: PairCounts, top: TopN, source: int, positive: bool) -> None:
    """Offer each item j at r_source(j), if its sample is larger than θ1."""
    history, parameters = counts.history, counts.parameters
    _tally(counts, source, 1)
    rows = _rows(counts, source)
    # r is at most the co-likes over the sample, so most items have too few to be looked at.
    smallest_sample = parameters.theta1 + 1 if parameters.logged else history.likes[source]
    co_likes, fewest, bar = rows[0][: parameters.items], int64(positive), -np.inf
    for start in range(0, len(co_likes), WIDTH):
        if count_true(load(co_likes, start, WIDTH) >= fewest):
            for item in range(start, min(start + WIDTH, len(co_likes))):
                if co_likes[item] >= fewest:
                    r, sample = _correlation(history, parameters, rows, source, item)
                    if sample > parameters.theta1 and r >= bar and (r > 0 or not positive):
                        bar = offer(top, item, r)
                        fewest = max(fewest, int64(max(bar, 0.0) * smallest_sample))
    _tally(counts, source, -1)


def correlations(request: Request, sources: Array, items: Array) -> Array:
    """For each source and item, the pair (r, sample size)."""
    found = np.zeros((len(sources), len(items), 2))
    _correlate(counts_of(request), sources, items, found)
    return found


@kernel
def _correlate(counts: PairCounts, sources: Array, items: Array, found: Array) -> None:
    """found[s, k] = (r_i(j), |E(j)∩L(i)|), where i = sources[s] and j = items[k]"""
    for row, source in enumerate(sources):
        _tally(counts, source, 1)
        rows = _rows(counts, source)
        for column, item in enumerate(items):
            r, sample = _correlation(counts.history, counts.parameters, rows, source, item)
            found[row, column, 0], found[row, column, 1] = r, sample
        _tally(counts, source, -1)


@step
def add_logged_correlations(counts: PairCounts, source: int, rates: Array, sums: Array) -> None:
    """Add r_source(j) to `sums[j]` for every item, given CTR(j) in `rates`."""
    history, parameters = counts.history, counts.parameters
    _tally(counts, source, 1)
    if counts.cache.slots[source] or _is_dense(counts, source):
        liked, passed = _rows(counts, source)
        for item in range(parameters.items):
            sums[item] += _term(parameters, rates[item], liked[item], passed[item])
        _tally(counts, source, -1)
        return
    # Only what the source's few users have seen has a sample.
    for user in keys_of(history.likers, source):
        _drain(parameters, counts.tallies, keys_of(history.liked, user), rates, sums)
        _drain(parameters, counts.tallies, keys_of(history.declined, user), rates, sums)
        _drain(parameters, counts.tallies, keys_of(history.shown, user), rates, sums)


@step
def _term(parameters: Parameters, rate: float, both: int, passes: int) -> float:
    # A sum of integers would be an int64, which few processors convert a vector at a time.
    sample = float64(both) + passes
    return (_rate(both, sample, rate, parameters.smoothing) - rate) * (sample > parameters.theta2)


@step
def _drain(
    parameters: Parameters, tallies: Tallies, items: Array, rates: Array, sums: Array
) -> None:
    """Add these items' tallied terms and clear them, so that each is added once."""
    for item in items:
        sums[item] += _term(parameters, rates[item], tallies.liked[item], tallies.passed[item])
        tallies.liked[item] = tallies.passed[item] = 0
