"""The blend's weights before it has learned anything. `benchmarks.starting_weights` fits them."""

from antrail.state.models.blend.signals.declaration import Signal

# One column for each `Context`: always, in session, seen this week, short history.
STARTING_WEIGHTS = {
    Signal.TREND: (0.30, 0.00, 0.05, 0.10),
    Signal.TREND_1_HOUR: (0.37, -0.13, 0.17, 0.00),
    Signal.TREND_6_HOURS: (0.15, -0.11, -0.02, -0.06),
    Signal.TREND_5_DAYS: (0.10, -0.02, -0.13, 0.20),
    Signal.TREND_30_DAYS: (-0.27, -0.08, -0.34, 0.12),
    Signal.TREND_1_YEAR: (0.02, 0.01, -0.10, 0.15),
    Signal.LIKES: (0.18, 0.11, 0.07, 0.15),
    Signal.AGE: (-0.43, 0.15, -0.20, 0.08),
    Signal.CLICK_RATE: (0.14, 0.04, 0.12, 0.04),
    Signal.AFTER_LATEST: (0.06, 0.14, 0.06, -0.05),
    Signal.AFTER_RECENT: (0.09, 0.08, 0.02, -0.09),
    Signal.NEAR_RECENT: (0.10, 0.21, 0.08, -0.05),
    Signal.NEAR_HISTORY: (0.00, 0.01, -0.05, -0.08),
    Signal.PEERS: (0.16, -0.07, -0.01, -0.05),
    Signal.BESIDE_HISTORY: (0.10, 0.04, 0.00, -0.04),
    Signal.RECENT_MENTIONS: (0.02, 0.09, -0.02, -0.07),
    Signal.MENTIONS: (0.42, 0.22, 0.04, 0.03),
    Signal.NEAR_PER_LIKE: (-0.08, -0.01, -0.10, -0.08),
    Signal.OWN: (0.04, -0.01, 0.00, 0.02),
    Signal.LIKES_MISMATCH: (-0.03, -0.07, 0.02, 0.04),
    Signal.AGE_MISMATCH: (0.06, -0.17, -0.09, -0.01),
    Signal.TREND_MISMATCH: (-0.05, -0.03, 0.02, -0.09),
    Signal.LCF_LIFT: (0.10, -0.03, -0.08, 0.05),
    Signal.ACF_COSINE: (0.07, 0.08, -0.05, 0.02),
    Signal.ACF_PER_LIKE: (0.12, 0.01, 0.04, 0.04),
}
