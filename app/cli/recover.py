"""The commands that recover from a stop, and those for refused events."""

from collections.abc import Mapping
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antrail.cli.options import DEFAULT_STATE, KafkaOption, SetOption, StateOption
from antrail.cli.serve import open_log
from antrail.eventlog.common.errors import AntrailError

if TYPE_CHECKING:
    from antrail.state.engine import Engine
    from antrail.state.storage.saved_state import SavedState


def rebuild(
    state: StateOption = DEFAULT_STATE,
    kafka: KafkaOption = None,
    accept_incomplete: Annotated[
        bool, typer.Option("--accept-incomplete", help="Rebuild even if history is missing.")
    ] = False,
    assignments: SetOption = None,
) -> None:
    """Learn the state anew from all its events, in time order and under your settings."""
    from antrail.consumers.commands.rebuild import rebuild as learn_anew
    from antrail.eventlog.logs.sqlite import FILE_NAME
    from antrail.settings import build_settings, read_overrides
    from antrail.state.storage.folder_lock import claim

    overrides = read_overrides(assignments)
    if kafka is None:
        _require_folder(state)
    saved = _saved_state(state, overrides)
    _require_log_of(saved, state, kafka, overrides)
    settings = build_settings({**saved.stored_settings(), **overrides})
    has_log = kafka is not None or (state / FILE_NAME).exists()
    with claim(state), open_log(state, kafka, settings) if has_log else nullcontext() as log:
        events = learn_anew(log, state, settings, accept_incomplete=accept_incomplete)
    print(f"Rebuilt the state from {events:,} events.")


def skip(
    state: StateOption = DEFAULT_STATE, kafka: KafkaOption = None, assignments: SetOption = None
) -> None:
    """Keep the state, and go on without the events that the log has lost."""
    from antrail.consumers.commands import recovery
    from antrail.settings import build_settings, read_overrides
    from antrail.state.storage.folder_lock import claim

    overrides = read_overrides(assignments)
    settings = build_settings(overrides)
    _require_folder(state)
    _require_log_of(_saved_state(state, overrides), state, kafka, overrides)
    with claim(state), open_log(state, kafka, settings) as log:
        losses = recovery.skip(log, state, settings)
    print("\n".join(f"Skipped {loss}." for loss in losses) or "Nothing had to be skipped.")


def rejects(
    state: StateOption = DEFAULT_STATE, kafka: KafkaOption = None, assignments: SetOption = None
) -> None:
    """Print the refused events and their reasons, as JSON Lines."""
    import json

    import msgspec

    from antrail.consumers.commands.resend import stored_rejects
    from antrail.consumers.monitoring.redaction import redacted
    from antrail.settings import build_settings, read_overrides

    _require_log(state, kafka)
    overrides = read_overrides(assignments)
    with open_log(state, kafka, build_settings(overrides)) as log:
        engine = _saved_engine(_saved_state(state, overrides))
        stored = (reject for _, reject in stored_rejects(log))
        while some := list(islice(stored, 1000)):
            for reject in redacted(engine, some) if engine else some:
                print(json.dumps(msgspec.to_builtins(reject)))


def resend(
    state: StateOption = DEFAULT_STATE, kafka: KafkaOption = None, assignments: SetOption = None
) -> None:
    """Send the refused events that the settings now accept. None applies twice."""
    from antrail.consumers.commands.resend import resend as send_again
    from antrail.eventlog.codecs.decoding import EventDecoder
    from antrail.settings import build_settings, read_overrides

    _require_log(state, kafka)
    overrides = read_overrides(assignments)
    saved = _saved_state(state, overrides)
    settings = build_settings({**saved.stored_settings(), **overrides})
    with open_log(state, kafka, settings) as log:
        sent, refused = send_again(log, EventDecoder(settings.events), _saved_engine(saved))
    print(f"Sent {sent:,} events again. {refused.total():,} are still refused.")
    for reason, count in refused.most_common(10):
        print(f"{count:>10,}  {reason}")


def _saved_state(state: Path, overrides: Mapping[str, object]) -> SavedState:
    """The folder's, or the shared one if that has more."""
    from antrail.consumers.worker.restore import fuller_state, shared_state
    from antrail.settings import build_settings
    from antrail.state.storage.saved_state import SavedState

    return fuller_state(SavedState(state), shared_state(build_settings(overrides)))


def _saved_engine(saved: SavedState) -> Engine | None:
    """It knows who has been erased."""
    restored = saved.load()
    return restored.engine if restored else None


def _require_folder(state: Path) -> None:
    if not state.is_dir():
        raise AntrailError(f"There is no folder {state}. Name the service's folder with --state.")


def _require_log_of(
    saved: SavedState, state: Path, kafka: str | None, overrides: Mapping[str, object]
) -> None:
    """Opening a log makes one, so a slip has to be caught before that."""
    from antrail.consumers.journal.position import Position
    from antrail.eventlog.logs.kafka.settings import KafkaSettings
    from antrail.eventlog.logs.sqlite import SqliteLog

    header = saved.header()
    if header is None:
        return _require_log(state, kafka)
    position = Position.load(header.position)
    if position.cluster in ("", SqliteLog.cluster):
        return None
    has_prefix = "kafka.prefix" in overrides or position.prefix == KafkaSettings().prefix
    if kafka is None or not has_prefix:
        raise AntrailError(
            f"The state in {saved.path} belongs to the Kafka cluster {position.cluster}. Give"
            f" its address with --kafka, and --set kafka.prefix={position.prefix}."
        )


def _require_log(state: Path, kafka: str | None) -> None:
    from antrail.eventlog.logs.sqlite import FILE_NAME

    if kafka is None and not (state / FILE_NAME).exists():
        raise AntrailError(
            f"{state} has no embedded log, which only `antrail serve` makes."
            " Name the service's folder with --state, or its cluster with --kafka."
        )
