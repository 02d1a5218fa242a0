"""How a service is doing, and the watch on its log that tells."""

import time
from collections import deque
from typing import NamedTuple

from antrail.consumers.journal import errors
from antrail.consumers.journal.position import Position
from antrail.eventlog.logs.protocol import Gap, Log, Topic, has_reached
from antrail.eventlog.logs.rejects import Reject, read_reject

_RECENT_REJECTS = 50
# The lag is measured from the oldest, so later ones can be left out.
_MOST_SAMPLES = 1000


class Status(NamedTuple):
    # No thread has failed or is stuck.
    alive: bool
    # The log answers and the state is up to date with it. If not, `reason` says why.
    ready: bool
    reason: str
    # This worker runs the sequencer.
    leading: bool
    # Offsets not yet applied.
    journal_lag: int
    events_lag: int
    # How long the oldest event that is not applied has been seen to wait, past order.delay.
    lag_seconds: float
    buffered_events: int
    # Since the first change that some list may not reflect.
    stalest_list_seconds: float
    waiting_lists: int
    ranked_lists: int
    checkpoint_age_seconds: float


class Watch:
    """Samples the log, so that asking for the status costs no request."""

    def __init__(self, log: Log, delay: float) -> None:
        self._log = log
        self._delay = delay
        self._rejects = log.reader(Topic.REJECTED)
        self._samples: deque[tuple[float, dict[int, int]]] = deque()
        self.recent_rejects: list[Reject] = []
        self.journal_lag = self.events_lag = 0
        self.lag_seconds = 0.0
        self.has_caught_up = False

    def sample(self, position: Position) -> None:
        journal, ends = self._log.inspect(Topic.JOURNAL), self._log.inspect(Topic.EVENTS).ends
        if journal.id != position.journal:
            raise errors.recreated(self._log, Topic.JOURNAL)
        applied, moment = position.cursor.offsets, time.monotonic()
        self.journal_lag = max(0, journal.ends[0] - position.offset)
        self.events_lag = sum(max(0, end - applied.get(share, 0)) for share, end in ends.items())
        if len(self._samples) < _MOST_SAMPLES:
            self._samples.append((moment, ends))
        while self._samples and has_reached(applied, self._samples[0][1]):
            self._samples.popleft()
            self.has_caught_up = True
        self.lag_seconds = (
            max(0, moment - self._samples[0][0] - self._delay) if self._samples else 0
        )
        self._read_rejects()

    def close(self) -> None:
        self._rejects.close()

    def _read_rejects(self) -> None:
        end = self._log.inspect(Topic.REJECTED).ends[0]
        position = self._rejects.positions.get(0)
        if position is None or not end - 2 * _RECENT_REJECTS <= position <= end:
            start = self._log.starts(Topic.REJECTED)[0]
            self._rejects.seek({0: max(start, end - 2 * _RECENT_REJECTS)})
        if self._rejects.positions[0] < end:
            try:
                records = self._rejects.poll(0.2).get(0, [])
            except Gap:
                return self._rejects.seek({})
            new = filter(None, (read_reject(record.value) for record in records))
            self.recent_rejects = [*self.recent_rejects, *new][-_RECENT_REJECTS:]
