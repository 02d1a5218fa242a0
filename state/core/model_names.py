"""The names of the models. Each module or package in `state/models` is one, under its own name."""

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Literal

# Read from the folder, since the models themselves import the settings that name them.
MODEL_NAMES = tuple(m.name for m in pkgutil.iter_modules([Path(__file__).parents[1] / "models"]))

if TYPE_CHECKING:
    ModelName = str
else:
    ModelName = Literal[MODEL_NAMES]
