"""Text ids to row numbers, and back."""

import heapq
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from antrail.eventlog.formats.ids import canonical_id
from antrail.state.arrays.jit import Array

UNKNOWN = -1


class Ids:
    """A new id takes the lowest free row, so rows depend on the order of events alone.

    `names` holds None for a free row. The first `reserved` rows are never given out, and
    those that are `held` not until `free_held`.
    """

    def __init__(
        self, names: list[str | None], reserved: int = 0, held: Iterable[int] = ()
    ) -> None:
        self.names = names + [None] * (reserved - len(names))
        self.rows = {name: row for row, name in enumerate(names) if name is not None}
        self.held = list(held)
        unnamed = {row for row in range(reserved, len(names)) if names[row] is None}
        self._free = sorted(unnamed.difference(self.held))

    def intern(self, texts: pa.Array) -> tuple[Array, list[str]]:
        """Each text's row, with 0 for a null, and the ids that are new."""
        encoded = texts.dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        rows = list(map(self.rows.get, distinct))
        new = [index for index, row in enumerate(rows) if row is None]
        for index in new:
            rows[index] = self._add(distinct[index])
        indices = encoded.indices.fill_null(len(rows)) if texts.null_count else encoded.indices
        lookup = np.array([*rows, 0], np.int64)
        return lookup[indices.to_numpy()], [distinct[index] for index in new]

    def row_or(self, name: str, unknown: int) -> int:
        """Events have their ids respelled on the way in, so a question's are respelled too."""
        row = self.rows.get(name)
        return self.rows.get(canonical_id(name), unknown) if row is None else row

    def rows_or(self, names: Iterable[str], unknown: int) -> Array:
        return np.array([self.row_or(name, unknown) for name in names], np.int64)

    def known_rows(self, names: Iterable[str]) -> Array:
        rows = self.rows_or(names, UNKNOWN)
        return rows.compress(rows != UNKNOWN)

    def name(self, row: int) -> str:
        name = self.names[row]
        assert name is not None
        return name

    def live(self) -> Array:
        return np.sort(np.fromiter(self.rows.values(), np.int64, len(self.rows)))

    def hold(self, rows: Iterable[int]) -> None:
        """Drop these rows' ids."""
        for row in rows:
            del self.rows[self.name(row)]
            self.names[row] = None
            self.held.append(row)

    def free_held(self) -> None:
        while self.held:
            heapq.heappush(self._free, self.held.pop())

    def _add(self, name: str) -> int:
        if self._free:
            row = heapq.heappop(self._free)
            self.names[row] = name
        else:
            row = len(self.names)
            self.names.append(name)
        self.rows[name] = row
        return row
