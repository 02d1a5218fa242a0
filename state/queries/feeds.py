"""A user's feed: listable items, drawn at random by LCF's scores."""

import numpy as np

from antrail.eventlog.common.errors import AntrailError
from antrail.state.live.registry import MODELS
from antrail.state.live.store import Store
from antrail.state.models.lcf import feed
from antrail.state.models.lcf.correlation import counts_of
from antrail.state.models.lcf.user_scores import score_every_item
from antrail.state.queries.rank_kernels import find_listable
from antrail.state.queries.ranker import Placed
from antrail.state.scoring.request import Request, liked_items, set_limits


def draw(store: Store, request: Request, user: int, n: int, seed: int | None) -> Placed:
    if seed is not None and seed < 0:
        raise AntrailError(f"The seed cannot be negative: got {seed}.")
    count = request.parameters.items
    listable, scores = np.empty(count, np.bool_), np.empty(count)
    # A feed is where an item with little support gets its chance.
    set_limits(request, False)
    find_listable(request, user, listable)
    liked = liked_items(request, user).astype(np.uint32)
    score_every_item(counts_of(request), request.scratch.lcf, liked, scores)
    items = np.flatnonzero(listable)
    chosen = items[feed.sample(scores[items], n, store.settings.lcf.feed_exponent, seed)]
    model = MODELS.index("lcf" if len(liked) else "trending")
    return Placed(chosen, np.clip(scores[chosen], 0, 1), np.full(len(chosen), model))
