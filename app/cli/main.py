"""The entry point: registers the commands and turns errors into one line."""

import atexit
import gc
import logging
import sys

import typer

from antrail.cli import demo, evaluate, export, read, recover, replay, serve, upkeep
from antrail.eventlog.common.errors import AntrailError

app = typer.Typer(
    help="A streaming recommender.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    *(demo.demo, replay.replay, serve.serve, evaluate.evaluate),
    *(read.recommend, read.rank, read.similar, read.trending, read.feed),
    *(read.predict, read.similarity),
    *(export.export, upkeep.weights, upkeep.settings, upkeep.shrink),
    *(recover.rejects, recover.resend, recover.rebuild, recover.skip),
):
    app.command()(command)


@app.callback()
def _log_to_stderr() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("antrail").setLevel(logging.INFO)


def main() -> None:
    # Modules, ids, lists and records come by the ten thousand and form few cycles.
    gc.set_threshold(50_000, 20, 20)
    # Taking numba and the state apart at exit would add half to a read command's time.
    atexit.register(gc.freeze)
    try:
        app()
    except AntrailError as error:
        sys.exit(f"antrail: {error}")
