"""Finds the models, and composes their hooks into steps that kernels call."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from antrail.state import models
from antrail.state.arrays.jit import Call, in_sequence
from antrail.state.core.model_names import MODEL_NAMES
from antrail.state.scoring.model import Model

Step = Callable[..., Any]


def _found() -> tuple[Model, ...]:
    found = [import_module(f"{models.__name__}.{name}").MODEL for name in MODEL_NAMES]
    for name, model in zip(MODEL_NAMES, found, strict=True):
        if model.name != name:
            raise TypeError(f"The model in state/models/{name} calls itself {model.name!r}.")
    return tuple(sorted(found, key=lambda model: model.position))


REGISTERED = _found()
MODELS = tuple(model.name for model in REGISTERED)
USER_MODELS = tuple(model.name for model in REGISTERED if model.score_for_user)
CATALOGUE_MODELS = tuple(model.name for model in REGISTERED if model.needs_catalogue)
COMPARED_MODELS = tuple(name for name in USER_MODELS if name not in CATALOGUE_MODELS)

# Each has a field for every model, in the order of `REGISTERED`.
ModelStates: Any = NamedTuple("ModelStates", [(name, Any) for name in MODELS])  # type: ignore[misc]
ModelScratch: Any = NamedTuple("ModelScratch", [(name, Any) for name in MODELS])  # type: ignore[misc]


def _composed(name: str, wrap: Callable[[int, Step], Call]) -> Call:
    hooks = ((index, getattr(model, name)) for index, model in enumerate(REGISTERED))
    return in_sequence([wrap(index, hook) for index, hook in hooks if hook])


def _with_state(index: int, hook: Step) -> Call:
    def call(arguments: Any) -> None:
        hook(arguments[0][index], *arguments[1:])

    return call


def _with_encoded(index: int, hook: Step) -> Call:
    def call(arguments: Any) -> None:
        encoded, tables, item, listing = arguments
        hook(tables.models[index], encoded[index], tables, item, listing)

    return call


def _with_request(index: int, hook: Step) -> Call:
    def call(arguments: Any) -> None:
        request = arguments[0]
        hook(request.tables.models[index], request.scratch[index], *arguments)

    return call


def _if_chosen(index: int, hook: Step) -> Call:
    def call(arguments: Any) -> None:
        chosen, request, owner = arguments
        if chosen == index:
            hook(request.tables.models[index], request.scratch[index], request, owner)

    return call


def _noting_answer(index: int, hook: Step) -> Call:
    def call(arguments: Any) -> None:
        states, history, answers = arguments
        answers[index] = hook(states[index], history)

    return call


# Each takes one tuple. (states, history, ...), where the rest is as in `Model`:
add_like = _composed("add_like", _with_state)
repeat_like = _composed("repeat_like", _with_state)
withdraw_like = _composed("withdraw_like", _with_state)
count_pass = _composed("count_pass", _with_state)
prefetch = _composed("prefetch", _with_state)
# (states, history, answers), which sets each model's answer:
ask_if_due = _composed("is_due", _noting_answer)
# (what each model has encoded, tables, item, index of the listing):
describe_item = _composed("describe_item", _with_encoded)
# (request, ...):
train = _composed("train", _with_request)
# (index of the model, request, owner):
score_for_user = _composed("score_for_user", _if_chosen)
score_for_item = _composed("score_for_item", _if_chosen)
