"""What each spelling of an event's `type` means."""

from functools import cache
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from antrail.eventlog.common.settings_base import Section
from antrail.eventlog.formats.batch import Kind

MAX_WEIGHT = 100

Meaning = Literal["like", "impression", "rating", "dislike", "unlike", "forget", "item", "ignore"]

_USUAL_TYPES: dict[Meaning, str] = {
    "like": "like click view play purchase buy order transaction add_to_cart cart watch listen"
    " read star favorite favourite bookmark share download page_view view_item add_to_wishlist"
    " product_viewed product_clicked product_added product_added_to_wishlist product_shared"
    " order_completed",
    "impression": "impression ranking view_item_list product_list_viewed",
    "rating": "rating rate",
    "dislike": "dislike return returned refund refunded item_returned product_returned"
    " order_returned order_refunded",
    "unlike": "unlike",
    "forget": "forget",
    "item": "item",
}


class EventSettings(Section, frozen=True):
    types: Annotated[
        dict[str, Meaning],
        Meta(description='More event types and what they mean, such as `{follow = "like"}`.'),
    ] = {}  # noqa: RUF012
    weights: Annotated[
        dict[str, Annotated[float, Meta(gt=0, le=MAX_WEIGHT)]],
        Meta(description="Weights of like types, such as `{purchase = 3}`. Others weigh 1."),
    ] = {}  # noqa: RUF012
    max_ahead: Annotated[
        float,
        Meta(ge=0, le=1e10, description="Seconds that an event's time may lie in the future."),
    ] = 600


class EventType(NamedTuple):
    """`kind` is None for a type that the user asked to ignore."""

    kind: Kind | None
    weight: float


class EventTypes:
    """Resolves type names, whatever their letter case and word separators."""

    def __init__(self, settings: EventSettings) -> None:
        self._types = dict(_usual_types())
        for name, meaning in settings.types.items():
            self._types[self.plain_name(name)] = _event_type(meaning)
        for name, weight in settings.weights.items():
            if known := self._types.get(plain := self.plain_name(name)):
                self._types[plain] = known._replace(weight=weight)

    def resolve(self, name: str) -> EventType | None:
        """Return None for an unknown type: it is never guessed to be a like."""
        return self._types.get(name) or self._types.get(self.plain_name(name))

    def kind_of(self, name: str | None) -> Kind | None:
        """None for a type that is absent, unknown or ignored."""
        known = None if name is None else self.resolve(name)
        return known and known.kind

    def may_interact(self, name: str | None) -> bool:
        """False for the types of catalogue entries and erasures, and for ignored ones."""
        known = None if name is None else self.resolve(name)
        return known is None or known.kind not in (None, Kind.FORGET, Kind.ITEM)

    @staticmethod
    def plain_name(name: str) -> str:
        """`Add to Cart` and `add_to_cart` are both `addtocart`, as the column `type` has it."""
        return "".join(name.replace("_", "").replace("-", "").split()).casefold()


@cache
def _usual_types() -> dict[str, EventType]:
    return {
        EventTypes.plain_name(name): _event_type(meaning)
        for meaning, names in _USUAL_TYPES.items()
        for name in names.split()
    }


def _event_type(meaning: Meaning) -> EventType:
    return EventType(Kind.__members__.get(meaning.upper()), 1.0)
