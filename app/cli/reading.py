"""The options of the commands that read event files, and the reading itself."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from antrail.eventlog.common.errors import AntrailError

if TYPE_CHECKING:
    from antrail.eventlog.formats.event_types import EventSettings
    from antrail.producers.files.reader import EventFiles

FilesArgument = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="Files, folders or globs; - is standard input."),
]
ColumnsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--columns",
        metavar="ROLE=COLUMN,...",
        help="Header names or 1-based positions for user, item, time, type, value, items,"
        " clicked, quantity, date, anonymous and id, such as user=personId,item=3.",
    ),
]
TypesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--types",
        metavar="TYPE=MEANING,...",
        help="What other event types mean, such as FOLLOW=like,SCROLL=ignore.",
    ),
]
FromOption = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="Leave out events before this time.")
]
UntilOption = Annotated[
    str | None,
    typer.Option("--until", metavar="TIME", help="Leave out events at or after this time."),
]
DayFirstOption = Annotated[
    bool | None,
    typer.Option(
        "--day-first/--month-first",
        show_default=False,
        help="How to read 01/02/2024, if the dates do not settle it.",
    ),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(
        "--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or Windows-1252."
    ),
]
SkippedOption = Annotated[
    Path | None,
    typer.Option(
        "--skipped",
        metavar="FILE",
        help="Write the skipped rows to this CSV file, and skip rows with a rounded id.",
    ),
]


def read_files(
    files: Sequence[str],
    settings: EventSettings,
    *,
    columns: Sequence[str] | None = None,
    types: Sequence[str] | None = None,
    start: str | None = None,
    until: str | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    skipped: Path | None = None,
) -> EventFiles:
    """Read with the options as they were typed, showing progress on a terminal."""
    from antrail.cli.progress import progress_bar
    from antrail.producers.files.options import ReadOptions
    from antrail.producers.files.reader import read_events

    options = ReadOptions(
        columns=pairs("--columns", columns),
        events=_with_types(settings, pairs("--types", types)),
        day_first=day_first,
        encoding=encoding,
        start=_bound("--from", start),
        stop=_bound("--until", until),
        skipped=skipped,
    )
    with progress_bar("Reading", total=None) as show:
        return read_events(files, options, show)


def pairs(option: str, texts: Sequence[str] | None) -> dict[str, str]:
    """Parse `a=b,c=d`. A comma that no `name=` follows is part of the value."""
    parsed = {}
    for text in texts or ():
        for pair in re.split(r",(?=[^,=]+=)", text.rstrip(",")):
            name, equals, value = pair.partition("=")
            if not equals:
                raise AntrailError(f"{option} takes pairs such as a=b,c=d, not {pair!r}.")
            parsed[name.strip()] = value.strip()
    return parsed


def _with_types(settings: EventSettings, types: dict[str, str]) -> EventSettings:
    from antrail.eventlog.common.settings_base import override
    from antrail.eventlog.formats.event_types import Meaning

    for name, meaning in types.items():
        if meaning.lower() not in get_args(Meaning):
            meanings = ", ".join(get_args(Meaning))
            raise AntrailError(f"--types {name}={meaning}: a type means one of {meanings}.")
    meanings_given = {name: meaning.lower() for name, meaning in types.items()}
    return override(settings, {"types": {**settings.types, **meanings_given}})


def _bound(option: str, text: str | None) -> int | None:
    from antrail.eventlog.formats.times import parse_time

    if text is None:
        return None
    # A year or a month alone is its first day. As an epoch number, 2011 would be in 1970.
    if re.fullmatch(r"[0-9]{4}(-[0-9]{2})?", text):
        text = (text + "-01-01")[:10]
    try:
        return parse_time(text)
    except ValueError as error:
        raise AntrailError(f"{option} {text}: {error}. Write it as 2024-01-31.") from None
