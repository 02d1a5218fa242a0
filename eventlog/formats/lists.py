"""A ranked list as it is published, printed and served."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec

ListKind = Literal["user", "item", "trending", "visitor", "similar_users", "feed"]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class ListEntry(msgspec.Struct, omit_defaults=True, gc=False):
    item: str
    score: float


class RankedList(msgspec.Struct, gc=False):
    """`events` counts the events applied when the list was made, and is its version."""

    kind: ListKind
    id: str | None
    model: str
    items: list[ListEntry]
    as_of: datetime
    events: int

    @property
    def key(self) -> str:
        return self.kind if self.id is None else f"{self.kind}:{self.id}"


def as_datetime(microseconds: int) -> datetime:
    return EPOCH + timedelta(microseconds=microseconds)


def entries(scored: Iterable[tuple[str, float]]) -> list[ListEntry]:
    return [ListEntry(item, score) for item, score in scored]
