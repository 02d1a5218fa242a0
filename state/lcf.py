"""Local Collaborative Filtering (Shen and Wu).

r_i(j) = |L(i)∩L(j)| / |E(j)∩L(i)| − CTR(j), where CTR(j) = |L(j)| / |E(j)|.
A user's score for j is CTR(j) + p/n · Σ r_i(j) over their n liked items.
"""

import numpy as np

from antrail.state.compiled import Array, int64, kernel, step
from antrail.state.desk import Desk, Terms
from antrail.state.history import History
from antrail.state.pair_store import tally_likes, tally_passes
from antrail.state.ragged import keys_of
from antrail.state.settings import LcfSettings


def exposure_is_logged(history: History, settings: LcfSettings) -> bool:
    if settings.exposure != "auto":
        return settings.exposure == "logged"
    likes, _, followed_impression = history.totals[0].item()
    return bool(2 * followed_impression > likes)


@step
def _rate(likes: float, exposed: float, prior: float, smoothing: float) -> float:
    return (likes + smoothing * prior) / max(exposed + smoothing, 1.0)


@step
def click_rate(history: History, terms: Terms, item: int) -> float:
    """CTR(item)."""
    likes, totals = history.likes[item], history.totals[0]
    if not terms.logged:
        return float(likes / terms.users)
    overall = totals["likes"] / max(totals["likes"] + totals["passes"], 1)
    return _rate(likes, likes + history.passes[item], overall, terms.smoothing)


def click_rates(history: History, terms: Terms, items: Array) -> Array:
    return np.array([click_rate(history, terms, item) for item in items])


@step
def _load_counts(history: History, terms: Terms, desk: Desk, source: int) -> None:
    pairs, slot = history.pairs, history.pairs.slots[source]
    if slot:
        _copy_row(pairs.liked[slot], desk.liked_row)
    else:
        tally_likes(history, source, desk.liked_row)
    if terms.logged and slot and len(pairs.passed):
        _copy_row(pairs.passed[slot], desk.passed_row)
    elif terms.logged:
        tally_passes(history, source, desk.passed_row)


@step
def _copy_row(source: Array, target: Array) -> None:
    for item in range(len(source)):
        target[item] = source[item]


@step
def _clear_counts(desk: Desk) -> None:
    desk.liked_row[:] = 0
    desk.passed_row[:] = 0


@step
def _correlation(
    history: History, terms: Terms, desk: Desk, source: int, item: int
) -> tuple[float, int]:
    """r_source(item) and its sample size |E(item)∩L(source)|, from the loaded counts."""
    both, rate = desk.liked_row[item], click_rate(history, terms, item)
    if terms.logged:
        sample = int64(both + desk.passed_row[item])
        return _rate(both, sample, rate, terms.smoothing) - rate, sample
    sample = int64(history.likes[source])
    return both / max(sample, 1) - rate, sample


@step
def score_neighbours(history: History, terms: Terms, desk: Desk, source: int) -> None:
    """Put r_source(j) in `desk.scores`, or NaN where the sample is too small."""
    _load_counts(history, terms, desk, source)
    for item in range(terms.items):
        r, sample = _correlation(history, terms, desk, source, item)
        desk.scores[item] = r if sample > terms.theta1 else np.nan
    _clear_counts(desk)


@kernel
def correlate(
    history: History, terms: Terms, desk: Desk, sources: Array, items: Array, found: Array
) -> None:
    """Set `found[s, j]` to the pair (r, sample size) for each source and item."""
    for row in range(len(sources)):
        _load_counts(history, terms, desk, sources[row])
        for column in range(len(items)):
            r, sample = _correlation(history, terms, desk, sources[row], items[column])
            found[row, column, 0], found[row, column, 1] = r, sample
        _clear_counts(desk)


@kernel
def score_user(history: History, terms: Terms, desk: Desk, user: int) -> None:
    """Put the user's predicted click probabilities in `desk.scores`."""
    liked = keys_of(history.liked, user)
    scores, share = desk.scores[: terms.items], terms.p / max(len(liked), 1)
    scores[:] = 0.0
    if terms.logged:
        for source in liked:
            _add_correlations(history, terms, desk, int64(source))
        for item in range(len(scores)):
            scores[item] = click_rate(history, terms, item) + share * scores[item]
    else:
        counted, unit = _add_shares(history, terms, desk, liked)
        per_like, per_unit = (1 - share * counted) / terms.users, share / unit
        for item in range(len(scores)):
            scores[item] = history.likes[item] * per_like + scores[item] * per_unit


@step
def _add_correlations(history: History, terms: Terms, desk: Desk, source: int) -> None:
    _load_counts(history, terms, desk, source)
    for item in range(terms.items):
        r, sample = _correlation(history, terms, desk, source, item)
        desk.scores[item] += r if sample > terms.theta2 else 0.0
    _clear_counts(desk)


@step
def _add_shares(history: History, terms: Terms, desk: Desk, liked: Array) -> tuple[int, float]:
    """Add Σ |L(i)∩L(j)| / |L(i)| to the scores. Returns the terms counted and the sum's unit.

    Shares are whole numbers of units, so sums are exact and do not depend on which rows are stored.
    Rows that are not stored are summed together, reading each of their users' histories once.
    """
    scores, pairs = desk.scores[: terms.items], history.pairs
    unit = 2.0 ** (51 - np.ceil(np.log2(len(liked) + 1)))
    counted = voters = 0
    for source in liked:
        if history.likes[source] <= terms.theta2:
            continue
        counted += 1
        share = np.rint(unit / history.likes[source])
        if pairs.slots[source]:
            row = pairs.liked[pairs.slots[source]]
            for item in range(len(scores)):
                scores[item] += share * row[item]
            continue
        for user in keys_of(history.likers, source):
            desk.touched_users[voters] = user
            voters += desk.votes[user] == 0
            desk.votes[user] += share
    for user in desk.touched_users[:voters]:
        vote, desk.votes[user] = desk.votes[user], 0
        for item in keys_of(history.liked, user):
            scores[item] += vote
    return counted, unit
