"""`antrail evaluate` for Python."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from antrail.evaluation.experiment import Experiment
from antrail.evaluation.plan import make_plan
from antrail.evaluation.results import Results
from antrail.eventlog.formats.batch import EVENT_SCHEMA
from antrail.producers.frames import ObjectReader
from antrail.settings import build_settings, flatten


def evaluate(
    events: Any,
    settings: Mapping[str, Any] | None = None,
    *,
    columns: Mapping[str, str | int] | None = None,
    day_first: bool | None = None,
    report: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Results:
    """Measure the models on anything that `Recommender.learn` takes. Print the result for a table.

    `options` are those of the command, such as `protocol="kfold"`, `models=["lcf"]` and
    `sweep=("lcf.p", [0, 1.5, 5])`. `report` is where to write an HTML page with plots.
    """
    plan = make_plan(**options)
    built = build_settings(flatten(settings or {}))
    batches = ObjectReader(built.events).read(events, columns, day_first)
    experiment = Experiment(pa.Table.from_batches(batches, EVENT_SCHEMA), built, plan)
    results = experiment.results()
    if report is not None:
        from antrail.evaluation.report import write_report

        write_report(Path(report), experiment, results, "the given events")
    return results
