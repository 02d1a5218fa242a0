"""What to evaluate, and how."""

from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.settings_base import override, walk
from antrail.state.core.settings import SHAPES_STATE, ModelSettings
from antrail.state.live.registry import CATALOGUE_MODELS, MODELS, REGISTERED, USER_MODELS

BASELINES = ("trending", "popular")
# Stands for the item lists that a caller gets who names no model.
DEFAULT = "default"
ITEM_MODELS = (DEFAULT, *(model.name for model in REGISTERED if model.score_for_item))

_DEFAULTS: dict[str, dict[str, Any]] = {
    "next": {},
    "holdout": {"test_share": 0.1, "split": "random", "questions": 20_000},
    "kfold": {"folds": 5, "split": "random", "questions": 20_000},
    "items": {"test_share": 0.1, "questions": 20_000},
    "pages": {},
}
_DECIDE_QUESTIONS = ("rating.scale", "lists.repeats")
_SPLITS = ("random", "time")
_UNUSED = {
    "next": ("split", "folds"),
    "holdout": ("folds",),
    "kfold": ("split", "test_share", "away_days"),
    "items": ("split", "folds", "away_days"),
    "pages": ("split", "folds", "away_days"),
}
_MODEL_SECTIONS = set(ModelSettings.__struct_fields__) - {"archive", "events"}


class Sweep(msgspec.Struct, frozen=True, array_like=True):
    setting: str
    values: Annotated[list[Any], Meta(min_length=1, max_length=100)]


class Plan(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The options of `antrail evaluate`. The defaults here are those of `next`."""

    protocol: Literal["next", "holdout", "kfold", "items", "pages"] = "next"
    models: tuple[str, ...] = ()
    n: Annotated[int, Meta(ge=1, le=1000)] = 10
    test_share: Annotated[float, Meta(gt=0, lt=1)] = 0.2
    split: Literal["random", "time"] = "time"
    folds: Annotated[int, Meta(ge=2, le=100)] = 1
    questions: Annotated[int, Meta(ge=1)] = 4000
    seed: Annotated[int, Meta(ge=0)] = 0
    first_likes: bool = False
    away_days: Annotated[float, Meta(gt=0, le=1e5)] = 30.0
    sweep: Sweep | None = None

    @property
    def able_models(self) -> tuple[str, ...]:
        """The models that make the kind of list that the protocol asks for."""
        return ITEM_MODELS if self.protocol == "items" else USER_MODELS


class Contender(NamedTuple):
    """A model under some settings. `value` is that of the swept setting, if `swept`."""

    model: str
    settings: ModelSettings
    swept: bool = False
    value: Any = None


def make_plan(**options: Any) -> Plan:
    """Check the options. One that is missing or None gets the protocol's default."""
    given = {name: _plain(value) for name, value in options.items() if value is not None}
    if isinstance(given.get("models"), str):
        given["models"] = [given["models"]]
    for name, choices in (("protocol", tuple(_DEFAULTS)), ("split", _SPLITS)):
        _require_choice(name, given.get(name, choices[0]), choices)
    try:
        plan = msgspec.convert(given, Plan)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        option = f"The option {place.rstrip('`').replace('_', ' ')}" if place else "An option"
        raise AntrailError(f"{option} is not valid: {problem}.") from None
    for model in plan.models:
        if model in MODELS and model not in plan.able_models:
            raise AntrailError(
                f"The protocol {plan.protocol} asks for lists that {model} does not make."
                f" Choose {', '.join(plan.able_models)}."
            )
        _require_choice("model", model, plan.able_models)
    if plan.protocol == "pages" and plan.first_likes:
        raise AntrailError("The protocol pages needs the impressions that first likes would drop.")
    if unused := [name.replace("_", " ") for name in _UNUSED[plan.protocol] if name in given]:
        raise AntrailError(f"The protocol {plan.protocol} takes no {unused[0]}. Leave it out.")
    unset = {name: value for name, value in _DEFAULTS[plan.protocol].items() if name not in given}
    plan = replace(plan, **unset)
    return replace(plan, test_share=1 / plan.folds) if plan.protocol == "kfold" else plan


def contenders(plan: Plan, settings: ModelSettings) -> list[Contender]:
    """The chosen models, at each value of the sweep if there is one, and then the baselines."""
    models = dict.fromkeys(plan.models or _usual_models(plan))
    variants = _variants(plan.sweep, settings) if plan.sweep else [Contender("", settings)]
    chosen = [variant._replace(model=model) for model in models for variant in variants]
    return chosen + [Contender(model, settings) for model in BASELINES if model not in models]


def shape(settings: ModelSettings) -> tuple[Any, ...]:
    """Settings of the same shape can share one trained engine."""
    return tuple(setting.value for setting in walk(settings) if setting.meta.extra == SHAPES_STATE)


def _plain(value: Any) -> Any:
    """Python's own lists and numbers in place of numpy's, pandas' and ranges."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return [*map(_plain, value)] if isinstance(value, list | tuple | range) else value


def _require_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise AntrailError(f"There is no {name} {value!r}. Choose {', '.join(choices)}.")


def _usual_models(plan: Plan) -> tuple[str, ...]:
    section = plan.sweep.setting.partition(".")[0] if plan.sweep else None
    if section in plan.able_models:
        return (section,)
    return tuple(model for model in plan.able_models if model not in CATALOGUE_MODELS)


def _variants(sweep: Sweep, settings: ModelSettings) -> list[Contender]:
    if sweep.setting in _DECIDE_QUESTIONS:
        raise AntrailError(f"{sweep.setting} changes the questions, so it cannot be swept. Set it.")
    if sweep.setting.partition(".")[0] not in _MODEL_SECTIONS:
        raise AntrailError(
            f"A sweep takes a model's setting, such as lcf.p, not {sweep.setting!r}."
        )
    variants = {}
    for given in sweep.values:
        changed = override(settings, {sweep.setting: given})
        value = next(setting.value for setting in walk(changed) if setting.name == sweep.setting)
        variants[value] = Contender("", changed, True, value)
    return list(variants.values())
