from antrail.state.signals import Signal
STARTING_WEIGHTS = {s: (0.0,)*4 for s in Signal}
