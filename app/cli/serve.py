"""`antrail serve`."""

import gc
import logging
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from socket import socket
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from antrail.cli.options import DEFAULT_STATE, KafkaOption, SetOption

if TYPE_CHECKING:
    from antrail.consumers.service import Service
    from antrail.eventlog.logs.protocol import Log
    from antrail.settings import Settings

logger = logging.getLogger(__name__)


def serve(
    state: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help=f"The state folder: by default {DEFAULT_STATE}, or a temporary one for --demo.",
        ),
    ] = None,
    kafka: KafkaOption = None,
    host: Annotated[
        str, typer.Option(metavar="H", help="Any address but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="P", min=0, max=65535, help="0 takes any free port.")
    ] = 8000,
    demo: Annotated[bool, typer.Option("--demo", help="Run the simulated shop live.")] = False,
    assignments: SetOption = None,
) -> None:
    """Learn from events as they come, publish lists and answer over HTTP."""
    from antrail.consumers.worker.settings_check import LacksHistory
    from antrail.serving.server import listen
    from antrail.settings import build_settings, read_overrides

    overrides = read_overrides(assignments)
    settings = build_settings(overrides)
    tune_interpreter()
    with ExitStack() as stack:
        listener = stack.enter_context(listen(host, port, settings.http))
        if state is None:
            state = Path(stack.enter_context(TemporaryDirectory())) if demo else DEFAULT_STATE
        events = None
        while events is None:
            try:
                events = _serve_until_stopped(state, overrides, kafka, listener, demo)
            except LacksHistory:
                if not settings.checkpoint.shared:
                    raise
                logger.warning("Another worker has more history. Starting again from its state.")
    logger.info("Stopped with %d events in the checkpoint.", events)


def _serve_until_stopped(
    state: Path, overrides: Mapping[str, Any], kafka: str | None, listener: socket, demo: bool
) -> int:
    """Returns the number of events in the state."""
    from antrail.serving.server import serve_http
    from antrail.settings import build_settings

    with running_service(state, overrides, kafka) as service, listener.dup() as own_listener:
        numbers = signal.SIGINT, signal.SIGTERM
        handlers = [signal.signal(number, lambda *_: service.stopping.set()) for number in numbers]
        serve_http(service, own_listener, build_settings(overrides).http, demo=demo)
        if service.has_failed:
            # The next start may have to wait, and must be open to these signals meanwhile.
            for number, handler in zip(numbers, handlers, strict=True):
                signal.signal(number, handler)
    return service.engine.events


def tune_interpreter() -> None:
    # The roles hand work to each other many times a second, and each waits this long for the GIL.
    sys.setswitchinterval(0.0005)
    # Lists and records come by the ten thousand and form no cycles, so collect them less often.
    # A collection stops every thread, and at this size takes a few milliseconds.
    gc.set_threshold(10_000, 10, 100)


@contextmanager
def open_log(state: Path, kafka: str | None, settings: Settings) -> Iterator[Log]:
    """The Kafka cluster at this address, or else the embedded log in the state folder."""
    log: Log
    if kafka is None:
        from antrail.eventlog.logs.sqlite import SqliteLog

        log = SqliteLog(state, settings.log)
    else:
        from antrail.eventlog.logs.kafka.log import KafkaLog

        log = KafkaLog(kafka, settings.kafka, settings.log, state)
    with closing(log):
        yield log


@contextmanager
def running_service(
    state: Path, overrides: Mapping[str, Any], kafka: str | None = None
) -> Iterator[Service]:
    from antrail.consumers.service import Service
    from antrail.settings import build_settings
    from antrail.state.storage.folder_lock import claim

    settings = build_settings(overrides)
    with (
        claim(state),
        open_log(state, kafka, settings) as log,
        Service(log, state, settings, overrides) as service,
    ):
        yield service
