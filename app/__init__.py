"""antrail, a streaming recommender."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from antrail.evaluator import evaluate
    from antrail.eventlog.common.errors import AntrailError
    from antrail.producers.frames import SkippedRowsWarning
    from antrail.recommender import Recommender
    from antrail.state.core.query import Scored

__all__ = ["AntrailError", "Recommender", "Scored", "SkippedRowsWarning", "evaluate"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "antrail.evaluator" if name == "evaluate" else "antrail.recommender"
    return getattr(import_module(module), name)
