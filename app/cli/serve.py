"""`antrail serve`."""

import logging
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from antrail.cli.options import DEFAULT_STATE, KafkaOption, SetOption, StateOption

if TYPE_CHECKING:
    from antrail.consumers.service import Service
    from antrail.eventlog.log import Log
    from antrail.settings import Settings

logger = logging.getLogger(__name__)


def serve(
    state: StateOption = DEFAULT_STATE, kafka: KafkaOption = None, assignments: SetOption = None
) -> None:
    """Learn from events as they come, publish lists and answer over HTTP."""
    from antrail.settings import read_overrides

    # The roles hand work to each other many times a second, and each waits this long for the GIL.
    sys.setswitchinterval(0.0005)
    with running_service(state, read_overrides(assignments or []), kafka) as service:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: service.stopping.set())
        logger.info("Serving from %d events.", service.engine.events)
        while not service.stopping.wait(0.2):
            pass
    logger.info("Stopped with %d events in the checkpoint.", service.engine.events)


@contextmanager
def open_log(state: Path, kafka: str | None, settings: "Settings") -> Iterator["Log"]:
    """The Kafka cluster at this address, or else the embedded log in the state folder."""
    log: Log
    if kafka is None:
        from antrail.eventlog.sqlite_log import SqliteLog

        log = SqliteLog(state, settings.log)
    else:
        from antrail.eventlog.kafka_log import KafkaLog

        log = KafkaLog(kafka, settings.kafka, settings.log)
    with closing(log):
        yield log


@contextmanager
def running_service(
    state: Path, overrides: Mapping[str, Any], kafka: str | None = None
) -> Iterator["Service"]:
    from antrail.consumers.service import Service
    from antrail.settings import build_settings
    from antrail.state.folder import claim

    settings = build_settings(overrides)
    with (
        claim(state),
        open_log(state, kafka, settings) as log,
        Service(log, state, settings, overrides) as service,
    ):
        yield service
