"""The rows of one event."""

import math
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from antrail.eventlog.fields.catalogue import Entry, read_entry
from antrail.eventlog.fields.columns import Layout
from antrail.eventlog.fields.content import ContentReader
from antrail.eventlog.fields.entries import ListedItem, listed_item
from antrail.eventlog.fields.event_fields import EventFields
from antrail.eventlog.fields.meanings import Decision, Meanings
from antrail.eventlog.fields.roles import names_shown_items
from antrail.eventlog.formats.batch import Kind
from antrail.eventlog.values import faults, scalars
from antrail.eventlog.values.faults import Fault, FaultError, question
from antrail.eventlog.values.pages import Page, PageStyle
from antrail.eventlog.values.scalars import Sign, read_id

# The values of the columns named in ROW_COLUMNS. A list of items stands for a row for each.
Row = tuple[Kind, float | None, str | None, str | None, Any, float | None, str | None, Entry | None]
ROW_COLUMNS = ("kind", "weight", "type", "user", "item", "value", "id", "entry")

_IMPRESSION = Decision(Kind.IMPRESSION)
_ABSENT = Sign.ABSENT
_ENTRY_VALUES = attrgetter(*Entry._fields)


def event_rows(
    event: EventFields, meanings: Meanings, style: PageStyle | None, content: ContentReader
) -> list[Row]:
    """Raises FaultError if it has none. With no `style`, its lists are judged by themselves."""
    if event.items is not None and meanings.types.may_interact(event.type):
        return _ListedEvent(event, meanings).rows(style)
    decision, value = _decide(event, meanings, event.value, event.clicked, event.quantity)
    retry = None if event.id is None else read_id(event.id, "id")
    if decision.kind is Kind.ITEM:
        item = read_item(event.item)
        entry = read_entry(_ENTRY_VALUES(event), content, event.forgiven)
        return [(*decision, None, item, None, retry, entry)]
    user = _user(event)
    if decision.kind is Kind.FORGET:
        return [(*decision, user, None, None, retry, None)]
    return [(*decision, user, read_item(event.item), value, retry, None)]


def id_suffix(number: int) -> str:
    """What an event's row of this number adds to the retry id, so that each row has its own."""
    return f"\x1f{number}" if number else ""


def page_of(event: EventFields) -> Page:
    """Beside an item, `clicked` is that item's flag and no part of the page."""
    if scalars.text(event.item) is not None:
        return Page(event.items, None, event.item)
    # A table that has both `item` and `items` leaves blank what a row does not need.
    is_spare = "item" in event.layout.roles and event.type and scalars.text(event.clicked) is None
    return Page(event.items, None if is_spare else event.clicked)


def _decide(
    event: EventFields, meanings: Meanings, rating: Any, flag: Any, quantity: Any
) -> tuple[Decision, float | None]:
    """What it is, and its value if it is a rating."""
    value = None if rating is None or rating != rating else scalars.number(rating)
    decision = meanings.decide(
        event.type,
        _ABSENT if value is None else scalars.sign_of(value),
        _ABSENT if flag is None else scalars.flag(flag),
        _ABSENT if quantity is None else scalars.quantity(quantity),
        "" if flag is None else event.layout.roles.get("clicked", "clicked"),
    )
    if isinstance(decision, Fault):
        raise FaultError(decision)
    return decision, value if decision.kind is Kind.RATING else None


def _user(event: EventFields) -> str:
    user = read_id(event.user, "user") or read_id(event.anonymous, "user")
    if user is None:
        raise FaultError(faults.NO_USER)
    return user


def read_item(value: Any) -> str:
    item = read_id(value, "item")
    if item is None:
        raise FaultError(faults.NO_ITEM)
    return item


class _ListedEvent:
    """An event with a list: of items that it is about, or of items that were shown."""

    def __init__(self, event: EventFields, meanings: Meanings) -> None:
        self._event = event
        self._meanings = meanings
        if event.type and event.type.strip() and meanings.types.kind_of(event.type) is None:
            _decide(event, meanings, None, None, None)  # It raises the type's fault.
        self._user = _user(event)
        self._retry = read_id(event.id, "id")

    def rows(self, style: PageStyle | None) -> list[Row]:
        event, page = self._event, page_of(self._event)
        if style is None:
            style = PageStyle()
            if page.clicked is not None or not isinstance(page.listed, list):
                style.settle([page])
        listed, details = style.listed(page), {}
        if dict in map(type, listed):
            objects = [listed_item(entry, self._meanings.types) for entry in listed]
            listed = [each.item for each in objects]
            details = {index: each for index, each in enumerate(objects) if each.has_details}
        shown, clicks = style.split(page, listed)
        is_page = clicks is not None or names_shown_items(event.layout.roles["items"])
        if page.own is not None:
            if shown and not (is_page or "items" in event.layout.columns.chosen):
                raise FaultError(_both(event.layout))
            own = self._row(read_item(page.own), event.value, event.clicked, event.quantity)
            return [self._impressions(shown), own] if shown else [own]
        if not shown and not clicks:
            raise FaultError(faults.EMPTY_LIST if page.listed == [] else faults.NO_ITEM)
        if details:
            rows = self._detailed_rows(listed, details, is_page=is_page)
        else:
            rows = [self._impressions(shown) if is_page else self._usual_row(shown)]
        return [*rows, self._clicks(clicks)] if clicks else rows

    def _detailed_rows(
        self, listed: list[Any], details: Mapping[int, ListedItem], *, is_page: bool
    ) -> list[Row]:
        """An item's own rating, flag or quantity takes the place of the event's."""
        event, rows = self._event, []
        for index, entry in enumerate(listed):
            if (item := read_id(entry, "item")) is None:
                continue
            _, rating, flag, quantity = details.get(index) or ListedItem(item)
            if is_page and rating is None and flag is None:
                rows.append(self._impressions([item]))
            else:
                rating = event.value if rating is None else rating
                quantity = event.quantity if quantity is None else quantity
                rows.append(self._row(item, rating, flag, quantity))
        return rows

    def _usual_row(self, items: list[str]) -> Row:
        return self._row(items, self._event.value, None, self._event.quantity)

    def _clicks(self, items: list[str]) -> Row:
        is_impression = self._meanings.types.kind_of(self._event.type) is Kind.IMPRESSION
        if is_impression or (self._event.type is not None and not self._event.type.strip()):
            return self._row(items, None, True, self._event.quantity)
        return self._usual_row(items)

    def _row(self, item: str | list[str], rating: Any, flag: Any, quantity: Any) -> Row:
        decision, value = _decide(self._event, self._meanings, rating, flag, quantity)
        return (*decision, self._user, item, value, self._retry, None)

    def _impressions(self, items: list[str]) -> Row:
        """Those that come with a rating have its value, which their fingerprints include."""
        event, value = self._event, None
        if event.value is not None and self._meanings.may_rate(event.type):
            value = rating if math.isfinite(rating := scalars.number(event.value)) else None
        return (*_IMPRESSION, self._user, items, value, self._retry, None)


def _both(layout: Layout) -> Fault:
    name = layout.roles["items"]
    return question(
        f"An event has both {layout.roles['item'][:60]!r} and {name[:60]!r}.",
        for_file=f"Add {layout.advice('items', name)} if those items were shown, or"
        f" {layout.advice('items', None)} to leave them out.",
        for_sender="Send one of them, or name the list `shown` if those items were shown",
    )
