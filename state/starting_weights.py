"""The blend's weights before it has learned anything. `benchmarks.starting_weights` fits them."""

from antrail.state.signals import Signal

# One column for each `Context`: always, in session, seen this week, short history.
STARTING_WEIGHTS = {
    Signal.TREND: (0.27, -0.05, 0.01, 0.12),
    Signal.TREND_1_HOUR: (0.25, -0.09, 0.12, 0.00),
    Signal.TREND_6_HOURS: (0.10, -0.08, -0.01, -0.01),
    Signal.TREND_5_DAYS: (0.05, -0.06, -0.19, 0.13),
    Signal.TREND_30_DAYS: (-0.12, -0.03, -0.25, 0.06),
    Signal.TREND_1_YEAR: (0.06, 0.04, -0.09, 0.07),
    Signal.LIKES: (0.19, 0.14, 0.04, 0.08),
    Signal.AGE: (-0.39, 0.15, -0.19, 0.04),
    Signal.CLICK_RATE: (0.10, 0.02, 0.09, 0.04),
    Signal.AFTER_LATEST: (0.04, 0.09, 0.03, -0.01),
    Signal.AFTER_RECENT: (0.13, 0.08, -0.05, -0.07),
    Signal.NEAR_RECENT: (0.17, 0.28, 0.06, -0.10),
    Signal.NEAR_HISTORY: (0.21, 0.11, 0.03, -0.11),
    Signal.PEERS: (0.24, -0.07, -0.07, -0.07),
    Signal.NEAR_PER_LIKE: (0.04, 0.05, -0.04, -0.16),
    Signal.LCF_LIFT: (0.14, 0.00, -0.05, 0.03),
    Signal.ACF_COSINE: (0.16, 0.10, 0.03, -0.01),
    Signal.ACF_PER_LIKE: (0.07, -0.12, 0.00, -0.05),
    Signal.OWN: (0.06, 0.00, 0.02, 0.02),
    Signal.LIKES_MISMATCH: (-0.03, -0.08, 0.02, 0.01),
    Signal.AGE_MISMATCH: (0.08, -0.18, -0.05, -0.04),
    Signal.TREND_MISMATCH: (-0.04, -0.14, 0.00, -0.04),
}
