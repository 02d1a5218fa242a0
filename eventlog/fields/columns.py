"""Decides by their names which column or field plays which role."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.fields.roles import (
    ITEM_CODES,
    TITLES,
    Roles,
    is_nested,
    leaf_name,
    names_shown_items,
    plain,
)
from antrail.eventlog.formats.ids import canonical_id
from antrail.eventlog.values.faults import Fault, FaultError, question
from antrail.eventlog.values.scalars import text

# The first few values of a named column that are not blank, as text. A live event has one at most.
Sample = Callable[[str], list[str]]

_CODES, _TITLES = frozenset(ITEM_CODES.split()), frozenset(TITLES.split())
_NAMED_TWINS = 5
_SUBJECTS = ({"user"}, {"item", "items"})
_OWN_NAMES = ("user", "item", "title", "categories", "available")


class Columns:
    """Applies the user's `chosen` columns, and recognises the others by name."""

    def __init__(self, roles: Roles, chosen: Mapping[str, str | int] | None = None) -> None:
        self.roles = roles
        self.chosen = {role: str(column).strip() for role, column in (chosen or {}).items()}
        for role in self.chosen.keys() - roles.names:
            known = ", ".join(roles.names)
            raise AntrailError(f"{roles.option} has no role {role!r}. The roles are {known}.")
        self._chosen_names = {plain(column) for column in self.chosen.values() if column}

    def match(self, names: Sequence[str]) -> Layout:
        """`names` are distinct. A role that none of them has is left out."""
        roles = {
            role: name
            for role, column in self.chosen.items()
            if column and (name := _find(column, names)) is not None
        }
        candidates: dict[str, list[tuple[tuple[int, ...], str]]] = {}
        for name in names:
            for role, tier in self.roles.tiers(name).items():
                candidates.setdefault(role, []).append((_rank(role, name, tier), name))
        if is_documented := self._is_documented(names, candidates):
            candidates = {
                role: [pair for pair in pairs if not self._yields(role, pair[1], names)]
                for role, pairs in candidates.items()
            }
        twins: dict[str, list[str]] = {}
        for role in self.roles.names:
            if role in self.chosen or role not in candidates:
                continue
            taken = set(roles.values()).union(*twins.values())
            ranked = sorted(
                (pair for pair in candidates[role] if pair[1] not in taken), key=lambda p: p[0]
            )
            if not ranked or _is_caption(role, ranked[0][1], candidates):
                continue
            if role in self.roles.takes_first:
                # Names break the tie, since the order of an event's fields means nothing.
                ranked = [min(ranked)]
            best, roles[role] = ranked[0]
            rest = [name for rank, name in ranked[1:] if rank == best or _rivals(role, name, roles)]
            twins |= {role: rest} if rest else {}
        roles = {role: roles[role] for role in self.roles.names if role in roles}
        return Layout(self, names, roles, twins, is_documented)

    def _is_documented(self, names: Sequence[str], candidates: Mapping[str, Any]) -> bool:
        """An erasure has no item, and a catalogue entry no user."""
        needed = [roles for roles in _SUBJECTS if roles & (candidates.keys() | self.chosen)]
        return bool(needed) and all(
            roles.intersection(names) and roles.isdisjoint(self.chosen) for roles in needed
        )

    def _yields(self, role: str, name: str, names: Sequence[str]) -> bool:
        """Whether a usual name means something else beside the format's own names."""
        leaf = leaf_name(name)
        if role in _OWN_NAMES and role in names:
            return leaf not in (role, f"{role}id")
        if role == "item":  # An `app` or a `listing` is where the `items` were.
            return self.roles.tiers(name)[role] > 0
        if leaf == "score":  # It is a ranker's.
            return "value" in names or any(self.roles.tiers(n).get("clicked") == 0 for n in names)
        # `_id` may be that of the item's document, and would make its next event a retry.
        return role == "id" and name.strip().casefold() != "id"

    def has_meaning(self, name: str) -> bool:
        """Whether a field of this name may be given a role."""
        return bool(self.roles.tiers(name) or (self.chosen and plain(name) in self._chosen_names))

    def advice(self, columns: Mapping[str, str]) -> str:
        """The option to type, with what the user has chosen already."""
        pairs = ",".join(f"{role}={name}" for role, name in {**self.chosen, **columns}.items())
        return f"{self.roles.option} {shlex.quote(pairs)}"


@dataclass(frozen=True, eq=False)
class Layout:
    """Each role's field among `names`. Its `twins` could have the role as well, so they must agree
    with it or be blank. It `is_documented` if the user and the items have the event format's own
    names, and then other fields count only if their names say that they should."""

    columns: Columns
    names: Sequence[str]
    roles: Mapping[str, str]
    twins: Mapping[str, Sequence[str]] = field(default_factory=dict)
    is_documented: bool = False

    @property
    def used(self) -> set[str]:
        return set(self.roles.values()).union(*self.twins.values())

    def label(self, name: str) -> str:
        """The field as an option can name it."""
        is_unique = is_nameable(name) and f"{name} " not in self.names
        return name if is_unique else str(self.names.index(name) + 1)

    def advice(self, role: str, name: str | None) -> str:
        return self.columns.advice({role: "" if name is None else self.label(name)})

    def value(self, record: Mapping[str, Any], role: str) -> Any:
        """The role's value in a record. Raises FaultError if twins differ."""
        value = record[self.roles[role]] if role in self.roles else None
        for twin in self.twins.get(role, ()):
            ours, theirs = text(value), text(record[twin])
            if ours is None:
                value = value if record[twin] is None else record[twin]
            elif theirs is not None and canonical_id(ours) != canonical_id(theirs):
                raise FaultError(self.which(role))
        return value

    def which(self, role: str, rivals: Sequence[str] = ()) -> Fault:
        """Asks which has the role: of `rivals`, or else of its field and their twins."""
        names = (rivals or [self.roles[role], *self.twins[role]])[:_NAMED_TWINS]
        choices = " or ".join(self.advice(role, name) for name in names)
        listed = " and ".join(repr(name.strip()[:60]) for name in names)
        return question(
            f"{listed} could each be the {role}.",
            for_file=f"Add {choices}",
            for_sender="Send one of them",
        )


def is_nameable(name: str) -> bool:
    """Whether `--columns` can name the field by more than its position."""
    return name.isprintable() and "," not in name and name == name.strip() != ""


def mostly(tests: Sequence[object]) -> bool:
    return 2 * sum(map(bool, tests)) > len(tests)


def _find(column: str, names: Sequence[str]) -> str | None:
    if column.isdecimal() and 1 <= int(column) <= len(names):
        return names[int(column) - 1]
    if column in names:
        return column
    return next((name for name in names if name.strip() and plain(name) == plain(column)), None)


def _rank(role: str, name: str, tier: int) -> tuple[int, ...]:
    """The lowest wins."""
    if role == "id":
        return (name != "id",)
    nested = is_nested(name)
    if role == "type":
        return nested, tier
    # Trackers send a product's `sku` beside its id.
    return tier, nested, nested and leaf_name(name) in _CODES


def _is_caption(role: str, name: str, candidates: Mapping[str, Any]) -> bool:
    """Beside the items that an event is about, a `title` is that of the page."""
    lists = (name for _, name in candidates.get("items", ()))
    return role == "item" and leaf_name(name) in _TITLES and not all(map(names_shown_items, lists))


def _rivals(role: str, name: str, roles: Mapping[str, str]) -> bool:
    """The event format's own fields are never passed over for a field with a surer name."""
    return role == "type" or (name == "value" and "type" in roles)
