"""How often others liked an item around the user's own: see `co_occurrence`."""

from antrail.state.arrays.jit import Array, float32, subroutine
from antrail.state.arrays.simd import element, row_of
from antrail.state.models.blend.co_occurrence import RELATIONS, Relation
from antrail.state.models.blend.signals.declaration import (
    Inputs,
    Signals,
    per_like,
    take_logarithms,
)

SIGNALS = Signals(position=2)
# ln(1 + the item's share of all items' sums, in percent), for the `Relation` of the same name.
_AFTER_LATEST = SIGNALS.declare("after_latest", "follows", (0.01, 0.10, 0.01, 0.03), 0.09, -0.11)
_AFTER_RECENT = SIGNALS.declare("after_recent", "follows", (0.07, 0.08, 0.02, 0.01), -0.03, 0.02)
_NEAR_RECENT = SIGNALS.declare("near_recent", "co_likes", (0.01, 0.14, 0.02, -0.01), -0.13, 0.06)
_NEAR_HISTORY = SIGNALS.declare(
    "near_history", "co_likes", (-0.04, -0.06, -0.09, -0.03), -0.11, 0.53
)
_PEERS = SIGNALS.declare("peers", "similar_users", (0.12, -0.14, -0.03, 0.00), 0.13, 0.15)
_SESSIONS = SIGNALS.declare("like_sessions", "co_likes", (0.04, 0.25, 0.08, 0.01), -0.03, -0.07)
_RECENT_MENTIONS = SIGNALS.declare(
    "recent_mentions", "co_likes", (-0.15, -0.01, -0.14, -0.06), 0.00, -0.23
)
# ln(1 + mentions)
_MENTIONS = SIGNALS.declare("mentions", "co_likes", (0.34, 0.14, 0.09, -0.03), 0.07, 0.75)
# ln(per_like(percentage of near_history))
_NEAR_PER_LIKE = SIGNALS.declare("near_per_like", "co_likes", (0.05, 0.08, 0.05, 0.06), 0.09, 0.58)

_PERCENT = 100.0


@subroutine
def measure(inputs: Inputs, items: Array, rows: Array) -> None:
    sums, likes = inputs.surroundings.sums, inputs.request.tables.history.likes
    scales, one = row_of(inputs.surroundings.scales, 0, RELATIONS) * _PERCENT, float32(1)
    for column, item in enumerate(items):
        shares = row_of(sums, item, RELATIONS) * scales
        near = element(shares, Relation.NEAR_HISTORY.value)
        rows[_AFTER_LATEST, column] = one + element(shares, Relation.AFTER_LATEST.value)
        rows[_AFTER_RECENT, column] = one + element(shares, Relation.AFTER_RECENT.value)
        rows[_NEAR_RECENT, column] = one + element(shares, Relation.NEAR_RECENT.value)
        rows[_NEAR_HISTORY, column] = one + near
        rows[_PEERS, column] = one + element(shares, Relation.PEERS.value)
        rows[_SESSIONS, column] = one + element(shares, Relation.LIKE_SESSIONS.value)
        rows[_RECENT_MENTIONS, column] = one + element(shares, Relation.RECENT_MENTIONS.value)
        rows[_MENTIONS, column] = one + sums[item, Relation.MENTIONS.value]
        rows[_NEAR_PER_LIKE, column] = per_like(near, likes[item])
    take_logarithms(rows, len(items))
