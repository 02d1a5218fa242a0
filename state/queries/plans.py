"""Which models make a list, and in what order."""

from functools import cache
from typing import NamedTuple

import numpy as np

from antrail.eventlog.common.errors import AntrailError
from antrail.state.arrays.jit import Array
from antrail.state.live.registry import MODELS, REGISTERED

# Stands in where a model has nothing to offer, and fills up default lists.
FALLBACK = MODELS.index("trending")
DEFAULT_ITEM_MODEL = "related"
# Where a new item goes in a default list, counted from 0.
_TRIAL_PLACE = 4
AT_THE_END = -1


class Stage(NamedTuple):
    """A model is asked if the list is short or, with `only_if_empty`, empty. Its scores are lowered
    to `highest`. A personal one is not asked about a user without likes or an unknown item.

    With a `place`, it is asked for one item, which is put in there.
    """

    model: int
    highest: float = np.inf
    only_if_empty: bool = False
    is_personal: bool = False
    only_if_logged: bool = False
    place: int = AT_THE_END


_STAGE = np.dtype(list(Stage.__annotations__.items()))
_TOP_UP = Stage(FALLBACK, highest=0.0)


@cache
def user_plan(name: str, is_default: bool) -> Array:
    stages = [_stage(name, "score_for_user"), Stage(FALLBACK, only_if_empty=True)]
    if is_default:
        # With impressions, LCF knows more than trending of the items that were no candidates.
        by_lcf = Stage(MODELS.index("lcf"), highest=0.0, is_personal=True, only_if_logged=True)
        stages += [by_lcf, _TOP_UP, Stage(MODELS.index("new_items"), place=_TRIAL_PLACE)]
    return np.array(stages, _STAGE)


@cache
def item_plan(name: str, is_default: bool) -> Array:
    names = REGISTERED[MODELS.index(name)].item_models or (name,)
    stages = [_stage(each, "score_for_item") for each in names]
    return np.array(stages + [_TOP_UP] * is_default, _STAGE)


def _stage(name: str, hook: str) -> Stage:
    index = MODELS.index(name)
    if getattr(REGISTERED[index], hook) is None:
        owners = f"{hook.removeprefix('score_for_')}s"
        able = (
            m.name for m in REGISTERED if getattr(m, hook) or (m.item_models and owners == "items")
        )
        raise AntrailError(f"{name} makes no lists for {owners}. Choose {', '.join(able)}.")
    return Stage(index, is_personal=REGISTERED[index].is_personal)
