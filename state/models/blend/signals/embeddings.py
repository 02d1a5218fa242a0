"""How near an item's learned vector is to those of the user's items."""

import numpy as np

from antrail.state.arrays.jit import Array, float32, subroutine
from antrail.state.arrays.simd import filled, total
from antrail.state.models.blend.signals.declaration import Inputs, Signals
from antrail.state.models.embedding.vectors import DIMENSIONS, recent_taste, vector_of

SIGNALS = Signals(position=6)
# Its product with the newest item's, with the recent items' decayed sum, and with the sum of all
# the sources' ÷ √(their number).
_LATEST = SIGNALS.declare("embedding_latest", "embedding", (-0.02, 0.19, 0.05, 0.10), -0.07, -0.08)
_RECENT = SIGNALS.declare("embedding_recent", "embedding", (-0.02, 0.11, 0.01, 0.05), 0.01, -0.02)
_HISTORY = SIGNALS.declare("embedding_history", "embedding", (0.30, -0.20, -0.02, 0.10), 0.04, 0.37)


@subroutine
def measure(inputs: Inputs, items: Array, rows: Array) -> None:
    state, sources = inputs.request.tables.models.embedding, inputs.profile.sources
    latest = whole = filled(float32(0), DIMENSIONS)
    for source in sources:
        latest = vector_of(state, source)
        whole += latest
    whole = whole * (1 / np.sqrt(max(len(sources), 1)))
    recent = recent_taste(state, sources)
    for column, item in enumerate(items):
        vector = vector_of(state, item)
        rows[_LATEST, column] = total(vector * latest)
        rows[_RECENT, column] = total(vector * recent)
        rows[_HISTORY, column] = total(vector * whole)
