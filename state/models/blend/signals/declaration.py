"""What the blend knows about a user and an item, and the contexts that its weights depend on."""

from enum import IntEnum

from antrail.state.core.settings import MINUTE

SESSION = 30 * MINUTE


class Signal(IntEnum):
    """Nearly all are logarithms, so their weights act as exponents."""

    # Decayed like counts, in the order of `Trending.half_lives`.
    TREND = 0
    TREND_1_HOUR = 1
    TREND_6_HOURS = 2
    TREND_5_DAYS = 3
    TREND_30_DAYS = 4
    TREND_1_YEAR = 5
    LIKES = 6
    AGE = 7
    CLICK_RATE = 8
    # Shares of what others liked around the user's items, in the order of `Lane`.
    AFTER_LATEST = 9
    AFTER_RECENT = 10
    NEAR_RECENT = 11
    NEAR_HISTORY = 12
    PEERS = 13
    BESIDE_HISTORY = 14
    RECENT_MENTIONS = 15
    MENTIONS = 16
    NEAR_PER_LIKE = 17
    # These four are not logarithms of their own.
    OWN = 18
    LIKES_MISMATCH = 19
    AGE_MISMATCH = 20
    TREND_MISMATCH = 21
    # The costly ones.
    LCF_LIFT = 22
    ACF_COSINE = 23
    ACF_PER_LIKE = 24


class Context(IntEnum):
    """Each runs from 0 to 1. A signal's weight is the sum of its weights times these."""

    ALWAYS = 0
    IN_SESSION = 1
    SEEN_THIS_WEEK = 2
    SHORT_HISTORY = 3


SIGNALS = len(Signal)
CHEAP_SIGNALS = Signal.LCF_LIFT.value
CONTEXTS = len(Context)

# Signals that stand in for each other are added up in explanations.
GROUPS = {
    signal: group
    for group, signals in {
        "trend": list(Signal)[: Signal.CLICK_RATE],
        "click_rate": [Signal.CLICK_RATE],
        "follows": [Signal.AFTER_LATEST, Signal.AFTER_RECENT],
        "co_likes": [
            Signal.NEAR_RECENT,
            Signal.NEAR_HISTORY,
            Signal.BESIDE_HISTORY,
            Signal.RECENT_MENTIONS,
            Signal.MENTIONS,
            Signal.NEAR_PER_LIKE,
            Signal.LCF_LIFT,
        ],
        "similar_users": [Signal.PEERS],
        "pheromones": [Signal.ACF_COSINE, Signal.ACF_PER_LIKE],
        "habits": list(Signal)[Signal.OWN : CHEAP_SIGNALS],
    }.items()
    for signal in signals
}
