"""A block's events, before their times are read and their faulty rows are left out."""

from typing import NamedTuple

import pyarrow as pa

from antrail.eventlog.batch import Array, with_column
from antrail.eventlog.fields.cells import Faults


class Found(NamedTuple):
    """`origins` has the row of each event in `batch`, or is None if each row has one. `kinds`,
    `times` and `faults` are by row, and `times` is as the input spells them."""

    batch: pa.RecordBatch
    origins: Array | None
    kinds: Array
    times: pa.Array | None
    faults: Faults
    notes: list[str]

    def events(self, times: pa.Array | None, sound: Array) -> pa.RecordBatch:
        """The events of the sound rows, at the rows' `times`."""
        batch = self.batch
        if times is not None:
            times = times if self.origins is None else times.take(self.origins)
            batch = with_column(batch, "time", times)
        kept = sound if self.origins is None else sound[self.origins]
        return batch if kept.all() else batch.filter(kept)
