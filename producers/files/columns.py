"""Decides which column plays which role, and asks where two readings are possible."""

import re
import shlex
from collections.abc import Mapping, Sequence

from antrail.eventlog.errors import AntrailError
from antrail.producers.files.roles import CATALOGUE_ROLES, Roles, plain
from antrail.producers.files.rows import Rows

Layout = dict[str, int]

_NUMBER = re.compile(r"-?[0-9][0-9.,:/ TZ+-]*")


class NoTableError(AntrailError):
    """The input lacks the columns that are needed, so it may hold something else."""


class Columns:
    """Applies the user's `chosen` columns, and recognises the others by name."""

    def __init__(self, roles: Roles, chosen: Mapping[str, str | int]) -> None:
        for role in chosen.keys() - roles.names.keys():
            known = ", ".join(roles.names)
            raise AntrailError(f"{roles.option} has no role {role!r}. The roles are {known}.")
        self._roles = roles
        self.chosen = {role: str(column).strip() for role, column in chosen.items()}

    def layout(self, rows: Rows, required: Sequence[Sequence[str]] = ()) -> Layout:
        """The position of each role's column. `required` replaces the usual groups."""
        if not any(rows.names) and not self.chosen:
            return self._movielens_layout(rows)
        layout = {role: self._find(role, rows) for role, column in self.chosen.items() if column}
        names = [plain(name) for name in rows.names]
        for role in self._roles.names:
            matches = [] if role in self.chosen else self._recognise(role, names, layout)
            if len(matches) > 1:
                choices = [self.advice({role: label(rows, index)}) for index in matches]
                raise AntrailError(
                    f"{len(matches)} columns could be the {role}. Add {' or '.join(choices)}"
                )
            if matches:
                layout[role] = matches[0]
        required = required or self._roles.required
        missing = [group[0] for group in required if layout.keys().isdisjoint(group)]
        if missing:
            raise NoTableError(self._ask_for(missing, rows))
        return {role: layout[role] for role in self._roles.names if role in layout}

    def advice(self, columns: Mapping[str, str]) -> str:
        """The option to type, with what the user has chosen already."""
        pairs = ",".join(f"{role}={name}" for role, name in {**self.chosen, **columns}.items())
        return f"{self._roles.option} {shlex.quote(pairs)}"

    def find_header(self, records: Sequence[Sequence[str]]) -> int | None:
        """The first of these records that names all the required columns."""
        for index, record in enumerate(records):
            names = [plain(cell) for cell in record]
            if all(self._names_any(group, names) for group in self._roles.required):
                return index
        return None

    def guess_header(self, records: Sequence[Sequence[str]]) -> int | None:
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
        names = [plain(cell) for cell in first]
        familiar = any(self._names_any(group, names) for group in self._roles.required)
        numeric = any(_holds_numbers(others, column) for column in range(len(first)))
        return index if familiar or numeric else None

    def _names_any(self, roles: Sequence[str], names: Sequence[str]) -> bool:
        named = {plain(self.chosen.get(role, "")) for role in roles}
        return any(name and not name.isdigit() and name in named for name in names) or any(
            self._recognise(role, names, {}) for role in roles
        )

    def _recognise(self, role: str, names: Sequence[str], taken: Layout) -> list[int]:
        for tier in self._roles.names[role]:
            matches = [i for i, name in enumerate(names) if name in tier]
            if free := [index for index in matches if index not in taken.values()]:
                return free
        return []

    def _find(self, role: str, rows: Rows) -> int:
        column = self.chosen[role]
        if column.isdecimal() and 1 <= int(column) <= len(rows.names):
            return int(column) - 1
        if column in rows.names:
            return rows.names.index(column)
        for index, name in enumerate(rows.names):
            if name and plain(name) == plain(column):
                return index
        raise NoTableError(f"There is no column {column!r} for the {role}. {_listing(rows)}")

    def _movielens_layout(self, rows: Rows) -> Layout:
        if self._roles is CATALOGUE_ROLES:
            patterns = {"item": r"\S+", "title": r".*[^\W\d].*|\d{1,4}", "categories": r"\D+"}
        else:
            patterns = {"user": r"\d+", "item": r"\d+", "value": r"\d([.,]\d+)?|10([.,]0+)?"}
            patterns["time"] = r"\d{9,13}(\.0+)?|\d{4}-\d\d-\d\d.*"
        if len(rows.names) == len(patterns) and all(
            mostly([re.fullmatch(pattern, text) for text in rows.sample(index)])
            for index, pattern in enumerate(patterns.values())
        ):
            return {role: index for index, role in enumerate(patterns)}
        raise NoTableError(self._ask_for([group[0] for group in self._roles.required], rows))

    def _ask_for(self, roles: Sequence[str], rows: Rows) -> str:
        example = self.advice(dict.fromkeys(roles, "COLUMN"))
        return (
            f"No column is recognised as the {' or the '.join(roles)}. {_listing(rows)} Add"
            f" {example}, with names or positions. The roles are {', '.join(self._roles.names)}."
        )


def describe(layout: Layout, rows: Rows) -> str:
    return ",".join(f"{role}={label(rows, index)}" for role, index in layout.items())


def mostly(tests: Sequence[object]) -> bool:
    return 2 * sum(map(bool, tests)) > len(tests)


def label(rows: Rows, index: int) -> str:
    name = rows.names[index]
    usable = name and name.isprintable() and "," not in name and rows.names.count(name) == 1
    return name if usable else str(index + 1)


def _listing(rows: Rows) -> str:
    shown = [name or "".join(rows.sample(i)[:1]) for i, name in enumerate(rows.names[:30])]
    cells = ", ".join(f"{index}={text[:40]!r}" for index, text in enumerate(shown, 1))
    return f"The columns are {cells}." if any(rows.names) else f"It has no header: {cells}."


def _holds_numbers(records: Sequence[Sequence[str]], column: int) -> bool:
    cells = [record[column].strip() for record in records if column < len(record)]
    return mostly([_NUMBER.fullmatch(cell) for cell in cells if cell])
