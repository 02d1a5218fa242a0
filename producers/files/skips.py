"""Counts the rows that cannot be used, and writes them out if asked."""

import csv
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.escaping import inert
from antrail.producers.files.cells import mask, trimmed
from antrail.producers.files.rows import Rows, Skip, as_text
from antrail.producers.files.summary import Reason, Summary
from antrail.state.compiled import Array

# Each reason with the mask of the rows that it applies to, the most telling reason first.
Faults = dict[str, Array]


class Skips:
    def __init__(self, summary: Summary, file: TextIO | None = None) -> None:
        self._summary = summary
        self._writer = csv.writer(file) if file else None
        if self._writer:
            self._writer.writerow(["file", "line", "reason", "row"])

    def sift(self, source: str, rows: Rows, faults: Faults) -> Array:
        """Record the faulty rows and return the mask of the sound ones. Empty rows don't count."""
        faulty = np.zeros(len(rows), bool)
        for fault in faults.values():
            faulty |= fault
        empty = _empty(rows, faulty)
        self._summary.rows += len(rows) - int(empty.sum()) + len(rows.broken)
        skips = list(rows.broken)
        for skip in skips:
            self._reason(skip.reason, source, skip.line).rows += 1
        counted = empty.copy()
        for text, fault in faults.items():
            if (fault := fault & ~empty).any():
                fresh = np.flatnonzero(fault & ~counted)
                reason = self._reason(text, source, rows.lines[fault.argmax()])
                reason.rows += len(fresh)
                reason.also += int(fault.sum()) - len(fresh)
                counted |= fault
                skips += _spell_out(rows, fresh, text) if self._writer else []
        if self._writer:
            self._writer.writerows(
                (inert(source), line, reason, inert(row)) for line, reason, row in sorted(skips)
            )
        return ~faulty

    def _reason(self, text: str, source: str, line: int) -> Reason:
        if text not in self._summary.reasons:
            self._summary.reasons[text] = Reason(f"{source}:{line}")
        return self._summary.reasons[text]


def _empty(rows: Rows, candidates: Array) -> Array:
    empty = candidates.copy()
    for index in range(len(rows.names)):
        if not empty.any():
            break
        cells = rows.column(index).filter(empty)
        is_text = pa.types.is_string(cells.type)
        empty[empty] = ~mask(pc.not_equal(trimmed(cells), "") if is_text else cells.is_valid())
    return empty


def _spell_out(rows: Rows, indices: Array, reason: str) -> list[Skip]:
    columns = [rows.column(index).take(indices).to_pylist() for index in range(len(rows.names))]
    return [
        Skip(line, reason, ",".join(as_text(cell) or "" for cell in cells))
        for line, *cells in zip(rows.lines[indices].tolist(), *columns, strict=True)
    ]
