"""`antrail evaluate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from antrail.cli import reading
from antrail.cli.options import JsonOption, SetOption
from antrail.eventlog.common.errors import AntrailError


def evaluate(
    files: reading.FilesArgument,
    protocol: Annotated[
        str,
        Option(
            metavar="NAME",
            help="next asks for a user's list before learning each event. holdout and kfold learn,"
            " then ask. items tests items' lists, and pages orders the pages that were shown.",
        ),
    ] = "next",
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="M,...", help="Test only these, beside trending and popular."),
    ] = None,
    n: Annotated[int, Option("-n", metavar="N", help="Items in each list.")] = 10,
    test_share: Annotated[
        float | None,
        Option(metavar="SHARE", help="The part tested: 0.2 for next and pages, else 0.1."),
    ] = None,
    split: Annotated[
        str | None, Option(metavar="random|time", help="What holdout leaves out: random if unset.")
    ] = None,
    folds: Annotated[int | None, Option(metavar="K", help="Folds of kfold: 5 if unset.")] = None,
    questions: Annotated[
        int | None,
        Option(metavar="N", help="The most lists to ask for: 4000 for next and pages, else 20000."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Decides the random splits and orders.")] = 0,
    first_likes: Annotated[
        bool,
        Option(
            "--first-likes",
            help="Keep the catalogue and each pair's first like or rating, as a like.",
        ),
    ] = False,
    away_days: Annotated[
        float | None,
        Option(
            metavar="DAYS", help="A user who is back after this long is returning: 30 if unset."
        ),
    ] = None,
    sweep: Annotated[
        str | None,
        Option(metavar="NAME=VALUE,...", help="Compare values of a setting, such as lcf.p=0,1,2."),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write a page with plots.")
    ] = None,
    as_json: JsonOption = False,
    assignments: SetOption = None,
    columns: reading.ColumnsOption = None,
    types: reading.TypesOption = None,
    start: reading.FromOption = None,
    until: reading.UntilOption = None,
    day_first: reading.DayFirstOption = None,
    encoding: reading.EncodingOption = None,
    skipped: reading.SkippedOption = None,
) -> None:
    """Measure how good each model's lists and ratings are on your own events."""
    import msgspec

    from antrail.cli.progress import progress_bar
    from antrail.evaluation.experiment import Experiment
    from antrail.evaluation.plan import contenders, make_plan
    from antrail.settings import read_settings
    from antrail.state.core.settings import model_settings

    settings = read_settings(assignments)
    plan = make_plan(
        protocol=protocol,
        models=[model for text in models or () for model in _split(text)],
        n=n,
        test_share=test_share,
        split=split,
        folds=folds,
        questions=questions,
        seed=seed,
        first_likes=first_likes,
        away_days=away_days,
        sweep=_parse_sweep(sweep) if sweep is not None else None,
    )
    # Mistakes in these would otherwise show only after the long part.
    contenders(plan, model_settings(settings))
    if report:
        _check_destination(report)
    events = reading.read_files(
        files,
        settings.events,
        columns=columns,
        types=types,
        start=start,
        until=until,
        day_first=day_first,
        encoding=encoding,
        skipped=skipped,
    )
    print(*events.summary.lines(), sep="\n", file=sys.stderr)
    with progress_bar("Lists", total=None) as show:
        experiment = Experiment(events.table(), settings, plan, show)
    results = experiment.results()
    typer.echo(msgspec.json.encode(results) if as_json else str(results))
    if report:
        from antrail.evaluation.report import write_report

        names = [Path(file).name or file for file in files]
        others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        write_report(report, experiment, results, names[0] + others)
        print(f"Wrote {report}", file=sys.stderr)


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _parse_sweep(text: str) -> tuple[str, list[str]]:
    name, _, values = text.partition("=")
    if not _split(values):
        raise AntrailError(f"--sweep takes a name and values, such as lcf.p=0,1,2, not {text!r}.")
    return name.strip(), _split(values)


def _check_destination(report: Path) -> None:
    # `--report logs/*.csv`, with the page's name forgotten, must not overwrite the first log.
    if report.suffix.lower() not in (".html", ".htm") and report.is_file():
        raise AntrailError(f"--report would overwrite {report}. Name a file that ends in .html.")
    if report.is_dir() or not report.parent.is_dir():
        raise AntrailError(f"--report {report}: name a file in a folder that exists.")
