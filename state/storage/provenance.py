"""Names the sources of a state's events, which tells whether one state can stand in for another."""

import secrets
from typing import Self

import msgspec

# A state that has had more than these since another is taken for unrelated, which loses nothing.
_NAMES_KEPT = 100


class Provenance(msgspec.Struct, frozen=True):
    """Each list is in order, and a name stands for all that came before it too."""

    # A random name for each run that has added events without a log.
    replays: tuple[str, ...] = ()
    # The ids of the journals that the state has followed.
    journals: tuple[str, ...] = ()

    def includes(self, other: Provenance) -> bool:
        """Whether this state has the other's events, or gets them by following its journal."""
        has_replays = not other.replays or other.replays[-1] in self.replays
        return has_replays and (not other.journals or other.journals[-1] in self.journals)

    def with_replay(self) -> Self:
        return msgspec.structs.replace(
            self, replays=(*self.replays, secrets.token_hex(6))[-_NAMES_KEPT:]
        )

    def with_journal(self, journal: str) -> Self:
        if not journal or journal in self.journals:
            return self
        return msgspec.structs.replace(self, journals=(*self.journals, journal)[-_NAMES_KEPT:])
