"""When a topic needs a record, so that Kafka can delete what is in its last segment."""

import math
import time

from antrail.eventlog.logs.protocol import Log, Topic

_PER_SEGMENT = 4
# A segment's length may be changed while the service runs.
_ASK_EVERY = 60


class Heartbeat:
    """Is due a few times in each segment's length of time. It goes by the wall clock, so that
    restarts do not put it off."""

    def __init__(self, log: Log, topic: Topic) -> None:
        self._log = log
        self._topic = topic
        self._period = math.inf
        self._ask_at = 0.0
        self._checked_at = time.time()

    def is_due(self) -> bool:
        if time.monotonic() >= self._ask_at:
            self._period = self._log.segment_seconds(self._topic) / _PER_SEGMENT
            self._ask_at = time.monotonic() + _ASK_EVERY
        before, self._checked_at = self._checked_at, time.time()
        return before // self._period != self._checked_at // self._period
