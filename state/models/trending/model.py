"""Like counts that halve as the activity clock runs, at several half-lives.

A like adds its amount × 2^((time − landmark) / half-life), so that nothing has to be touched as
time passes. A user counts once for an item, however often they like it.

The first half-life is that of this model's lists. The blend reads all of them.
"""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import PerItem, Unsaved
from antrail.state.arrays.jit import Array, float64, int64, prefetch, step, subroutine, uint64
from antrail.state.arrays.ragged import ABSENT, index_of
from antrail.state.core.history import History
from antrail.state.core.settings import DAY, HOUR, ModelSettings
from antrail.state.scoring.model import Attribution, LikeChange, Model
from antrail.state.scoring.request import Request
from antrail.state.scoring.top_n import offer, offer_all

# The blend reads these after the half-life of the settings.
_FIXED_HALF_LIVES = (1 * HOUR, 6 * HOUR, 5 * DAY, 30 * DAY, 365 * DAY)
HALF_LIFE_COUNT = 1 + len(_FIXED_HALF_LIVES)
MONTH = 1 + _FIXED_HALF_LIVES.index(30 * DAY)
YEAR = 1 + _FIXED_HALF_LIVES.index(365 * DAY)
OWN_HALF_LIFE = 0

_LEADERS = 128
# The landmark moves up before the added amounts come near float64's 2^1023.
_MOST_HALVINGS = 900
# Orders items by their likes where trending counts have decayed to nothing.
_TRACE_OF_A_LIKE = 1e-30


class Trends(NamedTuple):
    """`leaders` lists the hottest items at each half-life. At the first, no other item has more
    heat than `ceiling` says."""

    heat: PerItem
    leaders: Array
    leader_counts: Array
    landmarks: Array
    half_lives: Unsaved
    ceiling: Unsaved


@step
def decay(trends: Trends, scale: int, now: int) -> float:
    """Multiply `heat[:, scale]` by this to get the counts at `now`."""
    return float(np.exp2((trends.landmarks[scale] - now) / trends.half_lives[scale]))


@step
def _add(trends: Trends, item: int, scale: int, time: int, amount: float) -> None:
    halvings = (time - trends.landmarks[scale]) / trends.half_lives[scale]
    if halvings > _MOST_HALVINGS:
        shrink = np.exp2(-halvings)
        for other in range(len(trends.heat)):
            trends.heat[other, scale] *= shrink
        if scale == OWN_HALF_LIFE:
            trends.ceiling[0] *= shrink
        trends.landmarks[scale], halvings = time, 0.0
    trends.heat[item, scale] = max(trends.heat[item, scale] + amount * np.exp2(halvings), 0.0)
    if amount < 0:
        _demote(trends, item, scale)
    _promote(trends, item, scale)


@step
def _leave_out(trends: Trends, item: int, scale: int) -> None:
    if scale == OWN_HALF_LIFE:
        trends.ceiling[0] = max(trends.ceiling[0], trends.heat[item, scale])


@step
def _promote(trends: Trends, item: int, scale: int) -> None:
    """Move an item whose heat has risen to its place among the leaders."""
    leaders, count = trends.leaders[scale], trends.leader_counts[scale]
    heat = trends.heat[item, scale]
    if count == _LEADERS and heat < trends.heat[leaders[-1], scale]:
        _leave_out(trends, item, scale)
        return
    old = index_of(leaders[:count], item)
    if old == ABSENT:
        if count == _LEADERS:
            _leave_out(trends, leaders[-1], scale)
        old = min(count, _LEADERS - 1)
        trends.leader_counts[scale] = old + 1
    stays = old == 0 or trends.heat[leaders[old - 1], scale] >= heat
    new, below = old * stays, old
    while new < below:
        middle = (new + below) // 2
        if trends.heat[leaders[middle], scale] >= heat:
            new = middle + 1
        else:
            below = middle
    for place in range(old, new, -1):
        leaders[uint64(place)] = leaders[uint64(place - 1)]
    leaders[new] = item


@step
def _demote(trends: Trends, item: int, scale: int) -> None:
    """Take an item off the leaders."""
    leaders, count = trends.leaders[scale], trends.leader_counts[scale]
    old = index_of(leaders[:count], item)
    if old != ABSENT:
        for place in range(old, count - 1):
            leaders[place] = leaders[place + 1]
        leaders[count - 1] = 0
        trends.leader_counts[scale] -= 1


