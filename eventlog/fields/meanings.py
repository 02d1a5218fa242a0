"""What an event is, from its type, its rating, its click flag and its quantity."""

import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple, get_args

from antrail.eventlog.fields.columns import Columns, Layout
from antrail.eventlog.fields.roles import plain
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.formats.event_types import EventType, EventTypes, Meaning
from antrail.eventlog.values import faults
from antrail.eventlog.values.faults import Fault, FaultError, question
from antrail.eventlog.values.scalars import Sign, as_text

# A type that no event has. Giving it a meaning says what a rating of 0 is.
ZERO_RATING = "zero_rating"
UNKNOWN_TYPE = "unknown type"

_LOOKS = ("view", "pageview", "viewitem", "click", "productviewed", "productclicked")
# These say only that the real type is in another field.
_ENVELOPES = ("", "interaction", "track")
_NUMBERS = (Sign.NEGATIVE, Sign.ZERO, Sign.POSITIVE)
_LIKELIEST = {
    "dislike": "return|refund|dislike|down(vote|$)|hid(e|den)|block|notinterested|reject",
    "unlike": "^un|remov|delet|cancel",
    "impression": "list(?!en)(?<!wishlist)(?<!playlist)|impress|shown|seen|display|expos|skip",
    "rating": "^rat(e|ing)|rated$|(?<!p)review",
    "ignore": "scroll|ping$|heartbeat|log(in|out|ged)|sign|session|search|error|identify|^page$",
}
_MAX_REMEMBERED = 10_000
_LONGEST_REMEMBERED = 200


class Decision(NamedTuple):
    """The columns `kind`, `weight` and `type` of the event's rows."""

    kind: Kind
    weight: float | None = None
    type: str | None = None


class Meanings:
    def __init__(self, types: EventTypes, columns: Columns) -> None:
        self.types = types
        self.columns = columns
        self._decided: dict[tuple[object, ...], Decision | Fault] = {}

    def decide(
        self,
        name: str | None,
        rating: Sign = Sign.ABSENT,
        flag: Sign = Sign.ABSENT,
        quantity: Sign = Sign.ABSENT,
        flag_name: str = "",
    ) -> Decision | Fault:
        """`name` is the event's type, and `flag_name` the name of the field that has its flag."""
        key = name, rating, flag, quantity, flag_name
        if (decision := self._decided.get(key)) is None:
            decision = self._decide(*key)
            if len(self._decided) >= _MAX_REMEMBERED:
                self._decided.clear()
            if len(name or "") + len(flag_name) < _LONGEST_REMEMBERED:
                self._decided[key] = decision
        return decision

    def may_rate(self, name: str | None) -> bool:
        """Whether an event of this type is a rating if it has a value."""
        return not (name or "").strip() or self.types.kind_of(name) is Kind.RATING

    def type_among(self, values: Iterable[object], layout: Layout) -> str | None:
        """The type of an event that has several fields for it, the surest first."""
        names = [name for name in map(type_name, values) if name is not None]
        telling = [name for name in names if plain(name) not in _ENVELOPES or self._is_known(name)]
        if not telling:
            return names[0] if names else None
        kinds = {known.kind for name in telling if (known := self.types.resolve(name))}
        if len(kinds) > 1 and self._is_known(telling[0]):
            raise FaultError(layout.which("type"))
        if layout.is_documented and kinds in ({Kind.LIKE}, {Kind.IMPRESSION}):
            # Beside a known type, an `action` such as `hero_banner` only says where it happened.
            return next(name for name in telling if self._is_known(name) or _likeliest(name))
        return telling[0]

    def _is_known(self, name: str) -> bool:
        return self.types.resolve(name) is not None

    def _decide(
        self, name: str | None, rating: Sign, flag: Sign, quantity: Sign, flag_name: str
    ) -> Decision | Fault:
        if name is None or (not name.strip() and (rating in _NUMBERS or flag in _NUMBERS)):
            decision = _untyped(rating, flag)
        else:
            decision = self._typed(name.strip(), flag, flag_name)
        if isinstance(decision, Fault):
            return decision
        if decision.kind is Kind.RATING:
            return self._rated(decision, rating)
        if decision.kind is not Kind.LIKE:
            return decision
        return _BY_QUANTITY.get(quantity, decision)

    def _typed(self, name: str, flag: Sign, flag_name: str) -> Decision | Fault:
        known = self.types.resolve(name)
        if known is None:
            return _unknown(name) if name else faults.NO_TYPE
        decision = _decision(known, self.types.plain_name(name))
        if known.kind is Kind.IMPRESSION and flag not in (Sign.ABSENT, Sign.BLANK):
            return _by_flag(flag)
        # A purchase needs no click. But a view without one, or a label of 0, may be no like.
        is_unclicked_like = known.kind is Kind.LIKE and flag is Sign.ZERO
        if is_unclicked_like and (plain(name) in _LOOKS or "click" not in plain(flag_name)):
            return question(
                f"The type {name[:60]!r} is a like, but {flag_name[:60]!r} is 0.",
                for_file=f"Add --types {shlex.quote(name + '=impression')} to go by the flag, or"
                f" {self.columns.advice({'clicked': ''})} to go by the type.",
                for_sender="Send the type impression to go by the flag, or leave the flag out",
            )
        return decision

    def _rated(self, decision: Decision, rating: Sign) -> Decision | Fault:
        if rating not in _NUMBERS:
            return faults.BAD_RATING
        zero = self.types.resolve(ZERO_RATING) if rating is Sign.ZERO else None
        # The meaning of a rating must not reach beyond what a sender of ratings may do.
        if zero is None or zero.kind in (Kind.RATING, Kind.FORGET, Kind.ITEM):
            return decision
        return _decision(zero, None)


