"""The text, date of publication and vector of a catalogue entry.

Catalogues have columns such as `release_date` for purposes of their own, with `TBA` among the
dates. So a role can be *forgiven*: a value that does not fit costs that field, and not the entry.
"""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any, Self

import pyarrow as pa

from antrail.eventlog.formats.events import MAX_TEXT
from antrail.eventlog.formats.ids import composed
from antrail.eventlog.values import cells
from antrail.eventlog.values.cells import Faults
from antrail.eventlog.values.faults import UNREADABLE_EVENT, Fault, FaultError, Severity, fault_of
from antrail.eventlog.values.published import read_published
from antrail.eventlog.values.scalars import as_text, text
from antrail.eventlog.values.spelled_times import DayOrder
from antrail.eventlog.values.vectors import is_number_list, read_vector, read_vectors

_LONG_TEXT = Fault(
    f"text is over {MAX_TEXT} characters: send its beginning",
    f"a text of over {MAX_TEXT} characters",
)
_NOT_TEXT = Fault("text is an object or a list, not text", "a text that is an object or a list")
_UNSETTLED = "a date that can be read in two ways (add --day-first or --month-first)"
_EXAMPLE_CHARACTERS = 40


class ContentReader:
    """Reads one input's content, and counts what it has forgiven.

    Dates are read by `order`, and forgiven ones by `forgiven_order`, so that those raise no
    question about the input's times. With None, each date has to settle its own order.
    """

    def __init__(
        self, order: DayOrder | None = None, forgiven_order: DayOrder | None = None
    ) -> None:
        self._orders = {False: order, True: forgiven_order}
        self._counts = Counter[tuple[str, str]]()
        self._examples: dict[tuple[str, str], str] = {}

    @classmethod
    def of_events(cls, order: DayOrder, day_first: bool | None) -> Self:
        """For an input whose times are read by `order`. `day_first` is what its owner has said."""
        return cls(order, None if day_first is None else DayOrder(day_first))

    def read(self, role: str, value: Any, forgiven: Collection[str]) -> Any:
        if value is None:
            return None
        try:
            return self._strictly(role, role in forgiven, value)
        except UNREADABLE_EVENT as error:
            if role not in forgiven:
                raise
            self._note(role, fault_of(error), 1, value)
            return _beginning(value) if role == "text" else None

    def read_column(
        self, role: str, column: pa.Array, forgiven: Collection[str]
    ) -> tuple[pa.Array, Faults]:
        """`read` of each row of a column whose type `fits`."""
        if pa.types.is_temporal(column.type):
            column = column.cast(pa.string())
        if role == "vector":
            values, faults = read_vectors(column)
        else:
            rule = partial(self._strictly, role, role in forgiven)
            kind = pa.string() if role == "text" else pa.int64()
            values, faults = cells.read_each(rule, kind, cells.distinct(column))
        if role not in forgiven:
            return values, faults
        for fault, rows in faults:
            self._note(role, fault, int(rows.sum()), column[int(rows.argmax())].as_py())
            if role == "text":
                values, _ = cells.amended(values, rows, _beginning, column)
        return values, []

    @property
    def notes(self) -> list[str]:
        """A line for each kind of value that was forgiven."""
        lines = []
        for (role, label), count in self._counts.items():
            deed = "Cut" if label == _LONG_TEXT.label else "Left out"
            rows = f"{count:,} row{'' if count == 1 else 's'}"
            example = self._examples[role, label]
            lines.append(f"{deed} `{role}` in {rows} with {label}, such as {example!r}")
        return lines

    def _strictly(self, role: str, is_forgiven: bool, value: Any) -> Any:
        if role == "published":
            return read_published(value, self._orders[is_forgiven])
        if role == "vector":
            return read_vector(value)
        if len(whole := _whole_text(value)) > MAX_TEXT:
            raise FaultError(_LONG_TEXT)
        return whole or None

    def _note(self, role: str, fault: Fault, count: int, example: Any) -> None:
        key = role, _UNSETTLED if fault.severity is Severity.UNCLEAR else fault.label
        self._counts[key] += count
        if key not in self._examples:
            shown = example if isinstance(example, str) else repr(example)
            self._examples[key] = shown[:_EXAMPLE_CHARACTERS]


def fits(role: str, kind: pa.DataType) -> bool:
    """Whether a catalogue's column of this type can be read as a column, and not row by row."""
    if role == "published" and (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        return True
    return cells.is_simple(kind) or (role == "vector" and is_number_list(kind))


def _whole_text(value: Any) -> str:
    """A list of texts is one of paragraphs. Lines end alike, whichever system wrote them."""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = "\n".join(value)
    if isinstance(value, (list, dict)):
        raise FaultError(_NOT_TEXT)
    whole = (text(as_text(value)) or "").replace("\r\n", "\n").replace("\r", "\n")
    if not whole.isascii():
        whole.encode()  # It refuses half of a surrogate pair, which Arrow cannot hold.
        whole = composed(whole, MAX_TEXT)
    return whole


def _beginning(value: Any) -> str | None:
    with suppress(*UNREADABLE_EVENT):
        return _whole_text(_whole_text(value)[:MAX_TEXT])[:MAX_TEXT]
    return None
