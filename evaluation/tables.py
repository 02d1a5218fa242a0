"""Tables of figures with their intervals."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any, NamedTuple

from antrail.evaluation.metrics import Estimate

WIDTH = 100
NO_FIGURE = "-"


class Column(NamedTuple):
    """`field` names the figure in a row of results, and `meaning` explains it to a newcomer."""

    field: str
    heading: str
    meaning: str
    lower_is_better: bool = False


class Table(NamedTuple):
    title: str
    columns: list[Column]
    rows: list[tuple[str, list[Estimate | None]]]


def tabulate(title: str, rows: Sequence[Any], columns: Sequence[Column]) -> Table:
    """A column that has no figure in any row is left out."""
    kept = [column for column in columns if any(getattr(row, column.field) for row in rows)]
    return Table(title, kept, [(row.label, [getattr(row, c.field) for c in kept]) for row in rows])


def figure(value: float) -> str:
    return f"{value:.4f}" if value < 10 else f"{value:.3f}"


def interval(estimate: Estimate) -> str:
    return f"{figure(estimate.low)}-{figure(estimate.high)}"


def aligned(table: Table) -> str:
    lines = [[table.title, *(column.heading for column in table.columns)]]
    for label, estimates in table.rows:
        lines.append([label, *(figure(one.value) if one else NO_FIGURE for one in estimates)])
        lines.append(["", *(interval(one) if one else "" for one in estimates)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    grid = ["  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines]
    legend = [
        fill(f"{column.heading}: {column.meaning}", WIDTH, subsequent_indent="  ")
        for column in table.columns
    ]
    return "\n".join([*grid, "", *legend])
