"""Finds the modules in `signals`, and composes them into steps that measure them all."""

import pkgutil
from importlib import import_module
from types import ModuleType

from antrail.state.arrays.jit import Array, Call, in_sequence
from antrail.state.models.blend import signals
from antrail.state.models.blend.signals.declaration import Inputs, Signal


def _found() -> list[ModuleType]:
    names = (module.name for module in pkgutil.iter_modules(signals.__path__))
    modules = [import_module(f"{signals.__name__}.{n}") for n in names if n != "declaration"]
    return sorted(modules, key=lambda module: (module.SIGNALS.are_costly, module.SIGNALS.position))


_MODULES = _found()
# The cheap ones come first.
SIGNALS: list[Signal] = [signal for module in _MODULES for signal in module.SIGNALS.declared]
SIGNAL_COUNT = len(SIGNALS)
CHEAP_COUNT = sum(len(m.SIGNALS.declared) for m in _MODULES if not m.SIGNALS.are_costly)

if len({signal.name for signal in SIGNALS}) < SIGNAL_COUNT:
    raise TypeError("Two of the blend's signals have the same name.")


def _into_own_rows(module: ModuleType) -> Call:
    measure, first = module.measure, SIGNALS.index(module.SIGNALS.declared[0])
    stop = first + len(module.SIGNALS.declared)

    def call(arguments: tuple[Inputs, Array, Array]) -> None:
        inputs, items, values = arguments
        measure(inputs, items, values[first:stop])

    return call


# The tuple (inputs, items, values) fills `values[s, k]` with signal s of `items[k]`.
measure_cheap = in_sequence([_into_own_rows(m) for m in _MODULES if not m.SIGNALS.are_costly])
measure_costly = in_sequence([_into_own_rows(m) for m in _MODULES if m.SIGNALS.are_costly])
