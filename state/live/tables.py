"""Every array of the state, in one bundle."""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import ItemLists, PerItem
from antrail.state.arrays.jit import Array, step
from antrail.state.scoring.request import Catalogued, Desk, Terms
from antrail.state.core.history import History, new_history
from antrail.state.models.iacf import Clusters, new_clusters
from antrail.state.models.acf.update import Pheromones, new_pheromones
from antrail.state.arrays.ragged import NO_DETAILS, new_ragged
from antrail.state.core.rating_scale import RatingScale, new_rating_scale
from antrail.state.models.ratings.biases import Ratings, new_ratings
from antrail.state.core.settings import ModelSettings
from antrail.state.scoring.item_filter import ItemFilter
from antrail.state.core.support import Support, is_covered, least_support, new_support
from antrail.state.models.trending import Trending, new_trending
from antrail.state.core.untimed import UNTIMED
from antrail.state.models.blend.weights import Weights, new_weights

# A user row with no id. It stands for unknown users, and holds an anonymous visitor's items while
# their list is made.
VISITOR = 0


class Tables(NamedTuple):
    history: History
    trending: Trending
    support: Support
    acf: Pheromones
    iacf: Clusters
    ratings: Ratings
    rating_scale: RatingScale
    untimed: Array
    weights: Weights
    # Each item's `catalogue.Availability`, and its id as code points, by which ties are broken.
    status: PerItem
    spellings: ItemLists


def new_tables(settings: ModelSettings) -> Tables:
    return Tables(
        history=new_history(settings.lcf),
        trending=new_trending(settings.trending),
        support=new_support(),
        acf=new_pheromones(settings.acf, settings.acf.max_types),
        iacf=new_clusters(settings),
        ratings=new_ratings(settings),
        rating_scale=new_rating_scale(),
        untimed=np.zeros(1, UNTIMED),
        weights=new_weights(settings.blend.sample_every),
        status=np.zeros(0, np.uint8),
        spellings=new_ragged(NO_DETAILS),
    )


@step
def colony_for(tables: Tables, clustered: bool) -> Pheromones:
    """ACF answers for IACF until the users have been clustered."""
    return tables.iacf.colony if clustered and tables.iacf.ready[0] else tables.acf


@step
def sieve_of(tables: Tables, terms: Terms, desk: Desk, guarded: bool) -> ItemFilter:
    """Only `guarded` lists keep out the items that have too little support."""
    history, support = tables.history, tables.support
    users = history.totals[0]["users"] * guarded
    desk.least_support[0] = least_support(support, users)
    covered = terms.catalogued == Catalogued.ALWAYS or (
        terms.catalogued == Catalogued.AUTO and is_covered(support)
    )
    counts = history.likes, history.passes, support.votes
    return ItemFilter(desk.barred, tables.status, *counts, desk.least_support, covered)
