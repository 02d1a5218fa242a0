"""Finds a table's header, and says what to type where its names are not enough."""

import re
from collections.abc import Iterable, Sequence

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.fields.columns import Columns, Layout, mostly
from antrail.eventlog.fields.roles import CATALOGUE_ROLES, plain
from antrail.producers.files.tables.rows import Rows

_NUMBER = re.compile(r"-?[0-9][0-9.,:/ TZ+-]*")
_MOVIELENS_ITEMS = {"item": r"\S+", "title": r".*[^\W\d].*|\d{1,4}", "categories": r"\D+"}
_MOVIELENS_RATINGS = {
    "user": r"\d+",
    "item": r"\d+",
    "value": r"\d([.,]\d+)?|10([.,]0+)?",
    "time": r"\d{9,13}(\.0+)?|\d{4}-\d\d-\d\d.*",
}


class NoTableError(AntrailError):
    """The input lacks the columns that are needed, so it may hold something else."""


def find_header(records: Sequence[Sequence[str]], columns: Columns) -> int | None:
    """The first of these records that names all the required columns."""
    for index, record in enumerate(records):
        if all(_names_any(group, record, columns) for group in columns.roles.required):
            return index
    return None


def guess_header(records: Sequence[Sequence[str]], columns: Columns) -> int | None:
    """A header with unfamiliar names is the first full record, if it is unlike the others."""
    filled = [sum(bool(cell.strip()) for cell in record) for record in records]
    if not any(filled):
        return None
    usual = sorted(filter(None, filled))[sum(map(bool, filled)) // 2]
    index = next(index for index, count in enumerate(filled) if count >= min(usual, 2))
    first, others = records[index], records[index + 1 :]
    if any(_NUMBER.fullmatch(cell.strip()) for cell in first):
        return None
    cells = {(column, cell) for column, cell in enumerate(first) if cell.strip()}
    if any(cells.intersection(enumerate(other)) for other in others[:9]):
        return None
    familiar = any(_names_any(group, first, columns) for group in columns.roles.required)
    numeric = any(_holds_numbers(others, column) for column in range(len(first)))
    return index if familiar or numeric else None


def with_movielens(rows: Rows, columns: Columns) -> Columns:
    """A table with no header is in MovieLens's order, if its values fit and nothing is chosen."""
    patterns = _MOVIELENS_ITEMS if columns.roles is CATALOGUE_ROLES else _MOVIELENS_RATINGS
    if any(rows.header) or columns.chosen or len(rows.header) != len(patterns):
        return columns
    for name, pattern in zip(rows.names, patterns.values(), strict=True):
        if not mostly([re.fullmatch(pattern, text) for text in rows.sample(name)]):
            return columns
    return Columns(columns.roles, {role: n for n, role in enumerate(patterns, 1)})


def missing_roles(layout: Layout) -> list[str]:
    groups = layout.columns.roles.required
    return [group[0] for group in groups if layout.roles.keys().isdisjoint(group)]


def require_chosen(columns: Columns, found: Iterable[str], listing: str) -> None:
    """`found` are the roles that have a column."""
    for role in [role for role in columns.chosen if role not in found]:
        if column := columns.chosen[role]:
            raise NoTableError(f"There is no column {column!r} for the {role}. {listing}")


def ask_for(
    roles: Sequence[str], listing: str, columns: Columns, guess: dict[str, str] | None = None
) -> NoTableError:
    example = columns.advice(guess or dict.fromkeys(roles, "COLUMN"))
    how = " if that is right" if guess else ", with names or positions"
    return NoTableError(
        f"No column is recognised as the {' or the '.join(roles)}. {listing} Add {example}{how}."
        f" The roles are {', '.join(columns.roles.names)}."
    )


def list_columns(rows: Rows) -> str:
    if any(rows.header):
        return list_names(rows.header)
    return f"It has no header: {_numbered([''.join(rows.sample(n)[:1]) for n in rows.names[:30]])}."


def list_names(names: Sequence[str]) -> str:
    return f"The columns are {_numbered(names[:30])}."


def _numbered(texts: Sequence[str]) -> str:
    return ", ".join(f"{index}={text[:40]!r}" for index, text in enumerate(texts, 1))


def _names_any(roles: Sequence[str], names: Sequence[str], columns: Columns) -> bool:
    chosen = {plain(columns.chosen.get(role, "")) for role in roles}
    return any(
        (plain(name) and not plain(name).isdigit() and plain(name) in chosen)
        or not columns.roles.tiers(name).keys().isdisjoint(roles)
        for name in names
    )


def _holds_numbers(records: Sequence[Sequence[str]], column: int) -> bool:
    cells = [record[column].strip() for record in records if column < len(record)]
    return mostly([_NUMBER.fullmatch(cell) for cell in cells if cell])
