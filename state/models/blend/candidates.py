"""Picks the items that the blend scores, so that a list never costs a pass over the catalogue."""

from antrail.state.arrays.jit import Array, float32, step, uint64
from antrail.state.scoring.request import LANES, Desk, Lane, Terms
from antrail.state.arrays.top_k import keep_largest
from antrail.state.scoring.item_filter import ItemFilter, admits_liked
from antrail.state.models.trending import HALF_LIFE_COUNT, MONTH, Trending
from antrail.state.arrays.simd import row_of, total

_PERSONAL = 128
_PER_HALF_LIFE = 24
_FINALISTS = 64


@step
def _add_shortlist(desk: Desk, found: int, count: int) -> int:
    """Make the shortlisted items candidates, once each. Returns the new number of candidates."""
    for item in desk.shortlist[:found]:
        desk.candidates[uint64(count)] = item
        count += 1 - desk.is_chosen[item]
        desk.is_chosen[item] = 1
    return count


@step
def _shortlist_personal(desk: Desk, sieve: ItemFilter, touched: int) -> int:
    """The touched items with the largest shares of the lanes."""
    for lane in range(Lane.MENTIONS.value):
        desk.lane_scales[0, lane] = 1 / (max(desk.lane_totals[0, lane], 0) + 1e-9)
    scales = row_of(desk.lane_scales, 0, LANES)
    for index in range(touched):
        item = desk.shortlist[index] = desk.touched_items[index]
        strength = total(row_of(desk.lanes, item, LANES) * scales)
        desk.strengths[index] = strength * float32(admits_liked(sieve, item))
    return keep_largest(desk.shortlist[:touched], desk.strengths[:touched], 0.0, _PERSONAL)


@step
def _shortlist_first(desk: Desk, sieve: ItemFilter, items: Array, most: int) -> int:
    found = 0
    for item in items:
        desk.shortlist[uint64(found)] = item
        found += admits_liked(sieve, item)
        if found == most:
            break
    return found


@step
def _shortlist_by_scan(trending: Trending, desk: Desk, sieve: ItemFilter, items: int) -> int:
    """For a narrow filter, or a user who knows most of the leaders."""
    found = 0
    scale = 1 / (trending.heat[trending.leaders[MONTH, 0], MONTH] + 1e-300)
    for item in range(items):
        if sieve.likes[item] and admits_liked(sieve, item):
            desk.shortlist[uint64(found)] = item
            desk.strengths[uint64(found)] = trending.heat[item, MONTH] * scale + 1e-30
            found += 1
    return keep_largest(desk.shortlist[:found], desk.strengths[:found], 0.0, 2 * _PER_HALF_LIFE)


@step
def choose(
    trending: Trending, desk: Desk, sieve: ItemFilter, sources: Array, items: int, touched: int
) -> int:
    """Fill `desk.candidates` and return their number."""
    count = _add_shortlist(desk, _shortlist_personal(desk, sieve, touched), 0)
    count = _add_shortlist(desk, _shortlist_first(desk, sieve, sources, len(sources)), count)
    for scale in range(HALF_LIFE_COUNT):
        leaders = trending.leaders[scale][: trending.leader_counts[scale]]
        found = _shortlist_first(desk, sieve, leaders, _PER_HALF_LIFE)
        if scale == MONTH and found < _PER_HALF_LIFE:
            found = _shortlist_by_scan(trending, desk, sieve, items)
        count = _add_shortlist(desk, found, count)
    for item in desk.candidates[:count]:
        desk.is_chosen[item] = 0
    return count


@step
def choose_finalists(desk: Desk, terms: Terms, count: int) -> int:
    """List in `desk.finalists` the columns of the candidates with the best chances so far."""
    for column in range(count):
        desk.finalists[column] = column
    # With logged exposure LCF knows what the cheap signals cannot: what is liked when it is shown.
    most = count if terms.logged else _FINALISTS
    return keep_largest(desk.finalists[:count], desk.chances[:count], 0.0, most)
