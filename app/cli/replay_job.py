"""The steps of `antrail replay`, once its files are read."""

import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import typer

from antrail.cli.progress import progress_bar
from antrail.cli.serve import open_log
from antrail.consumers.commands.export import STANDARD_OUTPUT, Export, current_lists
from antrail.consumers.commands.log_destination import LogDestination
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.escaping import printable
from antrail.eventlog.formats.batch import CATALOGUE_FIELDS, Kind
from antrail.eventlog.formats.lists import RankedList, as_datetime
from antrail.eventlog.logs import sqlite
from antrail.eventlog.logs.protocol import Log
from antrail.producers.files.reader import EventFiles
from antrail.producers.files.summary import counted
from antrail.producers.pacing import Pace
from antrail.producers.rating_summary import rating_lines
from antrail.producers.replay import Destination, refuse_backfill, replay
from antrail.producers.state_destination import StateDestination
from antrail.settings import build_settings, with_stored
from antrail.state.engine import Engine
from antrail.state.storage.folder_lock import claim
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter

PREVIEW_EVENTS = 10
PREVIEW_CHARACTERS = 200
PREVIEW_NUMBERS = 8
INTERRUPTED = 130


@dataclass
class ReplayJob:
    state: Path
    overrides: Mapping[str, Any]
    export: Export | None
    backfill: bool
    pace: Pace | None = None
    events: EventFiles | None = None
    catalogue: EventFiles | None = None

    def describe(self) -> None:
        if self.catalogue:
            self._say(f"Items: {line}" for line in self.catalogue.summary.lines())
        if self.events:
            self._say(self.events.summary.lines())
            if self.pace and self.events.summary.first_time is None:
                raise AntrailError("--speed paces by event time, and these events have no times.")

    def preview(self) -> None:
        self._say_ratings(None)
        for files in filter(None, (self.catalogue, self.events)):
            self._say(map(_as_json, next(files.batches())[:PREVIEW_EVENTS].to_pylist()))

    def run(self, kafka: str | None, *, wait: bool) -> None:
        with ExitStack() as held:
            if kafka is None and self._claim_state(held, may_feed=wait or bool(self.pace)):
                self._run_embedded()
            else:
                log = held.enter_context(
                    open_log(self.state, kafka, build_settings(self.overrides))
                )
                self._run_through(log, wait=wait)

    def _claim_state(self, held: ExitStack, *, may_feed: bool) -> bool:
        """False if a service has the folder, and the events are to go through its log."""
        try:
            held.enter_context(claim(self.state))
        except AntrailError as error:
            if not (self.state / sqlite.FILE_NAME).exists():
                raise
            if not may_feed:
                raise AntrailError(f"{error} To feed a running service, add --wait.") from None
            return False
        return True

    def _run_through(self, log: Log, *, wait: bool) -> None:
        destination = LogDestination(log, SavedState(self.state).load)
        with _stop_requests() as stop:
            finished = self._send(destination, stop)
        self._say(destination.report())
        self._say_ratings(None)
        _exit_unless(finished)
        if wait or self.export:
            destination.feed.wait_until_current()
            self._say(["The lists are current"])
        if self.export:
            self._say([write_lists(self.export, destination.published_lists())])

    def _run_embedded(self) -> None:
        saved = SavedState(self.state)
        if restored := saved.load(self.overrides):
            writer = StateWriter.resume(restored, saved)
        else:
            writer = StateWriter(Engine(build_settings(self.overrides)), saved)
        destination = StateDestination(writer, saved)
        with _stop_requests() as stop:
            finished = self._send(destination, stop)
            destination.save()
        self._say(destination.report())
        self._say_ratings(destination.engine.lowest_like)
        _exit_unless(finished)
        if destination.refused_all:
            raise AntrailError("Nothing was loaded: every event was refused.")
        if self.export:
            self._say([write_lists(self.export, current_lists(destination.engine))])

    def _send(self, destination: Destination, stop: threading.Event) -> bool:
        if self.events and not self.backfill:
            refuse_backfill(self.events, destination)
        for entries in self.catalogue.batches(fingerprints=False) if self.catalogue else ():
            destination.send_catalogue(entries)
        if not self.events:
            return True
        with progress_bar("Replaying", self.events.summary.events) as show:
            return replay(self.events, destination, self.pace, show, stop.is_set)

    def _say_ratings(self, bar: float | None) -> None:
        if self.events:
            scale = with_stored(self.state, self.overrides).rating.scale
            self._say(rating_lines(self.events, scale, bar))

    def _say(self, lines: Iterable[str]) -> None:
        """The summary is the command's result, unless the lists take standard output."""
        for line in lines:
            typer.echo(line, err=bool(self.export and self.export.path == STANDARD_OUTPUT))


def write_lists(export: Export, lists: Iterable[RankedList]) -> str:
    """Returns a line for the summary."""
    with progress_bar("Writing lists", total=None) as show:
        count = export.write(lists, show)
    return printable(f"Wrote {counted(count, 'list')} to {export.path}")


def _exit_unless(finished: bool) -> None:
    if not finished:
        typer.echo("Interrupted. Run the same command to finish.", err=True)
        raise typer.Exit(INTERRUPTED)


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Let a signal wait for the end of a batch, where the state is whole and can be saved."""
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM)
    handlers = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _as_json(row: dict[str, Any]) -> str:
    """An event in the JSON event format, with only the beginning of a long text or vector."""
    for name in ("time", "published"):
        row[name] = None if row[name] is None else as_datetime(row[name])
    if vector := row["vector"]:
        shown = [float(f"{number:.7g}") for number in vector[:PREVIEW_NUMBERS]]
        more = len(vector) - len(shown)
        row["vector"] = [*shown, f"and {more:,} more"] if more else shown
    if len(row["text"] or "") > PREVIEW_CHARACTERS:
        row["text"] = row["text"][:PREVIEW_CHARACTERS] + "..."
    row["type"] = Kind(row["kind"]).name.lower()
    fields = ("user", "item", "type", "value", "time", *CATALOGUE_FIELDS)
    event = {field: row[field] for field in fields if row[field] is not None}
    return printable(msgspec.json.encode(event).decode())
