"""Local Collaborative Filtering (Shen and Wu).

r_i(j) = |L(i)∩L(j)| / |E(j)∩L(i)| − CTR(j), where CTR(j) = |L(j)| / |E(j)|.
A user's score for j is CTR(j) + p/n · Σ r_i(j) over their n liked items.
"""

import numpy as np

from antrail.state.arrays.jit import Array, float64, inline, int64, kernel, step
from antrail.state.scoring.request import Desk, Exposure, Terms
from antrail.state.core.history import History
from antrail.state.models.lcf.pair_cache import tally_likes, tally_passes
from antrail.state.arrays.ragged import keys_of
from antrail.state.scoring.top_n import TopN, offer
from antrail.state.arrays.simd import WIDTH, count_true, load

# A pass over so many items takes about as long as reading one liker's history.
_ITEMS_PER_HISTORY = 4096


@step
def is_logged(history: History, exposure: int) -> bool:
    totals = history.totals[0]
    mostly_followed = 2 * totals["followed_impression"] > totals["likes"]
    return bool(exposure == Exposure.LOGGED or (exposure == Exposure.AUTO and mostly_followed))


@step
def terms_now(history: History, terms: Terms, now: int) -> Terms:
    return Terms(now, is_logged(history, terms.exposure), *terms[2:])


@step
def _rate(likes: float, exposed: float, prior: float, smoothing: float) -> float:
    return (likes + smoothing * prior) / max(exposed + smoothing, 1.0)


@step
def click_rate(history: History, terms: Terms, item: int) -> float:
    """CTR(item)."""
    likes, totals = history.likes[item], history.totals[0]
    if not terms.logged:
        return float(likes / max(totals["users"], 1))
    overall = totals["likes"] / max(totals["likes"] + totals["passes"], 1)
    return _rate(likes, float64(likes) + history.passes[item], overall, terms.smoothing)


def click_rates(history: History, terms: Terms, items: Array) -> Array:
    return np.array([click_rate(history, terms, item) for item in items])


@inline
def _rows(history: History, desk: Desk, source: int) -> tuple[Array, Array]:
    """The source's co-likes and passes: stored rows, or else the desk's after `_tally`."""
    pairs, slot = history.pairs, history.pairs.slots[source]
    liked = pairs.liked[slot] if slot else desk.liked_row
    return liked, pairs.passed[slot] if slot and len(pairs.passed) else desk.passed_row


@step
def _tally(history: History, terms: Terms, desk: Desk, source: int, change: int) -> None:
    """Count into the desk the rows that are not stored, or with a `change` of −1 clear them."""
    slot, wipe = history.pairs.slots[source], change < 0 and _is_dense(history, terms, source)
    if not slot and wipe:
        desk.liked_row[: terms.items] = 0
    elif not slot:
        tally_likes(history, source, desk.liked_row, change)
    if terms.logged and not (slot and len(history.pairs.passed)):
        if wipe:
            desk.passed_row[: terms.items] = 0
        else:
            tally_passes(history, source, desk.passed_row, change)


