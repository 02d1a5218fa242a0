"""What the user has had to do with the item itself."""

from antrail.state.arrays.jit import Array, float32, subroutine
from antrail.state.arrays.ragged import details_of, keys_of
from antrail.state.models.blend.co_occurrence import RECENCY
from antrail.state.models.blend.signals.declaration import Inputs, Signals

SIGNALS = Signals(position=8)
# 0.8^k if the user liked it k likes ago, and 1 if it is among the sources at all. Otherwise 0.
_OWN = SIGNALS.declare("own", "habits", (-0.01, -0.02, -0.02, 0.02), 0.17, 0.00)
_LIKED = SIGNALS.declare("liked_before", "habits", (0.50, -0.04, 0.20, 0.10), 0.37, 0.00)
# 1 if, under logged exposure, the user has lately passed it over.
_PASSED = SIGNALS.declare("passed_before", "habits", (0.00, 0.00, 0.00, 0.00), -0.78, 0.00)

_RECENT_PASSES = 256


@subroutine
def measure(inputs: Inputs, items: Array, rows: Array) -> None:
    sources, marks, shown = (
        inputs.profile.sources,
        inputs.by_item,
        inputs.request.tables.history.shown,
    )
    passes = keys_of(shown, inputs.profile.user)[-_RECENT_PASSES:]
    showings = details_of(shown, inputs.profile.user)[-_RECENT_PASSES:]
    is_logged = inputs.request.parameters.logged
    for place, item in enumerate(passes):
        marks[item] = -float32(is_logged and showings[place].impressions > inputs.are_shown)
    for back, item in enumerate(sources[::-1]):
        marks[item] = RECENCY[back]
    for column, item in enumerate(items):
        rows[_OWN, column] = max(marks[item], float32(0))
        rows[_LIKED, column], rows[_PASSED, column] = marks[item] > 0, marks[item] < 0
    for item in passes:
        marks[item] = 0
    for item in sources:
        marks[item] = 0
