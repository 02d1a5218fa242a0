"""How hot loops are compiled, and where the machine code is kept.

Compiled code runs without numba's reference counting, which would otherwise cost more than the
work itself whenever a tuple of arrays is passed on. So it cannot allocate: callers own the memory.
"""

import functools
import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
import numpy.typing as npt
import platformdirs
from llvmlite import binding, ir
from numba.core import caching, cgutils, config
from numba.extending import intrinsic, register_jitable

from antrail.eventlog.common.errors import AntrailError
from antrail.state.arrays.step_compiler import StepCompiler

Array = npt.NDArray[Any]
Call = Callable[[Any], None]

# numpy's scalar types, which numba reads as casts, declared to mypy as the Python numbers that
# they stand for.
int32 = cast(Callable[[Any], int], np.int32)
int64 = cast(Callable[[Any], int], np.int64)
uint64 = cast(Callable[[Any], int], np.uint64)
float32 = cast(Callable[[Any], float], np.float32)
float64 = cast(Callable[[Any], float], np.float64)

# For work that releases the GIL.
THREADS = min(os.cpu_count() or 1, 8)

# The one folder of `state` that no kernel depends on.
_NOT_COMPILED = "storage"
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_STEP_OPTIONS = _OPTIONS | {"pipeline_class": StepCompiler}


def kernel[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    usual_locators = config.CACHE_LOCATOR_CLASSES
    config.CACHE_LOCATOR_CLASSES = f"{__name__}.{SourceDigestLocator.__name__}"
    try:
        return cast(FunctionT, numba.njit(function, cache=True, nogil=True, **_OPTIONS))
    except RuntimeError:
        raise AntrailError(
            f"Compiled code cannot be kept in {cache_folder()}."
            " Set NUMBA_CACHE_DIR to a folder that can be written."
        ) from None
    finally:
        config.CACHE_LOCATOR_CLASSES = usual_locators


def fixed_kernel[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """A kernel that takes the whole state, always with the same types.

    numba needs 15 times as long to find the types of so many arrays as to pass them, so that is
    done at the first call only. With bounds checks on, every call is checked.
    """
    dispatcher: Any = kernel(function)
    compiled = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled and not config.BOUNDSCHECK:
            return compiled(*arguments)
        result = dispatcher(*arguments)
        compiled, *others = (each.entry_point for each in dispatcher.overloads.values())
        if others:
            raise TypeError(f"{function.__name__} was called with other types than before.")
        return result

    return cast(FunctionT, call)


def step[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Let kernels call a function, inlined so that tuples are not copied. Python runs it as is."""
    return cast(FunctionT, register_jitable(forceinline=True, **_STEP_OPTIONS)(function))


def subroutine[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """A step that stays a call. That compiles faster where it is large or has many callers, and
    costs tens of nanoseconds."""
    return cast(FunctionT, register_jitable(**_STEP_OPTIONS)(function))


def inline[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Paste a tiny function into its callers. Only such a function may return a slice.

    Python must not call it, as that would compile it anew in each process.
    """
    return cast(FunctionT, numba.njit(function, inline="always"))


def in_sequence(calls: Sequence[Call]) -> Call:
    """Makes all these calls in turn, as compiled code cannot loop over functions.

    Each takes its arguments as one tuple, since only then can it be pasted into its caller. A step
    for each would add a third to the time that compiling takes.
    """
    if len(calls) <= 1:
        return inline(calls[0] if calls else lambda arguments: None)
    first, second = in_sequence(calls[: len(calls) // 2]), in_sequence(calls[len(calls) // 2 :])

    def both(arguments: Any) -> None:
        first(arguments)
        second(arguments)

    return inline(both)


def start_numba() -> None:
    """The first call of any kernel takes a third of a second, which can overlap with other work."""
    _nothing()


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)` starts loading an element, so that cache misses overlap."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # read, keep, data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *flags])

    return numba.void(array, numba.int64), generate


class SourceDigestLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Keys the cache by all kernel sources: numba alone misses a change in a called file."""

    def get_cache_path(self) -> str:
        return str(cache_folder())


@functools.cache
def cache_folder() -> Path:
    package = Path(__file__).parents[1]
    paths = set(package.rglob("*.py")).difference((package / _NOT_COMPILED).rglob("*.py"))
    sources = [path.read_bytes() for path in sorted(paths)]
    machine = (sys.version, numba.__version__, binding.get_host_cpu_name(), config.BOUNDSCHECK)
    digest = hashlib.sha256(b"".join([*sources, repr(machine).encode()]))
    root = Path(config.CACHE_DIR or platformdirs.user_cache_dir("antrail"))
    return root / f"kernels-{digest.hexdigest()[:16]}"


@kernel
def _nothing() -> None:
    pass
