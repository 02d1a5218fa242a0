"""What a user can say about their input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from antrail.eventlog.formats.event_types import EventSettings


@dataclass(frozen=True)
class ReadOptions:
    """`columns` gives roles a header name, a 1-based position, or "" for no column.

    `start` and `stop` bound the event times in microseconds, and `stop` is left out.
    """

    columns: Mapping[str, str | int] = field(default_factory=dict)
    events: EventSettings = field(default_factory=EventSettings)
    day_first: bool | None = None
    encoding: str | None = None
    start: int | None = None
    stop: int | None = None
    skipped: Path | None = None
