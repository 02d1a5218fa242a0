"""The models whose lists the metrics and the dashboard put side by side."""

from antrail.state.live.registry import REGISTERED

USER_MODELS = tuple(model.name for model in REGISTERED if model.score_for_user)
# Those that are not personal would give every item the same list.
ITEM_MODELS = tuple(
    model.name
    for model in REGISTERED
    if model.is_personal and (model.score_for_item or model.item_models)
)
