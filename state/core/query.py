"""What a caller asks of a list, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

from antrail.eventlog.common.errors import AntrailError
from antrail.state.core.model_names import MODEL_NAMES

MOST_RANKED = 10_000


class Scored(NamedTuple):
    item: str
    score: float


@dataclass(frozen=True, slots=True)
class Query:
    """`n` results after the first `offset`, from `model` or else the default one.

    Items in `exclude` are left out, and so are those in none of `categories`, if any are given.
    `novelty` stands in for the setting `lists.novelty`. With `among`, a user's list is exactly
    those items, whatever would otherwise leave them out.
    """

    n: int = 10
    model: str | None = None
    offset: int = 0
    exclude: Sequence[str] = ()
    categories: Sequence[str] = ()
    novelty: float | None = None
    among: Sequence[str] | None = None

    @property
    def is_default(self) -> bool:
        """Default lists are topped up, smoothed and subject to fatigue. Other models are exact."""
        return self.model in (None, "blend", "related")

    def __post_init__(self) -> None:
        if self.n < 0 or self.offset < 0:
            raise AntrailError(f"n and offset cannot be negative: got {self.n} and {self.offset}.")
        if self.novelty is not None and not (
            isinstance(self.novelty, Real) and 0 <= self.novelty <= 1
        ):
            raise AntrailError(f"novelty runs from 0 to 1: got {self.novelty!r}.")
        if self.among is not None and len(self.among) > MOST_RANKED:
            raise AntrailError(
                f"At most {MOST_RANKED:,} items can be ranked at once: got {len(self.among):,}."
            )
        if self.model is not None and self.model not in MODEL_NAMES:
            raise AntrailError(
                f"There is no model {self.model!r}. Choose {', '.join(MODEL_NAMES)}."
            )
