"""A whole model in one file: an item's score is the sum of its likes' weights."""

from typing import NamedTuple

import numpy as np

from antrail.state.arrays.array_tree import PerItem
from antrail.state.arrays.jit import step
from antrail.state.scoring.model import Attribution, Model
from antrail.state.scoring.top_n import offer_all


class Totals(NamedTuple):
    weight: PerItem


@step
def add(state, history, like):
    like.record.first_weight = like.weight
    state.weight[like.item] += like.record.first_weight


@step
def withdraw(state, history, like):
    state.weight[like.item] -= like.record.first_weight


@step
def score(state, scratch, request, user):
    offer_all(request.top, state.weight[: request.parameters.items])


class Weighted(Model):
    name = "weighted"
    like_fields = (("first_weight", np.float32),)
    add_like = staticmethod(add)
    withdraw_like = staticmethod(withdraw)
    score_for_user = staticmethod(score)

    def new_state(self, settings):
        return Totals(np.zeros(0))

    def explain_for_user(self, request, user, items):
        weights = request.tables.models.weighted.weight[items]
        return [Attribution({"weight": weight}) for weight in weights.tolist()]


MODEL = Weighted()
