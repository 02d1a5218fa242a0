"""The models' settings."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.settings_base import Section, override, walk
from antrail.eventlog.formats.event_types import EventSettings
from antrail.state.core.model_names import ModelName

MINUTE = 60_000_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MOST_CLUSTERS = 256
LARGEST_RATING = 1e6

# Marks a setting that decides what is stored, so that a state cannot go on under another value.
SHAPES_STATE = {"shapes_state": True}


class ListSettings(Section, frozen=True):
    model: Annotated[ModelName, Meta(description="The default model for user lists.")] = "blend"
    length: Annotated[int, Meta(ge=1, le=1000, description="Items in a published list.")] = 10
    repeats: Annotated[
        bool, Meta(description="Recommend items that the user has already liked or rated.")
    ] = False
    fatigue: Annotated[
        float,
        Meta(
            gt=0,
            le=1,
            description="In default lists, each impression without a like after the second"
            " multiplies the item's score by this. 1 turns it off.",
        ),
    ] = 0.7
    novelty: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        Meta(
            description="How far default lists turn from what is popular, from 0 to 1. Unset, each"
            " list goes as far as costs it almost no hits."
        ),
    ] = None
    exploration: Annotated[
        float,
        Meta(
            ge=0,
            le=1,
            description="At most this share of users get one new item in their default list.",
        ),
    ] = 0.15
    catalogue_only: Annotated[
        Literal["auto", "always", "never"],
        Meta(
            description="List only items in the catalogue. `auto` does once it holds nine in ten"
            " of the items that several users like."
        ),
    ] = "auto"


class LcfSettings(Section, frozen=True):
    p: Annotated[float, Meta(ge=0, le=1000, description="The personalization coefficient.")] = 1.5
    theta1: Annotated[
        int, Meta(ge=0, le=10**9, description="An item list needs a sample larger than this (θ1).")
    ] = 15
    theta2: Annotated[
        int,
        Meta(
            ge=0,
            le=10**9,
            description="A term of a user's score needs a sample larger than this (θ2).",
        ),
    ] = 0
    exposure: Annotated[
        Literal["auto", "everyone", "logged"],
        Meta(
            description="Who is exposed. `auto` is `logged` while most likes follow an impression."
        ),
    ] = "auto"
    smoothing: Annotated[
        float,
        Meta(
            ge=0,
            le=1e6,
            description="In default lists, logged click rates start from this many average users.",
        ),
    ] = 10.0
    feed_exponent: Annotated[
        float, Meta(ge=-1, le=20, description="A feed's scores x get the density x to this power.")
    ] = 0.0
    window: Annotated[
        int,
        Meta(
            ge=1,
            le=100_000,
            extra=SHAPES_STATE,
            description="Likes kept for each user; also dislikes and ratings.",
        ),
    ] = 5000
    impression_window: Annotated[
        int,
        Meta(
            ge=1,
            le=100_000,
            extra=SHAPES_STATE,
            description="Items shown and not liked that are kept for each user.",
        ),
    ] = 5000


class AcfSettings(Section, frozen=True):
    rule: Annotated[
        Literal["stable", "paper"], Meta(extra=SHAPES_STATE, description="The update rule.")
    ] = "stable"
    transmission_rate: Annotated[
        float, Meta(gt=0, le=10, extra=SHAPES_STATE, description="How much is passed on (γ).")
    ] = 0.2
    evaporation_damping: Annotated[
        Annotated[float, Meta(gt=0, le=1e6)] | None,
        Meta(
            extra=SHAPES_STATE,
            description="Slows evaporation (λ). Unset, it is 10 for `stable` and 1 for `paper`.",
        ),
    ] = None
    cutoff: Annotated[
        float, Meta(gt=0, le=1, extra=SHAPES_STATE, description="Smaller amounts are dropped (σ).")
    ] = 0.01
    max_types: Annotated[
        int,
        Meta(
            ge=1, le=4096, extra=SHAPES_STATE, description="Types that a user or item carries (K)."
        ),
    ] = 64
    user_persistence: Annotated[
        float,
        Meta(
            gt=0,
            lt=1,
            extra=SHAPES_STATE,
            description="Under `stable`, the share of a user's amounts left after each like.",
        ),
    ] = 0.8
    item_persistence: Annotated[
        float,
        Meta(
            gt=0,
            lt=1,
            extra=SHAPES_STATE,
            description="Under `stable`, the share of an item's amounts left after each like.",
        ),
    ] = 0.99
    support: Annotated[
        float,
        Meta(
            ge=0,
            le=2,
            description="Lists rank by cosine × (likes ÷ users) to this power. The paper has 0.",
        ),
    ] = 0.5


class IacfSettings(Section, frozen=True):
    clusters: Annotated[
        int,
        Meta(
            ge=1,
            le=MOST_CLUSTERS,
            extra=SHAPES_STATE,
            description="Clusters of users, one type each.",
        ),
    ] = 20
    warmup: Annotated[
        int,
        Meta(
            ge=1, le=10**7, extra=SHAPES_STATE, description="Likes to wait for before clustering."
        ),
    ] = 10_000


class BlendSettings(Section, frozen=True):
    sample_every: Annotated[
        int,
        Meta(
            ge=1,
            le=10**9,
            extra=SHAPES_STATE,
            description="The weights learn from about one like in this many: more at first, and"
            " fewer later.",
        ),
    ] = 100


class TrendingSettings(Section, frozen=True):
    half_life_hours: Annotated[
        float,
        Meta(
            ge=0.01, le=1e6, extra=SHAPES_STATE, description="A like counts half after this long."
        ),
    ] = 24.0
    cooldown_hours: Annotated[
        float,
        Meta(
            ge=0,
            le=1e6,
            extra=SHAPES_STATE,
            description="A user's repeated like is counted as new after this long.",
        ),
    ] = 1.0


class RatingSettings(Section, frozen=True):
    scale: Annotated[
        tuple[float, float] | None,
        Meta(extra=SHAPES_STATE, description="The lowest and highest rating, such as `[1, 5]`."),
    ] = None

    def __post_init__(self) -> None:
        if self.scale and not -LARGEST_RATING <= self.scale[0] < self.scale[1] <= LARGEST_RATING:
            raise ValueError(f"rating.scale must rise, within ±1,000,000, not {list(self.scale)}")


class RetrySettings(Section, frozen=True):
    horizon: Annotated[
        int,
        Meta(ge=1, le=10**9, description="An event's `id` is remembered for this many later ids."),
    ] = 1_000_000


class RetentionSettings(Section, frozen=True):
    days: Annotated[
        Annotated[float, Meta(ge=0.001, le=1e5)] | None,
        Meta(
            extra=SHAPES_STATE,
            description="Interactions older than this, by the event clock, expire. Unset, none do.",
        ),
    ] = None

    @property
    def microseconds(self) -> int:
        return int((self.days or 0) * DAY)


class ArchiveSettings(Section, frozen=True):
    enabled: Annotated[
        bool, Meta(description="Keep every applied event, for rebuilds, recovery and export.")
    ] = True


class ModelSettings(Section, frozen=True):
    """The settings that a saved state keeps."""

    lists: ListSettings = ListSettings()
    blend: BlendSettings = BlendSettings()
    lcf: LcfSettings = LcfSettings()
    acf: AcfSettings = AcfSettings()
    iacf: IacfSettings = IacfSettings()
    trending: TrendingSettings = TrendingSettings()
    rating: RatingSettings = RatingSettings()
    retries: RetrySettings = RetrySettings()
    retention: RetentionSettings = RetentionSettings()
    archive: ArchiveSettings = ArchiveSettings()
    events: EventSettings = EventSettings()

    def __hash__(self) -> int:
        """The tables in `events` cannot be hashed."""
        return hash(self.lists) ^ hash(self.lcf) ^ hash(self.acf)


def model_settings(settings: ModelSettings) -> ModelSettings:
    """Only the models' own sections. A subclass adds others, secrets among them."""
    return ModelSettings(*(getattr(settings, name) for name in ModelSettings.__struct_fields__))


def retuned(stored: ModelSettings, overrides: Mapping[str, Any]) -> ModelSettings:
    """Apply overrides to a state's settings, refusing any that the state could not honour."""
    sections = ModelSettings.__struct_fields__
    own = {name: value for name, value in overrides.items() if name.split(".")[0] in sections}
    settings = override(stored, own)
    for old, new in zip(walk(stored), walk(settings), strict=True):
        if old.value != new.value and old.meta.extra == SHAPES_STATE:
            remedy = (
                "`antrail shrink --days N`" if old.name == "retention.days" else "`antrail rebuild`"
            )
            raise AntrailError(
                f"The state was built with {old.name} = {old.value} and cannot go on with"
                f" {new.value}. Remove that setting, run {remedy}, or replay into a new folder."
            )
    return settings
