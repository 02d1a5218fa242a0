"""Titles, categories and availability, as `item` events give them."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import msgspec

_FIELDS = ("title", "categories", "available")


class Status(IntEnum):
    UNLISTED = 0
    AVAILABLE = 1
    UNAVAILABLE = 2


class Listing(msgspec.Struct, frozen=True, gc=False):
    """`times` has the time at which each of the other fields was last set."""

    title: str | None = None
    categories: tuple[str, ...] = ()
    available: bool = True
    times: tuple[int | None, int | None, int | None] = (None, None, None)


class Catalogue:
    """Listings by item row. Categories match whatever their letter case.

    `retired` holds, by id, the listings of unavailable items whose rows were freed, so that a stray
    event cannot make one available again.
    """

    def __init__(self, listings: dict[int, Listing], retired: dict[str, Listing]) -> None:
        self.retired = retired
        self.listings: dict[int, Listing] = {}
        self._members: defaultdict[str, set[int]] = defaultdict(set)
        for row, listing in listings.items():
            self._put(row, listing)

    def upsert(self, row: int, event: dict[str, Any], clock: int) -> Status:
        """Set the fields that an event gives, except those that a newer event has set."""
        old = self.listings.get(row, Listing())
        values, times = [getattr(old, field) for field in _FIELDS], list(old.times)
        for index, field in enumerate(_FIELDS):
            set_at = times[index]
            time = max(clock, set_at or clock) if event["time"] is None else event["time"]
            if event[field] is not None and (set_at is None or time >= set_at):
                values[index], times[index] = event[field], time
        title, categories, available = values
        self._remove(row)
        self._put(row, Listing(title, tuple(categories), available, (times[0], times[1], times[2])))
        return Status.AVAILABLE if available else Status.UNAVAILABLE

    def retire(self, row: int, name: str) -> None:
        if row in self.listings:
            self.retired[name] = self.listings[row]
            self._remove(row)

    def revive(self, row: int, name: str) -> None:
        self._put(row, self.retired.pop(name))

    def _remove(self, row: int) -> None:
        for category in map(str.casefold, self.listings.pop(row, Listing()).categories):
            self._members[category].discard(row)
            if not self._members[category]:
                del self._members[category]

    def title(self, row: int) -> str | None:
        return self.listings[row].title if row in self.listings else None

    def members(self, categories: Iterable[str]) -> set[int]:
        return set().union(*(self._members.get(name.casefold(), ()) for name in categories))

    def _put(self, row: int, listing: Listing) -> None:
        self.listings[row] = listing
        for category in listing.categories:
            self._members[category.casefold()].add(row)
