"""Workers whose settings shape their states differently must not share the lists."""

import time

from antrail.eventlog.errors import AntrailError
from antrail.eventlog.events import now
from antrail.eventlog.log import Log, Progress, Role
from antrail.eventlog.sections import walk
from antrail.state.settings import SHAPES_STATE, ModelSettings

# Workers report their clock every second, so a live one's progress changes within this time.
SIGN_OF_LIFE_SECONDS = 2


class Agreement:
    """Workers report `settings` and `started` with their progress, and the later one stops."""

    def __init__(self, log: Log, journal: str, settings: ModelSettings) -> None:
        self._log = log
        self._journal = journal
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
            if report.journal == self._journal and report.settings != self.settings:
                self._differing[share] = report
                is_alive = before.get(share, report) != report
                if is_alive and not (joined and report.started > self.started):
                    raise self._stop(report.settings)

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
