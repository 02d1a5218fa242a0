"""Which models make a list, and in what order."""

from functools import cache

import numpy as np

from antrail.eventlog.common.errors import AntrailError
from antrail.state.arrays.jit import Array
from antrail.state.live.registry import MODELS, REGISTERED

# Stands in where a model has nothing to offer, and fills up default lists.
FALLBACK = MODELS.index("trending")
DEFAULT_ITEM_MODEL = "blend"

# A model is asked if the list is short or, with `only_if_empty`, empty. Its scores are lowered to
# `highest`. A personal one is not asked about a user without likes or an unknown item.
STAGE = np.dtype(
    [
        ("model", np.int64),
        ("highest", np.float64),
        ("only_if_empty", np.bool_),
        ("is_personal", np.bool_),
    ]
)


@cache
def user_plan(name: str, is_default: bool) -> Array:
    stages = [_stage(name, "score_for_user"), (FALLBACK, np.inf, True, False)]
    return _plan(stages, is_default)


@cache
def item_plan(name: str, is_default: bool) -> Array:
    names = REGISTERED[MODELS.index(name)].item_models or (name,)
    return _plan([_stage(each, "score_for_item") for each in names], is_default)


def _stage(name: str, hook: str) -> tuple[int, float, bool, bool]:
    index = MODELS.index(name)
    if getattr(REGISTERED[index], hook) is None:
        owners = f"{hook.removeprefix('score_for_')}s"
        able = (m.name for m in REGISTERED if getattr(m, hook))
        raise AntrailError(f"{name} makes no lists for {owners}. Choose {', '.join(able)}.")
    return index, np.inf, False, REGISTERED[index].is_personal


def _plan(stages: list[tuple[int, float, bool, bool]], is_default: bool) -> Array:
    top_up = [(FALLBACK, 0.0, False, False)] if is_default else []
    return np.array(stages + top_up, STAGE)
