"""The blend's weights before it has learned anything. `benchmarks.starting_weights` fits them."""

from antrail.state.signals import Signal

# One column for each `Context`: always, in session, seen this week, short history.
STARTING_WEIGHTS = {
    Signal.TREND: (0.31, -0.01, 0.04, 0.10),
    Signal.TREND_1_HOUR: (0.38, -0.12, 0.17, 0.00),
    Signal.TREND_6_HOURS: (0.14, -0.11, -0.03, -0.07),
    Signal.TREND_5_DAYS: (0.10, -0.03, -0.16, 0.20),
    Signal.TREND_30_DAYS: (-0.25, -0.09, -0.37, 0.11),
    Signal.TREND_1_YEAR: (0.07, 0.04, -0.09, 0.14),
    Signal.LIKES: (0.22, 0.14, 0.07, 0.14),
    Signal.AGE: (-0.44, 0.14, -0.20, 0.06),
    Signal.CLICK_RATE: (0.15, 0.05, 0.13, 0.04),
    Signal.AFTER_LATEST: (0.03, 0.11, 0.04, -0.02),
    Signal.AFTER_RECENT: (0.11, 0.06, -0.05, -0.09),
    Signal.NEAR_RECENT: (0.16, 0.29, 0.04, -0.12),
    Signal.NEAR_HISTORY: (0.22, 0.11, 0.01, -0.15),
    Signal.PEERS: (0.32, -0.08, -0.03, -0.11),
    Signal.NEAR_PER_LIKE: (0.04, 0.06, -0.06, -0.20),
    Signal.LCF_LIFT: (0.15, -0.01, -0.08, 0.07),
    Signal.ACF_COSINE: (0.15, 0.11, 0.01, 0.01),
    Signal.ACF_PER_LIKE: (0.05, -0.08, -0.02, -0.02),
    Signal.OWN: (0.07, 0.01, 0.02, 0.02),
    Signal.LIKES_MISMATCH: (-0.02, -0.09, 0.01, 0.03),
    Signal.AGE_MISMATCH: (0.06, -0.17, -0.10, -0.02),
    Signal.TREND_MISMATCH: (-0.06, -0.03, 0.02, -0.10),
}
