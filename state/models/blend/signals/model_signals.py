"""Measures the costly signals, LCF's and ACF's, for the candidates that stand a chance."""

from antrail.state.models.acf import similarity
from antrail.state.models.lcf import correlation
from antrail.state.arrays.simd_math import log
from antrail.state.arrays.jit import Array, float32, int64, prefetch, step
from antrail.state.scoring.request import Desk, Terms
from antrail.state.models.blend.signals.item_signals import per_like
from antrail.state.core.history import History
from antrail.state.models.blend.co_occurrence import sources_of
from antrail.state.models.lcf.pair_cache import surely_stored_from
from antrail.state.models.acf.update import Pheromones, prefetch_vector
from antrail.state.models.blend.signals.declaration import CHEAP_SIGNALS, SIGNALS, Signal

_LCF_SOURCES = 12
_LCF_SAMPLE = 16
# What is added before a logarithm, so that "none" is not infinitely worse than "a little".
_SMALL_RATE = 0.003
_SMALL_COSINE = 0.02


@step
def _shortlist_stored_sources(history: History, desk: Desk, user: int, items: Array) -> int:
    """The user's newest items that are popular enough to be stored. Starts loading their counts."""
    floor, found = max(surely_stored_from(history), _LCF_SAMPLE), 0
    for source in sources_of(history, user)[::-1]:
        if history.likes[source] >= floor and found < _LCF_SOURCES:
            desk.shortlist[found] = source
            found += 1
            row = history.pairs.liked[history.pairs.slots[source]]
            for item in items:
                prefetch(row, item)
    return found


@step
def _measure_lcf(history: History, terms: Terms, desk: Desk, user: int, columns: Array) -> None:
    """(CTR + mean r) ÷ CTR."""
    items, sums = desk.finalist_items[: len(columns)], desk.finalist_values
    for index, column in enumerate(columns):
        items[index], sums[index] = desk.candidates[column], 0
    sources = _shortlist_stored_sources(history, desk, user, items)
    for source in desk.shortlist[:sources]:
        correlation.add_correlations_of(history, terms, desk, int64(source), items, sums)
    for index, column in enumerate(columns):
        rate = correlation.click_rate(history, terms, items[index]) + _SMALL_RATE
        lift = float32(1 + sums[index] / (max(sources, 1) * rate))
        desk.features[Signal.LCF_LIFT.value, column] = log(lift)


@step
def _measure_acf(history: History, colony: Pheromones, desk: Desk, user: int, columns: Array) -> None:
    similarity.spread(colony.users, user, desk.by_type)
    for column in columns:
        item = int64(desk.candidates[column])
        cosine = similarity.cosine(desk.by_type, colony.items, item) * float32(1 / _SMALL_COSINE)
        desk.features[Signal.ACF_COSINE.value, column] = log(float32(1) + cosine)
        desk.features[Signal.ACF_PER_LIKE.value, column] = log(
            per_like(cosine, history.likes[item])
        )
    similarity.wipe(colony.users, user, desk.by_type)


@step
def measure(
    history: History, colony: Pheromones, terms: Terms, desk: Desk, user: int, columns: Array
) -> None:
    """Fill in the costly rows of `desk.features` for the candidates in these columns."""
    for column in columns:
        prefetch_vector(colony.items, desk.candidates[column])
    _measure_lcf(history, terms, desk, user, columns)
    _measure_acf(history, colony, desk, user, columns)


@step
def estimate_the_rest(desk: Desk, columns: Array, count: int) -> None:
    """The other candidates get three quarters of the finalists' mean of each costly signal."""
    for signal in range(CHEAP_SIGNALS, SIGNALS):
        values, total = desk.features[signal], 0.0
        for index, column in enumerate(columns):
            desk.finalist_values[index] = values[column]
            total += values[column]
        values[:count] = 0.75 * total / max(len(columns), 1)
        for index, column in enumerate(columns):
            values[column] = desk.finalist_values[index]