@step
def _is_dense(history: History, terms: Terms, source: int) -> bool:
    """Whether a pass over all items is quicker than one over its likers' histories."""
    return bool(history.likes[source] > terms.items // _ITEMS_PER_HISTORY)


@step
def _correlation(
    history: History, terms: Terms, rows: tuple[Array, Array], source: int, item: int
) -> tuple[float, int]:
    """r_source(item) and its sample size |E(item)∩L(source)|."""
    both, rate = rows[0][item], click_rate(history, terms, item)
    if terms.logged:
        sample = int64(both + rows[1][item])
        return _rate(both, sample, rate, terms.smoothing) - rate, sample
    sample = int64(history.likes[source])
    return both / max(sample, 1) - rate, sample


@step
def add_correlations_of(
    history: History, terms: Terms, desk: Desk, source: int, items: Array, sums: Array
) -> None:
    """Add r_source(items[k]) to `sums[k]`, where its sample is larger than θ2."""
    _tally(history, terms, desk, source, 1)
    rows = _rows(history, desk, source)
    for column, item in enumerate(items):
        r, sample = _correlation(history, terms, rows, source, int64(item))
        sums[column] += r if sample > terms.theta2 else 0.0
    _tally(history, terms, desk, source, -1)


@step
def offer_neighbours(
    history: History, terms: Terms, desk: Desk, top: TopN, source: int, positive: bool
) -> None:
    """Offer each item j at r_source(j), if its sample is larger than θ1."""
    _tally(history, terms, desk, source, 1)
    rows = _rows(history, desk, source)
    # r is at most the co-likes over the sample, so most items have too few to be looked at.
    smallest_sample = terms.theta1 + 1 if terms.logged else history.likes[source]
    co_likes, fewest, bar = rows[0][: terms.items], int64(positive), -np.inf
    for start in range(0, terms.items, WIDTH):
        if count_true(load(co_likes, start, WIDTH) >= fewest):
            for item in range(start, min(start + WIDTH, terms.items)):
                if co_likes[item] >= fewest:
                    r, sample = _correlation(history, terms, rows, source, item)
                    if sample > terms.theta1 and r >= bar and (r > 0 or not positive):
                        bar = offer(top, item, r)
                        fewest = max(fewest, int64(max(bar, 0.0) * smallest_sample))
    _tally(history, terms, desk, source, -1)


@kernel
def correlate(
    history: History, terms: Terms, desk: Desk, sources: Array, items: Array, found: Array
) -> None:
    """Set `found[s, j]` to the pair (r, sample size) for each source and item."""
    for row in range(len(sources)):
        _tally(history, terms, desk, sources[row], 1)
        rows = _rows(history, desk, sources[row])
        for column in range(len(items)):
            r, sample = _correlation(history, terms, rows, sources[row], items[column])
            found[row, column, 0], found[row, column, 1] = r, sample
        _tally(history, terms, desk, sources[row], -1)


@step
def score_by_logged_exposure(
    history: History, terms: Terms, desk: Desk, user: int, scores: Array
) -> None:
    liked = keys_of(history.liked, user)
    for item in range(len(scores)):
        desk.rates[item], desk.scores[item] = click_rate(history, terms, item), 0.0
    for source in liked:
        _add_logged_correlations(history, terms, desk, int64(source))
    weight = terms.p / max(len(liked), 1)
    for item in range(len(scores)):
        scores[item] = desk.rates[item] + weight * desk.scores[item]


@step
def _add_term(terms: Terms, desk: Desk, item: int, both: int, passes: int) -> None:
    # A sum of integers would be an int64, which few processors convert a vector at a time.
    rate, sample = desk.rates[item], float64(both) + passes
    desk.scores[item] += (_rate(both, sample, rate, terms.smoothing) - rate) * (
        sample > terms.theta2
    )


@step
def _add_logged_correlations(history: History, terms: Terms, desk: Desk, source: int) -> None:
    """Add r_source(j) to the scores, given CTR(j) in `desk.rates`."""
    _tally(history, terms, desk, source, 1)
    if history.pairs.slots[source] or _is_dense(history, terms, source):
        liked, passed = _rows(history, desk, source)
        for item in range(terms.items):
            _add_term(terms, desk, item, liked[item], passed[item])
        _tally(history, terms, desk, source, -1)
        return
    # Only what the source's few users have seen has a sample.
    for user in keys_of(history.likers, source):
        _drain(terms, desk, keys_of(history.liked, user))
        _drain(terms, desk, keys_of(history.declined, user))
        _drain(terms, desk, keys_of(history.shown, user))


@step
def _drain(terms: Terms, desk: Desk, items: Array) -> None:
    """Add these items' tallied terms and clear them, so that each is added once."""
    for item in items:
        _add_term(terms, desk, item, desk.liked_row[item], desk.passed_row[item])
        desk.liked_row[item] = desk.passed_row[item] = 0
