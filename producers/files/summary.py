"""What a reading found: the columns used, the events made, and the rows skipped and why."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from antrail.eventlog.common.escaping import printable
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.lists import as_datetime

MAX_LINES_OF_A_KIND = 12
MAX_UNREAD_NAMES = 30


@dataclass
class Reason:
    """A row with several faults is in `rows` of the first alone, and in `also` of the others."""

    example: str
    rows: int = 0
    also: int = 0


@dataclass
class Summary:
    tables: int = 0
    rows: int = 0
    mappings: Counter[str] = field(default_factory=Counter)
    unread: dict[str, None] = field(default_factory=dict)
    kinds: Counter[Kind] = field(default_factory=Counter)
    reasons: dict[str, Reason] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    first_time: int | None = None
    last_time: int | None = None

    @property
    def events(self) -> int:
        return self.kinds.total()

    @property
    def skipped(self) -> int:
        return sum(reason.rows for reason in self.reasons.values())

    def lines(self) -> Iterator[str]:
        """The summary for a terminal."""
        for line in (*self._overview(), *self.skip_lines(), *_first_few(list(self.notes))):
            yield printable(line)

    def skip_lines(self) -> Iterator[str]:
        yield f"Skipped {counted(self.skipped, 'row')}"
        ranked = sorted(self.reasons.items(), key=lambda pair: -pair[1].rows)
        yield from _first_few(
            [_reason_line(text, reason) for text, reason in ranked if reason.rows]
        )

    def _overview(self) -> Iterator[str]:
        yield f"Read {counted(self.rows, 'row')} from {counted(self.tables, 'file')}"
        yield from _first_few([f"Columns: {mapping}" for mapping in self.mappings])
        if self.unread:
            more = len(self.unread) - MAX_UNREAD_NAMES
            names = ", ".join(name[:60] for name in islice(self.unread, MAX_UNREAD_NAMES))
            yield f"Not read: {names}" + (f" and {more:,} more" if more > 0 else "")
        kinds = ", ".join(f"{n:,} {kind.name.lower()}" for kind, n in sorted(self.kinds.items()))
        yield f"Found {counted(self.events, 'event')}" + (f": {kinds}" if kinds else "")
        if self.first_time is not None and self.last_time is not None:
            yield f"Times: {moment(self.first_time)} to {moment(self.last_time)}"
        elif self.events > self.kinds[Kind.ITEM]:
            yield "Times: none, so events keep the order of the rows"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(microseconds: int) -> str:
    return as_datetime(microseconds).strftime("%Y-%m-%dT%H:%M:%SZ")


def _reason_line(text: str, reason: Reason) -> str:
    overlap = (
        f" ({reason.rows + reason.also:,} with those counted elsewhere)" if reason.also else ""
    )
    return f"{reason.rows:>11,}  {text}{overlap}; first at {reason.example}"


def _first_few(lines: list[str]) -> Iterator[str]:
    yield from lines[:MAX_LINES_OF_A_KIND]
    if len(lines) > MAX_LINES_OF_A_KIND:
        yield f"... and {len(lines) - MAX_LINES_OF_A_KIND:,} more"
