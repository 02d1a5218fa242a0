"""Every array of the state, in one tree."""

from typing import Any, NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import ItemValues, PerItem
from antrail.state.arrays.jit import Array
from antrail.state.arrays.ragged import NO_DETAILS, new_ragged
from antrail.state.core.dating import Dating, new_dating
from antrail.state.core.freshness import Freshness, new_freshness
from antrail.state.core.history import History, new_history
from antrail.state.core.rating_scale import RatingScale, new_rating_scale
from antrail.state.core.settings import ModelSettings
from antrail.state.core.support import Support, new_support
from antrail.state.core.untimed import UNTIMED
from antrail.state.live.registry import REGISTERED, ModelStates
from antrail.state.ratings.biases import Ratings, new_ratings

# One record for each event, through which a model's hooks tell its `learn_rows` what to do.
NOTES = np.dtype([field for model in REGISTERED for field in model.note_fields])


class Tables(NamedTuple):
    history: History
    support: Support
    dating: Dating
    freshness: Freshness
    ratings: Ratings
    rating_scale: RatingScale
    untimed: Array
    # Each item's `Availability`, and its id as code points, by which ties are broken.
    availability: PerItem
    spellings: ItemValues
    # Each registered model's state, by name.
    models: Any


def new_tables(settings: ModelSettings) -> Tables:
    like_fields = [field for model in REGISTERED for field in model.like_fields]
    return Tables(
        history=new_history(settings.lcf, like_fields),
        support=new_support(),
        dating=new_dating(settings.trending),
        freshness=new_freshness(),
        ratings=new_ratings(settings),
        rating_scale=new_rating_scale(),
        untimed=np.zeros(1, UNTIMED),
        availability=np.zeros(0, np.uint8),
        spellings=new_ragged(NO_DETAILS),
        models=ModelStates(*(model.new_state(settings) for model in REGISTERED)),
    )
