"""Workers must not share the lists unless their states have the same settings and history."""

import time

from antrail.consumers.position import Position
from antrail.eventlog.errors import AntrailError
from antrail.eventlog.events import now
from antrail.eventlog.log import Log, Progress, Role
from antrail.eventlog.sections import walk
from antrail.state.core.settings import SHAPES_STATE, ModelSettings

# Workers report their clock every second, so a live one's progress changes within this time.
SIGN_OF_LIFE_SECONDS = 2


class LacksHistory(AntrailError):
    """A running worker holds events that this one cannot get from the journal."""


def has_running_workers(log: Log) -> bool:
    """Takes `SIGN_OF_LIFE_SECONDS`, unless no worker has ever reported."""
    before = log.progress(Role.WORKERS) if log.shared else {}
    if before:
        time.sleep(SIGN_OF_LIFE_SECONDS)
    return bool(before) and log.progress(Role.WORKERS) != before


class Agreement:
    """Workers report `settings`, `started` and their unlogged events with their progress. Where
    the settings differ the later one stops, and otherwise the one that lacks events."""

    def __init__(self, log: Log, position: Position, settings: ModelSettings) -> None:
        self._log = log
        self._journal = position.journal
        self._unlogged = position.unlogged_events
        pairs = zip(walk(settings), walk(ModelSettings()), strict=True)
        # Only those that are not at their defaults, as a report has little room.
        self.settings = {
            own.name: str(own.value)
            for own, default in pairs
            if own.meta.extra == SHAPES_STATE and own.value != default.value
        }
        self.started = now()
        self._differing: dict[int, Progress] = {}

    def check_before_joining(self) -> None:
        self.check(joined=False)
        if self._differing:
            time.sleep(SIGN_OF_LIFE_SECONDS)
            self.check(joined=False)

    def check(self, *, joined: bool = True) -> None:
        """Reports outlive their workers, so one counts only if it has changed since last time."""
        reports = self._log.progress(Role.WORKERS) if self._log.shared else {}
        before, self._differing = self._differing, {}
        for share, report in reports.items():
            differs, lacking = (
                report.settings != self.settings,
                report.unlogged_events - self._unlogged,
            )
            if report.journal == self._journal and (differs or lacking > 0):
                self._differing[share] = report
                is_alive = before.get(share, report) != report
                if is_alive and differs and not (joined and report.started > self.started):
                    raise self._stop(report.settings)
                if is_alive and not differs:
                    raise LacksHistory(
                        "A running worker holds events that were replayed without the log, and this"
                        " one lacks them. Set checkpoint.shared on both, or start this one from a"
                        " copy of that worker's state folder."
                    )

    def _stop(self, theirs: dict[str, str]) -> AntrailError:
        ours = self.settings
        differences = "; ".join(
            f"{name} is {theirs.get(name, 'the default')} there"
            f" and {ours.get(name, 'the default')} here"
            for name in sorted(ours | theirs)
            if ours.get(name) != theirs.get(name)
        )
        return AntrailError(
            f"A running worker builds its state with other settings: {differences}. Start this one"
            " with the same settings, and with an empty state folder if it was built with these."
        )
