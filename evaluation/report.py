"""One HTML page that needs no other file, no script and no network."""

import logging
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template

from antrail.evaluation import studies
from antrail.evaluation.experiment import Experiment
from antrail.evaluation.metrics import Estimate
from antrail.evaluation.plots import Scale, plot
from antrail.evaluation.results import Results
from antrail.evaluation.studies import Curve
from antrail.evaluation.tables import NO_FIGURE, Table, figure, interval
from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.common.settings_base import walk
from antrail.state.core.settings import ModelSettings

logger = logging.getLogger(__name__)


def write_report(path: Path, experiment: Experiment, results: Results, source: str) -> None:
    """`source` names the log. The plots take further runs of the engine."""
    template = Template(Path(__file__).with_suffix(".html").read_text("utf-8"))
    page = template.substitute(
        source=escape(source),
        method=escape(" ".join([*results.method(), _changed(experiment.settings)])),
        tables="\n".join(map(_table, results.tables())),
        figures="\n".join(_figures(experiment, results)),
    )
    try:
        path.write_text(page, "utf-8", errors="replace")
    except OSError as error:
        raise AntrailError(f"The report cannot be written to {path}: {error.strerror}.") from None


def _changed(settings: ModelSettings) -> str:
    pairs = zip(walk(settings), walk(ModelSettings()), strict=True)
    changed = [f"{own.name} = {own.value}" for own, usual in pairs if own.value != usual.value]
    return f"Changed settings: {', '.join(changed)}." if changed else "All settings are defaults."


def _table(table: Table) -> str:
    figures = zip(*(estimates for _, estimates in table.rows), strict=True)
    best = [
        (min if column.lower_is_better else max)(one.value for one in estimates if one)
        for column, estimates in zip(table.columns, figures, strict=True)
    ]
    headings = [table.title, *(column.heading for column in table.columns)]
    rows = ["".join(f'<th scope="col">{heading}</th>' for heading in headings)]
    for label, estimates in table.rows:
        cells = "".join(map(_cell, estimates, best, strict=True))
        rows.append(f'<th scope="row">{escape(label)}</th>{cells}')
    legend = "<br>".join(f"<b>{one.heading}</b>: {escape(one.meaning)}" for one in table.columns)
    return (
        f'<div class="scroll"><table><tr>{"</tr><tr>".join(rows)}</tr></table></div>'
        f'<p class="note">{legend}</p>'
    )


def _cell(estimate: Estimate | None, best: float) -> str:
    if estimate is None:
        return f"<td>{NO_FIGURE}</td>"
    tag = "strong" if estimate.value == best else "span"
    return f"<td><{tag}>{figure(estimate.value)}</{tag}><small>{interval(estimate)}</small></td>"


def _figures(experiment: Experiment, results: Results) -> Iterator[str]:
    """They are all about users' lists."""
    if results.item_lists or results.pages:
        return
    hit_rate = f"Hit rate at {results.plan.n}"
    logger.info("Plotting the hit rate over time")
    yield _figure(
        "Hit rate over time",
        "Each event is asked about before it is learned. The points have equal samples.",
        studies.over_time(experiment),
        ("Time (UTC)" if results.timed else "Events tested", hit_rate),
        "time" if results.timed else "linear",
    )
    logger.info("Plotting ordered against shuffled training")
    yield _figure(
        "Time-ordered against shuffled training",
        "The same events are learned in their order and at random, and tested on each user's"
        " latest like, which is held out. Compare Figure 3 of the ACF paper.",
        studies.training_order(experiment),
        ("Share of the log learned (%)", f"Precision at {results.plan.n}"),
    )
    logger.info("Plotting the hit rate against p")
    yield _figure(
        "Hit rate against p",
        f"LCF under the protocol {results.plan.protocol}. At p = 0 it ranks by click rate alone;"
        f" lcf.p is {experiment.settings.lcf.p:g}. Compare Figure 2 of the LCF paper.",
        studies.personalization(experiment),
        ("Personalization coefficient p", hit_rate),
    )
    yield _figure(
        "Error against sample size",
        "How far a click rate from a sample of users falls from the true one. This log's rates are"
        " those of the top companions of its most liked items. Item lists need a sample of over"
        f" lcf.theta1 = {experiment.settings.lcf.theta1}. Compare Figure 1 of the LCF paper.",
        studies.sampling_error(experiment),
        ("Users in the sample", "Mean absolute error"),
        "log",
    )


def _figure(
    title: str, caption: str, curves: list[Curve], labels: tuple[str, str], scale: Scale = "linear"
) -> str:
    drawing = plot(curves, *labels, scale) if curves else "<p>Too few likes to plot.</p>"
    return f"<figure><h2>{title}</h2>{drawing}<figcaption>{escape(caption)}</figcaption></figure>"
