"""`antrail export`."""

from pathlib import Path
from typing import Annotated

import typer

from antrail.cli.options import DEFAULT_STATE, SetOption, StateOption
from antrail.cli.read import NoveltyOption, open_engine
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.escaping import printable


def export(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A .jsonl, .csv or .parquet file to write; - is standard output."
        ),
    ],
    events: Annotated[
        bool, typer.Option("--events", help="Write the archived events in place of the lists.")
    ] = False,
    novelty: NoveltyOption = None,
    state: StateOption = DEFAULT_STATE,
    assignments: SetOption = None,
) -> None:
    """Write the list of every user and item, and trending. Or write the state's events."""
    from antrail.cli.replay_job import write_lists
    from antrail.consumers.commands.event_export import archived_events
    from antrail.consumers.commands.export import Export, current_lists
    from antrail.producers.files.summary import counted
    from antrail.state.storage.saved_state import SavedState

    if events and novelty is not None:
        raise AntrailError("--novelty is for lists, not with --events.")
    target = Export(file)
    if events:
        count = target.write_events(archived_events(SavedState(state)))
        typer.echo(printable(f"Wrote {counted(count, 'event')} to {file}"), err=True)
    else:
        lists = current_lists(open_engine(state, assignments), novelty)
        typer.echo(write_lists(target, lists), err=True)
