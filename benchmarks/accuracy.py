"""Makes the tables of docs/accuracy.md, or those that are named. --update writes them into it.

The peers take about 50 minutes of one core the first time, and are then cached under build/.
"""

import argparse
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from benchmarks import logs, markdown
from benchmarks.exposure import exposure_table
from benchmarks.tables import next_like, papers
from benchmarks.tables.common import Column
from benchmarks.tables.item_lists import item_lists_column
from benchmarks.tables.news import news_table
from benchmarks.tables.pages import pages_table
from benchmarks.thin_evidence import thin_evidence_table

PAGE = Path(__file__).parents[1] / "docs" / "accuracy.md"
LOGS = (*logs.TIMESTAMPED, "steam")


class ByLog(NamedTuple):
    """A table with a column for each of these logs."""

    column: Callable[[str], Column]
    logs: Sequence[str] = logs.TIMESTAMPED


TABLES: dict[str, ByLog | Callable[[], str]] = {
    "next": ByLog(next_like.next_column),
    "ratios": ByLog(next_like.ratios_column),
    "peers": ByLog(next_like.parameters_column),
    "quality": ByLog(next_like.quality_column),
    "costs": ByLog(next_like.costs_column),
    "items": ByLog(item_lists_column),
    "pages": pages_table,
    "news": news_table,
    "raw": ByLog(next_like.raw_column),
    "thin": thin_evidence_table,
    "steam": papers.steam_table,
    "holdout": ByLog(papers.holdout_column, LOGS),
    "ratings": ByLog(papers.ratings_column, logs.RATED),
    "exposure": exposure_table,
}


def _columns(log: str, names: Sequence[str]) -> dict[str, Column]:
    """One process makes all of a log's columns, since several tables share their runs."""
    return {name: TABLES[name].column(log) for name in names if log in TABLES[name].logs}


def _made(names: Sequence[str], chosen: Sequence[str], jobs: int) -> Iterator[tuple[str, str]]:
    by_log = [name for name in names if isinstance(TABLES[name], ByLog)]
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        whole = {name: pool.submit(TABLES[name]) for name in names if name not in by_log}
        parts = {log: pool.submit(_columns, log, by_log) for log in chosen}
        for name in names:
            if name in whole:
                yield name, whole[name].result()
            elif own := [log for log in chosen if log in TABLES[name].logs]:
                columns = {log: parts[log].result()[name] for log in own}
                yield name, markdown.by_columns("", list(columns[own[0]]), columns)


def _update(name: str, table: str) -> None:
    marker = f"<!-- {name} -->\n\n"
    old = rf"{marker}(\|.*\n)*\n?"
    page, found = re.subn(old, f"{marker}{table}\n\n", PAGE.read_text("utf-8"))
    if not found:
        raise SystemExit(f"{PAGE} has no line {marker.strip()}")
    PAGE.write_text(page, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="|".join(TABLES))
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--update", action="store_true")
    either.add_argument("--logs", nargs="+", choices=LOGS, default=LOGS, help="only these columns")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes to use")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()}")
    for name, table in _made(arguments.tables or list(TABLES), arguments.logs, arguments.jobs):
        print(f"<!-- {name} -->\n\n{table}\n", flush=True)
        if arguments.update:
            _update(name, table)


if __name__ == "__main__":
    main()
