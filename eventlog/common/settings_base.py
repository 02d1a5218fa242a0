"""Settings are frozen structs, declared beside the code that reads them, with dotted names."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, get_args

import msgspec

from antrail.eventlog.common.errors import AntrailError


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A group of settings. Each field is `Annotated[type, Meta(description=...)]` or a Section."""


class Setting(NamedTuple):
    name: str
    value: Any
    annotation: Any

    @property
    def meta(self) -> msgspec.Meta:
        meta: msgspec.Meta = get_args(self.annotation)[-1]
        return meta


def walk(section: Section, prefix: str = "") -> Iterator[Setting]:
    """Yield every setting under `section`, by its dotted name."""
    for field in msgspec.structs.fields(section):
        value = getattr(section, field.name)
        if isinstance(value, Section):
            yield from walk(value, f"{prefix}{field.name}.")
        else:
            yield Setting(prefix + field.name, value, field.type)


def override[SectionT: Section](section: SectionT, values: Mapping[str, Any]) -> SectionT:
    """Return `section` with dotted `values` applied. Text is converted to each setting's type."""
    known = {setting.name: setting for setting in walk(section)}
    tree = msgspec.to_builtins(section)
    for name, value in values.items():
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else "`antrail settings` lists them all."
            raise AntrailError(f"There is no setting {name!r}. {hint}")
        *path, leaf = name.split(".")
        branch = tree
        for part in path:
            branch = branch[part]
        try:
            # numpy's numbers and arrays become Python's.
            plain = value.tolist() if hasattr(value, "tolist") else value
            branch[leaf] = msgspec.convert(plain, known[name].annotation, strict=False)
        except msgspec.ValidationError as error:
            raise AntrailError(f"The setting {name} is not valid: {error}.") from None
    try:
        return msgspec.convert(tree, type(section))
    except msgspec.ValidationError as error:
        raise AntrailError(f"The settings are not valid: {error}.") from None
