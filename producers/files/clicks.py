"""What a page's `clicked` cell holds: the ids of items, or a flag for each shown item."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from antrail.eventlog.errors import AntrailError
from antrail.producers.files import cells
from antrail.producers.files.skips import Faults
from antrail.state.compiled import Array

# In a list, a single letter is likelier to be an id.
_FLAGS = pa.array([flag for flag in cells.FLAGS if flag.isdigit() or len(flag) > 1])
_POSITION = "^-?[0-9]{1,2}$"
_REMEDY = (
    "Give the clicked items' ids (a blank for none) or a 0 or 1 for each shown item, or add"
    " --columns clicked= to leave the clicks out."
)


class Entries(NamedTuple):
    """Items, and the row that each is from. An empty slot of a list is null."""

    items: pa.Array
    rows: Array

    def where(self, keep: Array) -> "Entries":
        return Entries(self.items.filter(keep), self.rows[keep])

    @property
    def filled(self) -> Array:
        return cells.mask(self.items.is_valid())

    def counts(self, size: int, among: Array | None = None) -> Array:
        """How many entries each of `size` rows has."""
        return np.bincount(self.rows if among is None else self.rows[among], minlength=size)


class Clicks:
    """One table's clicks. The first rows that can be read in only one way settle it for all."""

    def __init__(self) -> None:
        self._are_flags: bool | None = None

    def read(self, shown: Entries, clicks: Entries, size: int, faults: Faults) -> Entries:
        if self._are_flags is None:
            self._are_flags = _are_flags(shown, clicks, size)
        if self._are_flags:
            return _flagged(shown, clicks, size, faults)
        stray = _unshown(shown, clicks, _is_flag(clicks) | cells.mask(pc.equal(clicks.items, "-1")))
        faults["clicked is a flag among ids"] = clicks.counts(size, stray) > 0
        return clicks


def _are_flags(shown: Entries, clicks: Entries, size: int) -> bool | None:
    is_flag, filled = _is_flag(clicks), clicks.counts(size, clicks.filled)
    is_small = is_flag | cells.mask(pc.match_substring_regex(clicks.items, _POSITION))
    stray = _unshown(shown, clicks, is_small)
    fit_flags = _in_step(shown, clicks, size)[2] & (clicks.counts(size, is_flag) == filled)
    fit_flags &= filled > 0
    # There are two flags, so a longer list of them would name an item twice.
    fit_ids = (filled > 0) & (clicks.counts(size, stray) == 0) & ~(fit_flags & (filled > 2))
    for_flags, for_ids = (fit_flags & ~fit_ids).sum(), (fit_ids & ~fit_flags).sum()
    unfit = (filled > 0) & ~fit_flags & ~fit_ids
    if unfit.any() and unfit.sum() > max(for_flags, for_ids):
        example = clicks.items[(stray & unfit[clicks.rows]).argmax()].as_py()
        raise AntrailError(
            f"The clicked value {example!r} is neither a shown item nor one of a flag for each"
            f" shown item, so it does not say what was clicked. {_REMEDY}"
        )
    if for_flags or for_ids:
        return bool(for_flags > for_ids)
    if (cells.flags(clicks.items) == 0).any():
        raise AntrailError(
            "The clicks could be flags or the items 0 and 1. Write the flags as true and false,"
            " or give a row for each shown item."
        )
    return None


def _flagged(shown: Entries, clicks: Entries, size: int, faults: Faults) -> Entries:
    unreadable = clicks.counts(size, clicks.filled & np.isnan(cells.flags(clicks.items))) > 0
    has_clicks = clicks.counts(size, clicks.filled) > 0
    shown, clicks, in_step = _in_step(shown, clicks, size)
    faults["clicked is not a 0 or 1 for each shown item"] = unreadable | (has_clicks & ~in_step)
    flags = cells.flags(clicks.items)[in_step[clicks.rows]]
    return shown.where(in_step[shown.rows]).where(flags == 1)


def _in_step(shown: Entries, clicks: Entries, size: int) -> tuple[Entries, Entries, Array]:
    """Which rows' lists pair up: slot by slot, or else once their empty slots are left out."""
    by_slot = shown.counts(size) == clicks.counts(size)
    shown, clicks = (some.where(by_slot[some.rows] | some.filled) for some in (shown, clicks))
    return shown, clicks, shown.counts(size) == clicks.counts(size)


def _is_flag(clicks: Entries) -> Array:
    return cells.mask(pc.is_in(pc.ascii_lower(clicks.items), _FLAGS))


def _unshown(shown: Entries, clicks: Entries, among: Array) -> Array:
    """Which of some clicks are not on their page."""
    unshown = among.copy()
    if among.any():
        some = clicks.where(among)
        distinct = some.items.unique()

        def keys(entries: Entries) -> Array:
            codes: Array = pc.index_in(entries.items, distinct).fill_null(-1).to_numpy()
            return np.asarray((entries.rows * len(distinct) + codes)[codes >= 0])

        unshown[among] = ~np.isin(keys(some), keys(shown))
    return unshown