def type_name(value: object) -> str | None:
    """A type may be a code, which a data frame with gaps turns into a float."""
    if value is None:
        return None
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


_BY_QUANTITY: dict[Sign, Decision | Fault] = {
    # A return takes the like back, and the item is not recommended to that user again.
    Sign.NEGATIVE: Decision(Kind.DISLIKE),
    Sign.ZERO: faults.ZERO_QUANTITY,
    Sign.UNREADABLE: faults.BAD_QUANTITY,
}


def _decision(known: EventType, name: str | None) -> Decision | Fault:
    if known.kind is None:
        return faults.IGNORED_TYPE
    return Decision(known.kind, None if known.weight == 1 else known.weight, name)


def _untyped(rating: Sign, flag: Sign) -> Decision | Fault:
    if flag is not Sign.ABSENT and rating not in (Sign.NEGATIVE, Sign.POSITIVE):
        return _by_flag(flag)
    return Decision(Kind.LIKE if rating is Sign.ABSENT else Kind.RATING)


def _by_flag(flag: Sign) -> Decision | Fault:
    if flag not in _NUMBERS:
        return faults.BAD_FLAG
    return Decision(Kind.LIKE if flag is Sign.POSITIVE else Kind.IMPRESSION)


def _likeliest(name: str) -> str | None:
    """What an unknown type sounds like, if that is not a like."""
    return next((kind for kind, words in _LIKELIEST.items() if re.search(words, plain(name))), None)


def _unknown(name: str) -> Fault:
    """It is never taken for a like. The advice offers every meaning, the likeliest first."""
    name = name[:60]
    first = _likeliest(name) or "like"
    others = ", ".join(f"={meaning}" for meaning in get_args(Meaning) if meaning != first)
    return Fault(
        f"{UNKNOWN_TYPE} {name!r}: give it a meaning, such as {first}, in the setting events.types",
        f"{UNKNOWN_TYPE} {name!r} (add --types {shlex.quote(f'{name}={first}')} or {others})",
    )
