"""Makes the tables of docs/accuracy.md, or those that are named. --update writes them into it.

The peers take about 45 minutes of one core the first time, and are then cached under build/.
"""

import argparse
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import logs
from benchmarks.exposure import exposure_table
from benchmarks.tables import next_like, papers
from benchmarks.tables.item_lists import item_lists_table
from benchmarks.tables.news import news_table
from benchmarks.tables.pages import pages_table
from benchmarks.thin_evidence import thin_evidence_table

PAGE = Path(__file__).parents[1] / "docs" / "accuracy.md"

# Each table's function and, if it takes them, the logs that are its columns.
TABLES: dict[str, tuple[Callable[..., str], Sequence[str]]] = {
    "next": (next_like.next_table, logs.TIMESTAMPED),
    "ratios": (next_like.ratios_table, logs.TIMESTAMPED),
    "peers": (next_like.peers_table, logs.TIMESTAMPED),
    "quality": (next_like.quality_table, logs.TIMESTAMPED),
    "costs": (next_like.costs_table, logs.TIMESTAMPED),
    "items": (item_lists_table, logs.TIMESTAMPED),
    "pages": (pages_table, ()),
    "news": (news_table, ()),
    "thin": (thin_evidence_table, ()),
    "raw": (next_like.raw_table, logs.TIMESTAMPED),
    "steam": (papers.steam_table, ()),
    "holdout": (papers.holdout_table, (*logs.TIMESTAMPED, "steam")),
    "ratings": (papers.ratings_table, logs.RATED),
    "exposure": (exposure_table, ()),
}


def _made(name: str, only: Sequence[str] | None) -> str:
    make, columns = TABLES[name]
    if not columns:
        return make()
    chosen = [log for log in columns if not only or log in only]
    return make(chosen) if chosen else "This table has none of those logs."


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
    either.add_argument(
        "--logs", nargs="+", choices=[*logs.TIMESTAMPED, "steam"], help="make only these columns"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()}")
    for name in arguments.tables or TABLES:
        start = time.perf_counter()
        table = _made(name, arguments.logs)
        print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
        print(f"<!-- {name} -->\n\n{table}\n", flush=True)
        if arguments.update:
            _update(name, table)


if __name__ == "__main__":
    main()
