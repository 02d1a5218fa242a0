"""LCF's opinion: how much likelier a like is among those who liked the user's items."""

from antrail.state.arrays.jit import Array, float32, int64, prefetch, step, subroutine
from antrail.state.arrays.simd_math import log
from antrail.state.models.blend.signals.declaration import Inputs, Signals
from antrail.state.models.lcf.correlation import (
    PairCounts,
    add_correlations_of,
    click_rate,
    counts_of,
)
from antrail.state.models.lcf.pair_cache import surely_stored_from

SIGNALS = Signals(position=4, are_costly=True)
# ln(1 + mean r_i(item) ÷ CTR(item)), over the user's newest popular items i.
_LIFT = SIGNALS.declare("lcf_lift", "co_likes", (0.09, -0.15, -0.01, -0.05), -0.04, 0.13)

# Under logged exposure LCF is the best guide to what is liked when shown, and is worth more time.
_MOST_SOURCES, _MOST_SOURCES_IF_LOGGED = 12, 32
_SMALLEST_SAMPLE = 16
# Added to a click rate, so that one near zero does not make a huge lift.
_SMALL_RATE = 0.003


@step
def _prefetch_counts(counts: PairCounts, source: int, items: Array) -> None:
    row = counts.cache.liked[counts.cache.slots[source]]
    for item in items:
        prefetch(row, item)


@subroutine
def measure(inputs: Inputs, items: Array, rows: Array) -> None:
    """Only sources whose counts are cached are read, which bounds the cost."""
    counts, sums = counts_of(inputs.request), rows[_LIFT]
    history, newest_first = counts.history, inputs.profile.sources[::-1]
    fewest, used, reach = max(surely_stored_from(history), _SMALLEST_SAMPLE), 0, 0
    most = _MOST_SOURCES_IF_LOGGED if counts.parameters.logged else _MOST_SOURCES
    while reach < len(newest_first) and used < most:
        if history.likes[newest_first[reach]] >= fewest:
            _prefetch_counts(counts, newest_first[reach], items)
            used += 1
        reach += 1
    sums[: len(items)] = 0
    for source in newest_first[:reach]:
        inputs.by_item[source] = 1
        if history.likes[source] >= fewest:
            add_correlations_of(counts, int64(source), items, sums)
    for column, item in enumerate(items):
        rate = click_rate(history, counts.parameters, item) + _SMALL_RATE
        lift = log(float32(1 + sums[column] / (max(used, 1) * rate)))
        # An item's correlation with itself says nothing.
        sums[column] = lift * float32(inputs.by_item[item] == 0)
    for source in newest_first[:reach]:
        inputs.by_item[source] = 0
