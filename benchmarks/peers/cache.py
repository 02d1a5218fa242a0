"""Peers' answers are kept between runs, so that a change to our models costs only our own time.

A key does not cover the peer's code. After changing that, delete the folder.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from antrail.evaluation.protocols import Trial

FOLDER = Path(__file__).parents[2] / "build" / "peers"


def digest(trial: Trial) -> str:
    """Changes with anything that a peer is taught or asked."""
    hasher = hashlib.sha256()
    for step in trial:
        training = step.training.select(["time", "user", "item", "value"]).to_pydict()
        users = [question.user for question in step.questions]
        hasher.update(json.dumps([training, users, step.ratings]).encode())
    return hasher.hexdigest()


def cached(key: list[Any], compute: Callable[[], Any]) -> Any:
    path = FOLDER / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:24]}.json"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(compute()))
        draft.replace(path)
    return json.loads(path.read_text())
