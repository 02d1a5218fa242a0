"""Predicted ratings, kept within `rating.scale` or the range seen."""

from collections.abc import Callable

from antrail.eventlog.common.errors import AntrailError
from antrail.state.arrays.jit import Array
from antrail.state.live.store import Store
from antrail.state.ratings import prediction
from antrail.state.ratings.biases import Ratings
from antrail.state.scoring.request import Request


def predict(
    store: Store, request: Request, users: Array, items: Array, model: str | None
) -> list[float]:
    if model not in (None, "blend", "acf"):
        raise AntrailError(f"Ratings are predicted by the default model or acf, not {model!r}.")
    ratings, scale = store.tables.ratings, store.settings.rating.scale
    count, _, *seen = ratings.totals[0].item()
    if not count and not scale:
        raise AntrailError("No ratings have been learned, so none can be predicted.")
    lowest, highest = scale or seen
    if not count:
        return [(lowest + highest) / 2] * len(users)
    method: Callable[[Ratings, Array, int, int], float]
    if model == "acf":
        method, scratch = prediction.by_pheromones, request.scratch.acf.by_type
    else:
        method, scratch = prediction.by_neighbours, request.scratch.lcf.tallies.liked
    pairs = zip(users.tolist(), items.tolist(), strict=True)
    return [min(max(method(ratings, scratch, *pair), lowest), highest) for pair in pairs]
