"""The rolling sweep. Scores move when other people act, so every list is ranked again in turn."""

import time
from collections.abc import Iterator
from itertools import islice

from antrail.consumers.publishing.lists_topic import ListsTopic
from antrail.state.engine import Engine


class Sweep:
    """`commit` is the last commit of the journal that every owned list reflects."""

    def __init__(self, engine: Engine, published: ListsTopic) -> None:
        self._engine = engine
        self._published = published
        self.restart()

    def restart(self) -> None:
        self.commit = 0
        self._keys: Iterator[str] | None = None
        self._started_at_commit = 0
        # The times of the first change that this pass covers, and of the first that it may not.
        self._covered: float | None = None
        self._uncovered: float | None = time.monotonic()

    def note_change(self) -> None:
        self._uncovered = self._uncovered or time.monotonic()

    @property
    def stalest_seconds(self) -> float:
        since = self._covered or self._uncovered
        return time.monotonic() - since if since else 0.0

    def has_work(self, commit: int) -> bool:
        """`commit` is the last that the state holds."""
        if self._keys is None and self._uncovered is None:
            self.commit = commit
            return False
        return True

    def take(self, count: int, commit: int) -> list[str]:
        """The next keys, or none at the end of a pass."""
        if self._keys is None:
            self._keys, self._started_at_commit = self._all_keys(), commit
            self._covered, self._uncovered = self._uncovered, None
        return list(islice(self._keys, count))

    def finish(self) -> None:
        """Call it once all of the pass is published."""
        self.commit, self._keys, self._covered = self._started_at_commit, None, None

    def _all_keys(self) -> Iterator[str]:
        """The published keys come first, as their users and items may be gone."""
        engine = self._engine
        yield "trending"
        yield from self._published.all_keys()
        for kind, names in (("user", engine.users), ("item", engine.items)):
            keys = (f"{kind}:{name}" for name in names())
            # A blank in place of each key to skip keeps every `take` short.
            yield from ("" if self._published.has(key) else key for key in keys)
