"""All settings, and where their values come from."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from antrail.consumers.settings import PipelineSettings
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.settings_base import override, walk
from antrail.serving.settings import HttpSettings

SETTINGS_FILE = Path("antrail.toml")


class Settings(PipelineSettings, frozen=True):
    """The sections of every part."""

    http: HttpSettings = HttpSettings()


_NAMES = frozenset(setting.name for setting in walk(Settings()))
_TEXTS = frozenset(setting.name for setting in walk(Settings()) if isinstance(setting.value, str))


def build_settings(overrides: Mapping[str, Any]) -> Settings:
    return override(Settings(), overrides)


def with_stored(state: Path, overrides: Mapping[str, Any]) -> Settings:
    """The settings that a saved state has, if there is one, changed by `overrides`."""
    from antrail.state.storage.saved_state import SavedState

    return build_settings({**SavedState(state).stored_settings(), **overrides})


def read_settings(assignments: Iterable[str] | None = None) -> Settings:
    return build_settings(read_overrides(assignments))


def read_overrides(assignments: Iterable[str] | None = None) -> dict[str, Any]:
    """Collect what the user set: `antrail.toml`, then the environment, then `name=value` texts."""
    overrides = flatten(_read_file())
    texts = {name: os.environ[variable(name)] for name in _NAMES if variable(name) in os.environ}
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        if not equals:
            raise AntrailError(f"--set takes name=value, such as lcf.p=1.5, not {assignment!r}.")
        texts[name.strip()] = text
    overrides |= {name: _value(name, text) for name, text in texts.items()}
    build_settings(overrides)
    return overrides


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Give dotted names to settings in nested tables."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        nested = isinstance(value, Mapping) and prefix + key not in _NAMES
        flat |= flatten(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat


def variable(name: str) -> str:
    """The environment variable for a setting: `ANTRAIL_LCF_P` for `lcf.p`."""
    return "ANTRAIL_" + name.upper().replace(".", "_")


def _value(name: str, text: str) -> Any:
    """Lists and tables are written in TOML. A password may look like one."""
    if name not in _TEXTS and text.startswith(("[", "{")):
        return _parse_toml(name, f"value = {text}")["value"]
    return text


def _read_file() -> dict[str, Any]:
    if not SETTINGS_FILE.exists():
        return {}
    try:
        return _parse_toml(str(SETTINGS_FILE), SETTINGS_FILE.read_text("utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise AntrailError(f"{SETTINGS_FILE} cannot be read as UTF-8 text: {error}.") from None


def _parse_toml(source: str, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise AntrailError(f"{source} is not valid TOML: {error}.") from None
