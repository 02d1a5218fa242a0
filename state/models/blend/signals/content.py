"""How alike an item's content is to that of the user's recent items."""

from antrail.state.arrays.jit import Array, float32, subroutine
from antrail.state.models.blend.signals.declaration import Inputs, Signals, take_logarithms
from antrail.state.models.content import similarity

SIGNALS = Signals(position=7)
# ln(1 + cosine ÷ `_SMALL_COSINE`), of all the content and of the categories alone.
_CONTENT = SIGNALS.declare("content", "content", (0.14, 0.12, 0.10, 0.08), 0.59, 0.62)
_CATEGORIES = SIGNALS.declare("categories", "content", (0.16, 0.12, 0.14, -0.02), 0.25, 0.12)

_SMALL_COSINE = 0.1


@subroutine
def measure(inputs: Inputs, items: Array, rows: Array) -> None:
    content, taste = inputs.request.tables.models.content, inputs.request.scratch.content
    if not content.totals[0].described:
        rows[:, : len(items)] = 0
        return
    similarity.spread(content, taste, inputs.profile.sources)
    for column, item in enumerate(items):
        whole, categories = similarity.cosines(content, taste, item)
        rows[_CONTENT, column] = float32(1) + whole * float32(1 / _SMALL_COSINE)
        rows[_CATEGORIES, column] = float32(1) + categories * float32(1 / _SMALL_COSINE)
    similarity.wipe(content, taste, inputs.profile.sources)
    take_logarithms(rows, len(items))
