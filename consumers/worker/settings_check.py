"""Workers must not share the lists unless their states have the same settings and history."""

import time

from antrail.consumers.journal.position import Position
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.settings_base import walk
from antrail.eventlog.formats.events import now
from antrail.eventlog.logs.protocol import Log, Progress, Role
from antrail.state.core.settings import SHAPES_STATE, ModelSettings
from antrail.state.storage.provenance import Provenance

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


class SettingsCheck:
    """Workers report `settings`, `started` and `replays` with their progress. Where the settings
    differ, or each has a replay that the other lacks, the later one stops. Otherwise it is the one
    that lacks events."""

    def __init__(
        self, log: Log, position: Position, settings: ModelSettings, replays: tuple[str, ...]
    ) -> None:
        self._log = log
        self._journal = position.journal
        self.replays = replays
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
            if report.journal == self._journal and (stop := self._objection(report)):
                self._differing[share] = report
                is_alive = before.get(share, report) != report
                is_theirs_to_stop = joined and report.started > self.started
                if is_alive and (isinstance(stop, LacksHistory) or not is_theirs_to_stop):
                    raise stop

    def _objection(self, report: Progress) -> AntrailError | None:
        ours, theirs = Provenance(self.replays), Provenance(report.replays)
        if report.settings != self.settings:
            return self._stop(report.settings)
        if ours.includes(theirs):
            return None
        if not theirs.includes(ours):
            return AntrailError(
                "A running worker has a different history: each of the two holds events that were"
                " replayed without the log, and that the other lacks. Start this one from a copy of"
                " that worker's state folder, or with an empty one and checkpoint.shared. To add"
                " files to the running service, replay them with --kafka."
            )
        if report.unlogged_events:
            return LacksHistory(
                "A running worker holds events that were replayed without the log, and this one"
                " lacks them. Set checkpoint.shared on both, or start this one from a copy of that"
                " worker's state folder."
            )
        return None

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
