"""Proposes the `--columns` of a table that has no header. The user confirms them."""

import re
from collections.abc import Callable

from antrail.eventlog.fields.columns import Layout, mostly
from antrail.eventlog.fields.doubts import are_times
from antrail.eventlog.formats.event_types import EventTypes
from antrail.eventlog.values.pages import is_marked_page
from antrail.producers.files.tables.rows import Rows

_LIST = re.compile(r"\[[^, ]*+[, ].*\]|[^|]++(\|[^|]++){2,}")
_RATING = re.compile(r"[0-9]([.,][0-9]+)?|10([.,]0+)?")
_ORDER = ("user", "item", "items", "type", "value", "time")


def are_marked_pages(values: list[str]) -> bool:
    return mostly([*map(is_marked_page, values)])


def guess_columns(rows: Rows, layout: Layout, types: EventTypes) -> dict[str, str] | None:
    """Positions for the roles that are not chosen, or None if too few columns are left."""
    chosen = layout.columns.chosen
    samples = {name: rows.sample(name) for name in rows.names if name not in layout.used}
    free = [name for name, sample in samples.items() if sample]
    guess: dict[str, str] = {}

    def take(role: str, test: Callable[[list[str]], bool]) -> None:
        name = next((name for name in free if test(samples[name])), None)
        if name is not None and role not in chosen and role not in guess:
            guess[role] = layout.label(name)
            free.remove(name)

    take("type", lambda values: any(map(types.resolve, values)))
    if "item" not in chosen:
        take("items", are_marked_pages)
        take("items", lambda values: mostly([*map(_LIST.fullmatch, values)]))
    ids = ["user"] if "items" in guess or "items" in chosen else ["user", "item"]
    wanted = [role for role in ids if role not in chosen]
    # An id can look like an epoch, but the time tends to follow the ids.
    take("time", lambda values: are_times(values, "", any_epoch=False))
    leading = [samples[name] for name in free[: len(wanted)]]
    take("time", lambda values: values not in leading and are_times(values, "", any_epoch=True))
    if len(free) > len(wanted) and _counts_rows(samples[free[0]]):
        del free[0]
    for role in wanted:
        take(role, bool)
    if guess.keys().isdisjoint({"type", "items"}):
        take("value", lambda values: all(map(_RATING.fullmatch, values)) and len(set(values)) > 1)
    is_whole = guess.keys() >= set(wanted)
    return {role: guess[role] for role in _ORDER if role in guess} if is_whole else None


def _counts_rows(values: list[str]) -> bool:
    counts = (list(map(str, range(first, first + len(values)))) for first in (0, 1))
    return len(values) > 2 and values in counts
