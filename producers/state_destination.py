"""A replay straight into a state folder."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.lists import as_datetime
from antrail.producers.files.summary import counted
from antrail.state.arrays.jit import Array
from antrail.state.core.catalogue import listing_columns
from antrail.state.engine import Outcome
from antrail.state.queries.inspection import vector_hash
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter

CHECKPOINT_SECONDS = 10
# Checkpoints of a large state are spaced further, to take about this share of the time.
CHECKPOINT_SHARE = 0.05


class StateDestination:
    """Applies events in this process. They go to the archive, and through no log."""

    def __init__(self, writer: StateWriter, saved: SavedState) -> None:
        self.engine = writer.engine
        self._writer = writer
        self._saved = saved
        self._due = time.monotonic() + CHECKPOINT_SECONDS
        self._saved_events = self.engine.events
        self._outcomes = np.zeros(len(Outcome), np.int64)
        self._catalogue_changes: int | None = None

    @property
    def refused_all(self) -> bool:
        return bool(self._outcomes.any() and not self._outcomes[: Outcome.DUPLICATE + 1].any())

    def clock(self) -> int:
        return self.engine.clock

    def is_new(self, events: pa.RecordBatch) -> Array:
        return self.engine.screen(events) < Outcome.DUPLICATE

    def send(self, events: pa.RecordBatch) -> None:
        self._outcomes += np.bincount(self.engine.apply(events), minlength=len(Outcome))
        if time.monotonic() >= self._due:
            self.save()

    def send_catalogue(self, entries: pa.RecordBatch) -> None:
        """Apply the entries for each item that some entry would change."""
        fields = listing_columns(entries, "item").to_pylist()
        changing = {entry["item"] for entry in fields if self._would_change(entry)}
        self.engine.apply(entries.filter([entry["item"] in changing for entry in fields]))
        self._catalogue_changes = (self._catalogue_changes or 0) + len(changing)

    def save(self) -> None:
        began = time.monotonic()
        if self.engine.events != self._saved_events or self._saved.may_hold_erased_users():
            self._writer.save(self._saved)
            self._saved_events = self.engine.events
        now = time.monotonic()
        self._due = now + max(CHECKPOINT_SECONDS, (now - began) / CHECKPOINT_SHARE)

    def report(self) -> Iterator[str]:
        counts = dict(zip(Outcome, self._outcomes.tolist(), strict=True))
        if self._catalogue_changes is not None:
            yield f"Updated {counted(self._catalogue_changes, 'item')} in the catalogue"
        late = f", {counts[Outcome.LATE]:,} of them late" if counts[Outcome.LATE] else ""
        yield f"Applied {counted(counts[Outcome.APPLIED] + counts[Outcome.LATE], 'event')}{late}"
        for outcome, count in counts.items():
            if count and outcome >= Outcome.DUPLICATE:
                yield f"Left out {count:,}: {outcome.reason}"
        engine = self.engine
        sizes = {"event": engine.events, "user": engine.user_count, "item": engine.item_count}
        yield "The state has " + ", ".join(counted(n, noun) for noun, n in sizes.items())

    def _would_change(self, entry: Mapping[str, Any]) -> bool:
        known = self.engine.describe(entry["item"])
        if known is None:
            return True
        published = None if entry["published"] is None else as_datetime(entry["published"])
        pairs = [
            (entry["title"], known.title),
            (entry["categories"], list(known.categories)),
            (entry["available"], known.available),
            (entry["text"], known.text),
            (published, known.published),
            (vector_hash(entry["vector"]), known.vector_hash),
        ]
        return any(new not in (None, old) for new, old in pairs)