@step
def _change(trends: Trends, item: int, time: int, amount: float) -> None:
    for scale in range(HALF_LIFE_COUNT):
        _add(trends, item, scale, time, amount)


@subroutine
def _take_back(trends: Trends, history: History, item: int, time: int, amount: float) -> None:
    """An item's only like leaves exactly nothing, whatever was rounded."""
    if history.likes[item] > 1:
        _change(trends, item, time, -amount)
    else:
        for scale in range(HALF_LIFE_COUNT):
            _demote(trends, item, scale)
            trends.heat[item, scale] = 0.0


@step
def _add_like(trends: Trends, history: History, like: LikeChange) -> None:
    _change(trends, like.item, like.record.seconded, float64(like.record.amount))


@step
def _repeat_like(trends: Trends, history: History, like: LikeChange) -> None:
    if like.is_renewed:
        _take_back(trends, history, like.item, like.old_seconded, like.old_amount)
        _add_like(trends, history, like)


@step
def _withdraw_like(trends: Trends, history: History, like: LikeChange) -> None:
    _take_back(trends, history, like.item, like.record.seconded, float64(like.record.amount))


@step
def _prefetch(trends: Trends, history: History, user: int, item: int) -> None:
    prefetch(trends.heat[item], 0)


@step
def _trend(heat: float, fade: float, likes: int) -> float:
    return heat * fade + likes * _TRACE_OF_A_LIKE


@subroutine
def _score(trends: Trends, scratch: Any, request: Request, owner: int) -> None:
    """score(j) = Σ amount × 2^(−age / half-life), over the likes of j

    Only the leaders are offered, unless another item might beat the last of those that are listed.
    """
    history, top = request.tables.history, request.top
    fade, bar = decay(trends, OWN_HALF_LIFE, request.parameters.now), -np.inf
    for leader in trends.leaders[OWN_HALF_LIFE][: trends.leader_counts[OWN_HALF_LIFE]]:
        score = _trend(trends.heat[leader, OWN_HALF_LIFE], fade, history.likes[leader])
        if score >= bar:
            bar = offer(top, int64(leader), score)
    if bar <= _trend(trends.ceiling[0], fade, history.totals[0].likes):
        top.size[0] = 0
        scores = request.shared.scores[: request.parameters.items]
        for item in range(len(scores)):
            scores[item] = _trend(trends.heat[item, OWN_HALF_LIFE], fade, history.likes[item])
        offer_all(top, scores)


def _explain(request: Request, owner: int, items: Array) -> list[Attribution | None]:
    trends = request.tables.models.trending
    counts = trends.heat[items, OWN_HALF_LIFE] * decay(
        trends, OWN_HALF_LIFE, request.parameters.now
    )
    return [Attribution({"trend": count}) for count in counts.tolist()]


class Trending(Model):
    name = "trending"
    position = 5
    is_personal = False
    item_valued = ("leaders",)
    add_like = staticmethod(_add_like)
    repeat_like = staticmethod(_repeat_like)
    withdraw_like = staticmethod(_withdraw_like)
    prefetch = staticmethod(_prefetch)
    score_for_user = score_for_item = staticmethod(_score)
    explain_for_user = explain_for_item = staticmethod(_explain)

    def new_state(self, settings: ModelSettings) -> Trends:
        half_lives = [settings.trending.half_life_hours * HOUR, *_FIXED_HALF_LIVES]
        return Trends(
            heat=np.zeros((0, HALF_LIFE_COUNT)),
            leaders=np.zeros((HALF_LIFE_COUNT, _LEADERS), np.uint32),
            leader_counts=np.zeros(HALF_LIFE_COUNT, np.int64),
            landmarks=np.zeros(HALF_LIFE_COUNT, np.int64),
            half_lives=np.array(half_lives, np.float64),
            ceiling=np.zeros(1),
        )

    def restored(self, state: Trends) -> Trends:
        leaders = state.leaders[OWN_HALF_LIFE, : state.leader_counts[OWN_HALF_LIFE]]
        state.ceiling[0] = np.delete(state.heat[:, OWN_HALF_LIFE], leaders).max(initial=0)
        return state
