"""A whole signal in one file: how many users know an item and do not like it."""

from antrail.state.arrays.jit import step
from antrail.state.models.blend.signals.declaration import Signals, take_logarithms

SIGNALS = Signals(position=0)
PASSES = SIGNALS.declare("passes", "passed_over", (-0.1, 0.0, 0.0, 0.0))


@step
def measure(inputs, items, rows):
    for column, item in enumerate(items):
        rows[PASSES, column] = 1 + inputs.request.tables.history.passes[item]
    take_logarithms(rows, len(items))
