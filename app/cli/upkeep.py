"""Commands that show how antrail is set up, and the one that shrinks a state."""

import logging
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from antrail.cli.options import DEFAULT_STATE, JsonOption, SetOption, StateOption
from antrail.cli.read import open_engine, print_json

if TYPE_CHECKING:
    from antrail.eventlog.common.settings_base import Setting

_log = logging.getLogger(__name__)


def settings(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a Markdown table.")] = False,
    assignments: SetOption = None,
) -> None:
    """List every setting with its value. A * marks those that shape the state."""
    from antrail.eventlog.common.settings_base import walk
    from antrail.settings import read_settings
    from antrail.state.core.settings import SHAPES_STATE

    if markdown:
        print("| Setting | Default | Meaning |\n|---|---|---|")
    for setting in walk(read_settings(assignments)):
        name, value, meaning = setting.name, _shown(setting), setting.meta.description
        mark = " *" if setting.meta.extra == SHAPES_STATE else ""
        if markdown:
            print(f"| `{name}`{mark} | `{value}` | {meaning} |")
        else:
            print(f"{name} = {value}{mark}\n    {meaning}")


def weights(
    state: StateOption = DEFAULT_STATE, json: JsonOption = False, assignments: SetOption = None
) -> None:
    """Show the blend's learned weights."""
    table = open_engine(state, assignments).blend_weights()
    if json:
        print_json(table)
        return
    print(" " * 16 + "".join(f"{context:>16}" for context in table["trend"]))
    for signal, by_context in table.items():
        print(f"{signal:<16}" + "".join(f"{weight:>16.2f}" for weight in by_context.values()))


def shrink(
    days: Annotated[float, typer.Option(metavar="N", help="Keep this many days, from now on too.")],
    state: StateOption = DEFAULT_STATE,
) -> None:
    """Drop old interactions, and the users and items left idle, from a state not in use."""
    from antrail.state.engine import Engine
    from antrail.state.learning import shrinking
    from antrail.state.storage.folder_lock import claim
    from antrail.state.storage.saved_state import SavedState
    from antrail.state.storage.writer import StateWriter

    saved = SavedState(state)
    # Claiming a mistyped folder would make it.
    with claim(state) if state.is_dir() else nullcontext():
        header, before = saved.require_checkpoint()
        size = sum(array.nbytes for array in before.arrays.values())
        after = shrinking.shrink(before, days)
        StateWriter(Engine(after.settings, after), saved, header.superseded()).save(saved)
    _log.info(
        "The state went from %.1f MB to %.1f MB, and keeps %d users and %d items.",
        size / 1e6,
        sum(array.nbytes for array in after.arrays.values()) / 1e6,
        sum(name is not None for name in after.texts.users),
        len(after.texts.items),
    )


def _shown(setting: Setting) -> str:
    import msgspec

    if setting.value is None:
        return "unset"
    if setting.value and (setting.meta.extra or {}).get("secret"):
        return "(secret)"
    return msgspec.json.encode(setting.value).decode()
