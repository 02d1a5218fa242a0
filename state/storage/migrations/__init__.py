"""Brings checkpoints of earlier formats up to date, one format at a time.

A change to the saved arrays needs a new format version, a step here, and a sample of the released
format in `tests/formats`. A step spells out the layouts that it writes, so that it stays right when
the models change again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from antrail.state.core.settings import ModelSettings
from antrail.state.live.store import Snapshot
from antrail.state.storage.migrations import from_format_1

Position = dict[str, Any]


class Step(NamedTuple):
    header: Callable[[Position, ModelSettings], tuple[Position, ModelSettings]]
    snapshot: Callable[[Snapshot], Snapshot]


# By the format that each starts from.
STEPS = {1: Step(from_format_1.header, from_format_1.snapshot)}
FIRST_WITH_CANONICAL_IDS = 2
