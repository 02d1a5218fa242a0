"""The length of a day, for `producers.replay`. Spelled times are read in `eventlog.fields`."""

from antrail.eventlog.times import DAY

__all__ = ["DAY"]
