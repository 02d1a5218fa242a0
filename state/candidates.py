"""Picks the items that the blend scores, so that a list never costs a pass over the catalogue."""

from antrail.state.compiled import float32, int64, step
from antrail.state.desk import Desk, Lane
from antrail.state.largest import keep_largest
from antrail.state.neighbours import touch
from antrail.state.sieve import Sieve, admits
from antrail.state.trending import HALF_LIFE_COUNT, MONTH, Trending

_PERSONAL = 128
_PER_HALF_LIFE = 24


@step
def add(desk: Desk, item: int, count: int) -> int:
    """Make a touched item a candidate, once. Returns the new number of candidates."""
    desk.candidates[count] = item
    count += int64(desk.lanes[item, Lane.CHOSEN.value] == 0)
    desk.lanes[item, Lane.CHOSEN.value] = 1
    return count


@step
def _add_personal(desk: Desk, sieve: Sieve, touched: int) -> int:
    """The touched items with the largest shares of the lanes."""
    scales = desk.weights
    for lane in range(Lane.OWN.value):
        scales[lane] = float32(1) / (desk.lane_totals[lane] + float32(1e-9))
    for index, item in enumerate(desk.touched_items[:touched]):
        strength = desk.lanes[item, Lane.OWN.value]
        for lane in range(Lane.OWN.value):
            strength += desk.lanes[item, lane] * scales[lane]
        desk.shortlist[index] = item
        desk.strengths[index] = strength * float32(admits(sieve, item))
    kept = keep_largest(desk.shortlist[:touched], desk.strengths[:touched], 1e-30, _PERSONAL)
    count = 0
    for item in desk.shortlist[:kept]:
        count = add(desk, item, count)
    return count


@step
def _shortlist_leaders(trending: Trending, desk: Desk, sieve: Sieve, scale: int) -> int:
    found = 0
    for item in trending.leaders[scale, : trending.leader_counts[scale]]:
        desk.shortlist[found] = item
        found += admits(sieve, item)
        if found == _PER_HALF_LIFE:
            break
    return found


@step
def _shortlist_by_scan(trending: Trending, desk: Desk, sieve: Sieve, items: int) -> int:
    """For a narrow filter, or a user who knows most of the leaders."""
    found = 0
    best = trending.heat[trending.leaders[MONTH, 0], MONTH] + 1e-300
    for item in range(items):
        if sieve.likes[item] and admits(sieve, item):
            desk.shortlist[found] = item
            desk.strengths[found] = trending.heat[item, MONTH] / best + 1e-30
            found += 1
    return keep_largest(desk.shortlist[:found], desk.strengths[:found], 0.0, 2 * _PER_HALF_LIFE)


@step
def choose(
    trending: Trending, desk: Desk, sieve: Sieve, items: int, touched: int
) -> tuple[int, int]:
    """Fill `desk.candidates`. Returns their number and the new number of touched items."""
    count = _add_personal(desk, sieve, touched)
    for scale in range(HALF_LIFE_COUNT):
        found = _shortlist_leaders(trending, desk, sieve, scale)
        if scale == MONTH and found < _PER_HALF_LIFE:
            found = _shortlist_by_scan(trending, desk, sieve, items)
        for item in desk.shortlist[:found]:
            touched = touch(desk, item, touched)
            count = add(desk, item, count)
    return int64(count), touched
