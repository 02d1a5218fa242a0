"""Every array of the state, in one bundle."""

from typing import NamedTuple

import numpy as np

from antrail.state.bundles import ItemLists, PerItem
from antrail.state.compiled import step
from antrail.state.desk import Desk
from antrail.state.history import History, new_history
from antrail.state.iacf import Clusters, new_clusters
from antrail.state.pheromones import Colony, new_colony
from antrail.state.ragged import NO_DETAILS, new_ragged
from antrail.state.ratings import Ratings, new_ratings
from antrail.state.settings import ModelSettings
from antrail.state.sieve import Sieve
from antrail.state.trending import Trending, new_trending
from antrail.state.weights import Weights, new_weights

# A user row with no id. It stands for unknown users, and holds an anonymous visitor's items while
# their list is made.
VISITOR = 0


class Tables(NamedTuple):
    history: History
    trending: Trending
    acf: Colony
    iacf: Clusters
    ratings: Ratings
    weights: Weights
    # Each item's `catalogue.Status`, and its id as code points, by which ties are broken.
    status: PerItem
    spellings: ItemLists


def new_tables(settings: ModelSettings) -> Tables:
    return Tables(
        history=new_history(settings.lcf),
        trending=new_trending(settings.trending),
        acf=new_colony(settings.acf, settings.acf.max_types),
        iacf=new_clusters(settings),
        ratings=new_ratings(settings),
        weights=new_weights(settings.blend.sample_every),
        status=np.zeros(0, np.uint8),
        spellings=new_ragged(NO_DETAILS),
    )


@step
def colony_for(tables: Tables, clustered: bool) -> Colony:
    """ACF answers for IACF until the users have been clustered."""
    return tables.iacf.colony if clustered and tables.iacf.ready[0] else tables.acf


@step
def sieve_of(tables: Tables, desk: Desk) -> Sieve:
    return Sieve(desk.barred, tables.status, tables.history.likes, tables.history.passes)
