"""Notices that the zeros among a table's ratings may mean "not rated"."""

import numpy as np
import pyarrow as pa

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.fields.meanings import ZERO_RATING
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.event_types import EventSettings, EventTypes

_HIGHEST = 100
# Were 0 the lowest mark of a scale, it would be about as rare as the marks just above it.
_SUSPECT_SHARE = 0.15
_SUSPECT_RATIO = 2
_FEWEST_ZEROS = 3


class ZeroRatings:
    def __init__(self, settings: EventSettings) -> None:
        self._is_settled = EventTypes(settings).resolve(ZERO_RATING) is not None
        # The negative ratings, the zeros, and then the ratings up to each whole number.
        self._counts = np.zeros(_HIGHEST + 2, np.int64)

    def add(self, events: pa.RecordBatch) -> None:
        if not self._is_settled and events["value"].null_count < len(events):
            values = events["value"].to_numpy(zero_copy_only=False)
            values = values[events["kind"].to_numpy() == Kind.RATING]
            bins = np.where(values < 0, -1, np.ceil(values.clip(max=_HIGHEST))).astype(int) + 1
            self._counts += np.bincount(bins, minlength=len(self._counts))

    def check(self) -> None:
        negatives, zeros, marks = self._counts[0], self._counts[1], self._counts[2:]
        highest = int(np.flatnonzero(marks).max(initial=-1)) + 1
        if (
            negatives
            or highest < 3
            or zeros < max(_FEWEST_ZEROS, _SUSPECT_SHARE * self._counts.sum())
        ):
            return
        if zeros > _SUSPECT_RATIO * marks[: highest // 2].max():
            raise AntrailError(
                f"{zeros:,} of {self._counts.sum():,} ratings are 0, while the others go up to"
                f' {highest}, so 0 may mean "not rated". Add --types {ZERO_RATING}=like if such a'
                f" row shows interest, --types {ZERO_RATING}=ignore to leave those rows out, or"
                f" --types {ZERO_RATING}=rating if 0 is the lowest rating."
            )
