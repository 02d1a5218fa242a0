"""Why the service cannot go on from its state, and the commands that recover."""

from collections.abc import Iterator
from contextlib import contextmanager

from antrail.eventlog.errors import AntrailError
from antrail.eventlog.log import Gap, Log, Topic


class Overloaded(AntrailError):
    """The service is too far behind to take more events now."""


def stop(log: Log, cause: str) -> AntrailError:
    return AntrailError(
        f"{cause} With every worker stopped, `antrail rebuild{log.arguments}` starts again from"
        f" the events topic, and `antrail skip{log.arguments}` keeps the state and goes on"
        " without what is missing."
    )


def recreated(log: Log, topic: Topic) -> AntrailError:
    return stop(log, f"The {topic} topic was deleted and made again, so its offsets mean nothing.")


def expired(log: Log, gap: Gap) -> AntrailError:
    cause = f"{gap} It has expired or was deleted before it was read."
    if gap.topic is Topic.JOURNAL:
        cause += " If other workers run, set checkpoint.shared so that this one starts from theirs."
    return stop(log, cause)


@contextmanager
def naming(log: Log) -> Iterator[None]:
    """Complete the command in errors from code that does not know the log."""
    try:
        yield
    except AntrailError as error:
        error.args = (str(error).replace("`antrail rebuild`", f"`antrail rebuild{log.arguments}`"),)
        raise
