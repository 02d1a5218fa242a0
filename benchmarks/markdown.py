"""Tables that read well in a terminal and paste into the docs."""

from collections.abc import Mapping, Sequence


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = [headings, ["-" * width for width in widths], *rows]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines
    )


def by_columns(title: str, labels: Sequence[str], columns: Mapping[str, Mapping[str, str]]) -> str:
    """Each column has its cells by label. A row that none has is left out."""
    rows = [[label, *(column.get(label, "") for column in columns.values())] for label in labels]
    return table([title, *columns], [row for row in rows if any(row[1:])])
