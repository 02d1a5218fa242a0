"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_STATE = Path("antrail-state")

StateOption = Annotated[
    Path, typer.Option("--state", metavar="DIR", help="The folder that holds the state.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, such as lcf.p=1.5."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
KafkaOption = Annotated[
    str | None, typer.Option("--kafka", metavar="HOST:PORT", help="Use this Kafka cluster.")
]
