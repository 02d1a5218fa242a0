"""The models' settings."""

from typing import Annotated, Literal

from msgspec import Meta

from antrail.eventlog.sections import Section

Model = Literal["blend", "lcf", "acf", "iacf", "trending", "popular"]


class ListSettings(Section, frozen=True):
    length: Annotated[int, Meta(ge=1, le=1000, description="Items in a published list.")] = 10


class ModelSettings(Section, frozen=True):
    lists: ListSettings = ListSettings()
