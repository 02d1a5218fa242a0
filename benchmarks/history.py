"""What the archive costs a replay, how long a rebuild takes, and a thousand erasures."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from antrail import Recommender
from benchmarks import logs, markdown
from benchmarks.measure import median_seconds, medians_in_turn, seconds

LIKES = 1_000_000
ERASURES = 1000
RUNS = 7


def run(*arguments: object) -> None:
    command = [Path(sys.executable).with_name("antrail"), *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def archiving(name: str, file: Path, state: Path) -> list[str]:
    def replay(*options: str) -> None:
        shutil.rmtree(state, ignore_errors=True)
        run("replay", file, "--state", state, *options)

    works = [lambda: replay("--set", "archive.enabled=false"), replay]
    without, with_archive = medians_in_turn(works, RUNS)
    size = sum(path.stat().st_size for path in (state / "archive").iterdir())
    events = Recommender.load(state).events
    rebuild = median_seconds(lambda: run("rebuild", "--state", state), 3)
    figures = with_archive, with_archive / without, size / events, rebuild
    return [name, *(f"{figure:.2f}" for figure in figures)]


def erasing(state: Path, users: list[str]) -> list[list[str]]:
    forgets = [{"type": "forget", "user": user} for user in users]
    among_likes = [one for forget in forgets for one in (forget, {"user": "stays", "item": "p1"})]
    ways = {
        "In one call": lambda model: model.learn(forgets),
        "In one call, each followed by a like": lambda model: model.learn(among_likes),
        "A call for each": lambda model: [model.forget(user) for user in users],
    }
    rows = []
    for name, erase in ways.items():
        times = [seconds(erase, _warmed(Recommender.load(state))) for _ in range(RUNS)]
        rows.append([name, f"{statistics.median(times):.2f}"])
    return rows


def _warmed(model: Recommender) -> Recommender:
    model.learn([{"user": "first", "item": "p1"}, {"user": "first", "type": "forget"}])
    return model


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        shop, state, likes = (
            Path(folder, "shop.parquet"),
            Path(folder, "state"),
            logs.simulated_likes(LIKES),
        )
        pq.write_table(likes, shop)
        files = {name: logs.path(name) for name in ("movielens-small", "online-retail")}
        rows = [archiving(name, file, state) for name, file in (files | {"1M likes": shop}).items()]
        headings = ["Log", "Replay, s", "÷ without the archive", "Bytes an event", "Rebuild, s"]
        print(markdown.table(headings, rows), end="\n\n")
        users = likes["user"].unique()[:ERASURES].to_pylist()
        print(markdown.table([f"{ERASURES:,} erasures", "Seconds"], erasing(state, users)))
