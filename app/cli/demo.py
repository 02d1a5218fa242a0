"""`antrail demo`."""

import logging
from typing import Annotated

import typer

from antrail.cli.options import SetOption


def demo(
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Simulate another shop.")] = 0,
    assignments: SetOption = None,
) -> None:
    """Learn from a simulated shop and print some lists."""
    from antrail.cli.tour import Tour
    from antrail.settings import read_settings

    Tour(read_settings(assignments), seed).run()
    logging.getLogger(__name__).info(
        "\nWatch it live with `antrail serve --demo`, or use your data with `antrail replay FILE`."
    )
