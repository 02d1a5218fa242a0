"""Compiles every kernel once, ahead of use, in child processes.

That keeps the compiler's memory out of the process that holds the state, uses two cores, and spares
a running service a pause at the first query of each kind.
"""

import functools
import logging
import os
import subprocess
import sys

import filelock

from antrail.state.arrays.jit import cache_folder

_IN_CHILD = "ANTRAIL_COMPILING"


@functools.cache
def ensure_compiled() -> None:
    done = cache_folder() / "done"
    if done.exists() or _IN_CHILD in os.environ:
        return
    logging.getLogger(__name__).warning(
        "Compiling for this machine. This takes a minute or two and happens once."
    )
    with filelock.FileLock(cache_folder() / "lock"):
        if done.exists():
            return
        environment = os.environ | {_IN_CHILD: "1", "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-P", "-m", "antrail.state.precompile_calls"]
        children = [
            subprocess.Popen([*command, part], env=environment, stdin=subprocess.DEVNULL)
            for part in ("learning", "ranking")
        ]
        if {child.wait() for child in children} == {0}:
            done.touch()
