"""Tables of figures with their intervals."""

from typing import NamedTuple

from antrail.evaluation.metrics import Estimate


class Table(NamedTuple):
    headings: list[str]
    rows: list[tuple[str, list[Estimate]]]


def figure(value: float) -> str:
    return f"{value:.4f}" if value < 10 else f"{value:.3f}"


def interval(estimate: Estimate) -> str:
    return f"{figure(estimate.low)}-{figure(estimate.high)}"


def aligned(table: Table) -> str:
    lines = [table.headings]
    for label, estimates in table.rows:
        lines.append([label, *(figure(estimate.value) for estimate in estimates)])
        lines.append(["", *map(interval, estimates)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
