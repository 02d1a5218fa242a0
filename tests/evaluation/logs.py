"""Small logs for the evaluator's tests."""

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.batch import Kind, event_batch

MINUTE = 60_000_000


def table(rows):
    """Each row is (minute, user, item), then a Kind, or a float for a rating, unless a like."""
    lasts = [row[3] if len(row) > 3 else Kind.LIKE for row in rows]
    return pa.table(
        event_batch(
            time=[None if row[0] is None else row[0] * MINUTE for row in rows],
            user=[row[1] for row in rows],
            item=[row[2] for row in rows],
            kind=[last if isinstance(last, Kind) else Kind.RATING for last in lasts],
            value=[None if isinstance(last, Kind) else last for last in lasts],
        )
    )


def mixed_rows(count, seed):
    """Every kind of interaction, with repeats, three to a minute."""
    random = np.random.default_rng(seed)
    lasts = [Kind.LIKE] * 4 + [Kind.IMPRESSION, Kind.DISLIKE, 0.0, 1.0, 2.0, 4.0, 5.0]
    return [
        (row // 3, f"u{random.integers(12)}", f"i{random.integers(40)}", lasts[random.integers(11)])
        for row in range(count)
    ]
