"""`antrail replay`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from antrail.cli.options import DEFAULT_STATE, KafkaOption, SetOption, StateOption
from antrail.cli.reading import (
    ColumnsOption,
    DayFirstOption,
    EncodingOption,
    FromOption,
    SkippedOption,
    TypesOption,
    UntilOption,
    pairs,
    read_files,
)
from antrail.eventlog.common.errors import AntrailError

_LISTS_FILE = "a .jsonl, .csv or .parquet file; - is standard output"

Files = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE...", help="Files, folders or globs; - is standard input."),
]
Out = Annotated[
    Path | None, typer.Option(metavar="FILE", help=f"Write all lists to {_LISTS_FILE}.")
]
Wait = Annotated[
    bool,
    typer.Option("--wait", help="Feed a running service and wait until its lists are current."),
]
Speed = Annotated[
    float | None,
    typer.Option(metavar="X", help="Pace by event time, X times faster: 86400 is a day a second."),
]
Items = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A catalogue of items: their titles, texts and so on."),
]
ItemColumns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=COLUMN,...",
        help="The columns of --items: item, title, categories, available, text, published, vector.",
    ),
]
Backfill = Annotated[
    bool, typer.Option("--backfill", help="Apply events even if the state is far ahead of them.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show the mapping and the first events. Apply nothing.")
]


def replay(
    files: Files = None,
    state: StateOption = DEFAULT_STATE,
    out: Out = None,
    kafka: KafkaOption = None,
    wait: Wait = False,
    speed: Speed = None,
    items: Items = None,
    item_columns: ItemColumns = None,
    columns: ColumnsOption = None,
    types: TypesOption = None,
    start: FromOption = None,
    until: UntilOption = None,
    day_first: DayFirstOption = None,
    encoding: EncodingOption = None,
    skipped: SkippedOption = None,
    backfill: Backfill = False,
    dry_run: DryRun = False,
    assignments: SetOption = None,
) -> None:
    """Learn from files of events, in time order. Events replayed before are left out."""
    from antrail.cli.replay_job import ReplayJob
    from antrail.consumers.commands.export import Export
    from antrail.producers.files.formats.inputs import protect_inputs
    from antrail.producers.files.reader import read_catalogue
    from antrail.producers.pacing import Pace
    from antrail.settings import read_overrides, with_stored

    if not files and not items:
        raise AntrailError("Name the files to replay, or - for standard input.")
    if speed is not None and not 0 < speed < math.inf:
        raise AntrailError(f"--speed must be a positive number, not {speed}.")
    for output in filter(None, (out, skipped)):
        protect_inputs([*(files or ()), *filter(None, [items])], output)
    overrides = read_overrides(assignments)
    job = ReplayJob(state, overrides, Export(out) if out else None, backfill)
    job.pace = Pace(speed) if speed else None
    if items:
        chosen = pairs("--item-columns", item_columns)
        job.catalogue = read_catalogue(items, chosen, encoding, day_first)
    if files:
        job.events = read_files(
            files,
            with_stored(state, overrides).events,
            columns=columns,
            types=types,
            start=start,
            until=until,
            day_first=day_first,
            encoding=encoding,
            skipped=skipped,
        )
    job.describe()
    if dry_run:
        job.preview()
    else:
        job.run(kafka, wait=wait)
