"""Owns the state: the ids, the catalogue and the tables, which it grows as ids arrive."""

from typing import NamedTuple

import msgspec
import numpy as np

from antrail.state.arrays import array_tree, ragged
from antrail.state.arrays.array_tree import Mark
from antrail.state.arrays.jit import Array
from antrail.state.arrays.precompile import ensure_compiled
from antrail.state.arrays.snapshot_buffer import SnapshotBuffer
from antrail.state.core.admission import Admission
from antrail.state.core.catalogue import Availability, Catalogue, Listing
from antrail.state.core.ids import Ids
from antrail.state.core.settings import ModelSettings
from antrail.state.live.registry import REGISTERED, ModelStates
from antrail.state.live.tables import new_tables
from antrail.state.scoring.request import VISITOR

# What Python holds for one id: the text, its row number and the dictionary's entry.
_BYTES_PER_ID = 170
# Rows of pair counts are as wide as the items' capacity, so that grows more slowly.
_GROWTH = {Mark.USER: 3.0, Mark.ITEM: 1.5}
_SPARE_ROWS = 64


class Texts(msgspec.Struct):
    """The part of the state that is not arrays."""

    users: list[str | None]
    items: list[str | None]
    listings: dict[int, Listing]
    retired: dict[str, Listing]
    # The rows of erased users that cannot be given out yet: see `removal`.
    held_users: list[int] = []


class Snapshot(NamedTuple):
    """A copy of the state. The same events and settings give the same snapshot."""

    settings: ModelSettings
    texts: Texts
    arrays: dict[str, Array]

    def differences(self, other: Snapshot) -> list[str]:
        """The names of the parts that are not the same in both."""
        texts = [
            name
            for name in Texts.__struct_fields__
            if getattr(self.texts, name) != getattr(other.texts, name)
        ]
        return texts + [
            name for name, own in self.arrays.items() if not np.array_equal(own, other.arrays[name])
        ]


class Store:
    def __init__(self, settings: ModelSettings, snapshot: Snapshot | None = None) -> None:
        """A snapshot's arrays are taken over, not copied."""
        ensure_compiled()
        _, texts, arrays = snapshot or (settings, Texts([], [], {}, {}), None)
        self.settings = settings
        self.users = Ids(texts.users, VISITOR + 1, texts.held_users)
        self.items = Ids(texts.items)
        self.catalogue = Catalogue(texts.listings, texts.retired)
        self.admission = Admission(settings, arrays)
        tables = new_tables(settings)
        if arrays:
            tables = array_tree.restore(tables, arrays)
            owned = zip(REGISTERED, tables.models, strict=True)
            tables = tables._replace(models=ModelStates(*(m.restored(own) for m, own in owned)))
        # The rows that the tables have room for. Growth replaces this dictionary.
        self.capacity = self._rows()
        self.tables = array_tree.grow(tables, self.capacity)

    def take_in(self, new_items: list[str]) -> None:
        """Give rows in the tables to the users and items that were just interned."""
        self.grow()
        if new_items:
            lengths = np.fromiter(map(len, new_items), np.int32)
            code_points = np.frombuffer("".join(new_items).encode("utf-32-le"), np.uint32)
            rows = self.items.known_rows(new_items)
            spellings = ragged.assign(self.tables.spellings, rows, lengths, code_points)
            self.tables = self.tables._replace(spellings=spellings)
            for name in filter(self.catalogue.retired.__contains__, new_items):
                self.catalogue.revive(self.items.rows[name], name)
                self.tables.availability[self.items.rows[name]] = Availability.UNAVAILABLE

    @property
    def nbytes(self) -> int:
        owned = zip(REGISTERED, self.tables.models, strict=True)
        caches = sum(model.cache_bytes(state) for model, state in owned)
        tables = array_tree.nbytes(self.tables, self._rows())
        ids = len(self.users.rows) + len(self.items.rows)
        return tables + caches + self.admission.nbytes + self.catalogue.nbytes + ids * _BYTES_PER_ID

    @property
    def snapshot_bytes(self) -> int:
        return array_tree.dump_bytes(self.tables, self._rows())

    def snapshot(self, buffer: SnapshotBuffer | None = None) -> Snapshot:
        catalogue = self.catalogue.listings.copy(), self.catalogue.retired.copy()
        names = self.users.names.copy(), self.items.names.copy()
        texts = Texts(*names, *catalogue, self.users.held.copy())
        arrays = (
            array_tree.dump(self.tables, self._rows(), buffer or SnapshotBuffer())
            | self.admission.dump()
        )
        return Snapshot(self.settings, texts, arrays)

    def _rows(self) -> dict[Mark, int]:
        return {Mark.USER: len(self.users.names), Mark.ITEM: len(self.items.names)}

    def grow(self) -> None:
        short = {
            axis: int(rows * _GROWTH[axis]) + _SPARE_ROWS
            for axis, rows in self._rows().items()
            if rows > self.capacity[axis]
        }
        if short:
            self.capacity = self.capacity | short
            self.tables = array_tree.grow(self.tables, short)
