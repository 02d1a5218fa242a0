"""Counts the rows that cannot be used, and writes them out if asked."""

import csv
from collections.abc import Iterable, Mapping
from typing import TextIO

import numpy as np

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.escaping import inert, printable
from antrail.eventlog.fields.meanings import UNKNOWN_TYPE
from antrail.eventlog.formats.batch import Array
from antrail.eventlog.values.cells import Faults
from antrail.eventlog.values.faults import ROUNDED, Fault, Severity, plain_fault
from antrail.producers.files.summary import Reason, Summary
from antrail.producers.files.tables.rows import Block, Skip

MAX_NAMED_TYPES = 20

_OTHER_TYPE = plain_fault("another unknown type")


class Skips:
    def __init__(self, summary: Summary, file: TextIO | None = None) -> None:
        self._summary = summary
        self._writer = csv.writer(file) if file else None
        if self._writer:
            self._writer.writerow(["file", "line", "reason", "row"])

    def sift(self, source: str, block: Block, faults: Faults) -> Array:
        """Record the faulty rows and return the mask of the sound ones. Empty rows don't count.

        The most telling fault comes first. One that puts the whole input in doubt is an error.
        """
        by_label: dict[str, Array] = {}
        faulty = np.zeros(len(block), bool)
        for fault, rows in faults:
            if rows.any():
                self._stop_if_grave(fault, block, int(rows.argmax()))
                by_label[fault.label] = rows | by_label.get(fault.label, False)
                faulty |= rows
        empty = block.empty(faulty)
        self._summary.rows += len(block) - int(empty.sum()) + len(block.broken)
        skips = list(block.broken)
        for skip in skips:
            self._reason(skip.reason, source, skip.line).rows += 1
        counted = empty.copy()
        for label, rows in by_label.items():
            if (rows := rows & ~empty).any():
                fresh = np.flatnonzero(rows & ~counted)
                reason = self._reason(label, source, block.lines[rows.argmax()])
                reason.rows += len(fresh)
                reason.also += int(rows.sum()) - len(fresh)
                counted |= rows
                skips += _spell_out(block, fresh, label) if self._writer else []
        if self._writer:
            self._writer.writerows(
                (inert(source), line, reason, inert(row)) for line, reason, row in sorted(skips)
            )
        return ~faulty

    def _stop_if_grave(self, fault: Fault, block: Block, row: int) -> None:
        if fault.severity is Severity.UNCLEAR:
            raise AntrailError(f"Line {block.lines[row]}: {fault.label}")
        if fault.label == ROUNDED and not self._writer:
            (text,) = block.texts(np.array([row]))
            raise AntrailError(
                f"Line {block.lines[row]} has {ROUNDED}, so different ids may look the same:"
                f" {printable(text[:200])}. Export or load that column as text, or add --skipped"
                " FILE to leave such rows out and list them."
            )

    def _reason(self, text: str, source: str, line: int) -> Reason:
        if text not in self._summary.reasons:
            self._summary.reasons[text] = Reason(f"{source}:{line}")
        return self._summary.reasons[text]


def faults_by_code(outcomes: Iterable[object], codes: Array) -> Faults:
    """The faults among `outcomes`, where a row's code is the position of its outcome."""
    numbers: dict[Fault, int] = {}
    named: set[Fault] = set()
    table = []
    for outcome in outcomes:
        if isinstance(outcome, Fault) and outcome.label.startswith(UNKNOWN_TYPE):
            named |= {outcome} if len(named) < MAX_NAMED_TYPES else set()
            outcome = outcome if outcome in named else _OTHER_TYPE
        table.append(
            numbers.setdefault(outcome, len(numbers)) if isinstance(outcome, Fault) else -1
        )
    if not numbers:
        return []
    by_row = np.array(table)[codes]
    present = set(np.flatnonzero(np.bincount(by_row + 1)[1:]).tolist())
    faults = []
    for fault, number in numbers.items():
        if number in present:
            faults.append((fault, by_row == number))
            if fault.severity is Severity.UNCLEAR:
                break  # It ends the reading, and each row may have a question of its own.
    return faults


def faults_by_row(faults: Mapping[int, Fault], count: int) -> Faults:
    codes = np.zeros(count, np.int64)
    codes[list(faults)] = np.arange(1, len(faults) + 1)
    return faults_by_code([None, *faults.values()], codes)


def _spell_out(block: Block, indices: Array, reason: str) -> list[Skip]:
    pairs = zip(block.lines[indices].tolist(), block.texts(indices), strict=True)
    return [Skip(line, reason, text) for line, text in pairs]
