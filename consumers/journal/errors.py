"""Why the service cannot go on from its state, and the commands that recover."""

from collections.abc import Iterator
from contextlib import contextmanager

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.logs.protocol import Gap, Log, Role, Topic


class Overloaded(AntrailError):
    """The service is too far behind to take more events now."""


def stop(log: Log, cause: str) -> AntrailError:
    return AntrailError(
        f"{cause} With every worker stopped, `antrail rebuild{log.arguments}` learns the state"
        f" anew from its archive and the events topic, and `antrail skip{log.arguments}` keeps the"
        " state and goes on without what is missing."
    )


def unfinished_rebuild(log: Log) -> str:
    return (
        "A rebuild has begun to replace the journal and has not finished, so no worker can start."
        " The state that it began from is intact. Unless it is still running, run"
        f" `antrail rebuild{log.arguments}` again, with the folder and settings that it had."
    )


def require_no_unfinished_rebuild(log: Log) -> None:
    if any(mark.rebuilding for mark in log.progress(Role.SEQUENCER).values()):
        raise AntrailError(unfinished_rebuild(log))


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
