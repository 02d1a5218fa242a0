"""The baseline: an item's score is the number of users who like it."""

from typing import Any

from antrail.state.arrays.jit import Array, step
from antrail.state.scoring.model import Attribution, Model
from antrail.state.scoring.request import Request
from antrail.state.scoring.top_n import offer_all


@step
def _score(state: Any, scratch: Any, request: Request, owner: int) -> None:
    """score(j) = |L(j)|"""
    scores = request.shared.scores[: request.parameters.items]
    for item in range(len(scores)):
        scores[item] = request.tables.history.likes[item]
    offer_all(request.top, scores)


def _explain(request: Request, owner: int, items: Array) -> list[Attribution | None]:
    return [Attribution({"likes": float(likes)}) for likes in request.tables.history.likes[items]]


class Popular(Model):
    name = "popular"
    position = 6
    is_personal = False
    score_for_user = score_for_item = staticmethod(_score)
    explain_for_user = explain_for_item = staticmethod(_explain)


MODEL = Popular()
