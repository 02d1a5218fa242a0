"""Time, memory and restarts on the simulated shop, and the command line's own costs.

The shop has 200,000 items and a user for every ten likes. Each run has a process of its own.
By default it runs a million likes, with and without ten impressions each. --large adds ten million,
which needs 16 GB and many minutes.
"""

import argparse
import contextlib
import sys
import tempfile

from antrail import Recommender
from antrail.cli.main import app
from antrail.producers.shop import Shop, ShopPlan
from antrail.settings import Settings
from antrail.state.engine import Engine
from antrail.state.storage.saved_state import SavedState
from antrail.state.storage.writer import StateWriter
from benchmarks import logs, markdown
from benchmarks.commands import command_seconds
from benchmarks.measure import in_own_process, peak_bytes, seconds
from benchmarks.states import ITEMS

MILLION = 1_000_000
RUNS = 5

TARGETS = {
    "Time per event, µs": "",
    "Growth from 1M likes": "1.5",
    "State, GB": "",
    "Peak memory with a checkpoint, GB": "6; 12 with impressions",
    "Checkpoint stalls intake, s": "1",
    "Checkpoint written, s": "",
    "Restart to the first list, s": "10",
    "antrail recommend, s": "1.5 at 1M likes",
}


def load_kernels() -> None:
    model = Recommender()
    model.learn([{"user": "u", "item": "i"}])
    model.recommend("u")


def build(likes: int, impressions: bool, state: str) -> dict[str, float]:
    load_kernels()
    shop = Shop(ShopPlan(users=likes // 10, items=ITEMS, likes=likes, impressions=impressions))
    engine, saved = Engine(Settings()), SavedState(state)
    writer = StateWriter(engine, saved)
    engine.apply(shop.catalogue())
    learning = 0.0
    for batch in shop.season():
        learning += seconds(engine.apply, batch)
    # The service makes this room on another thread, while events are applied.
    copies, room = [], engine.reserve_snapshot_buffer()
    return {
        "Time per event, µs": 1e6 * learning / (engine.events - ITEMS),
        "State, GB": engine.nbytes / 1e9,
        "Checkpoint stalls intake, s": seconds(lambda: copies.append(writer.copy({}, room))),
        "Checkpoint written, s": seconds(writer.write, copies[0], saved),
        "Peak memory with a checkpoint, GB": peak_bytes() / 1e9,
    }


def restart(state: str) -> None:
    model = Recommender.load(state)
    model.learn([{"user": "u0", "item": "p0"}])
    model.recommend("u0")


def measure_size(likes: int, impressions: bool) -> dict[str, float]:
    print(f"Learning {likes:,} likes, impressions {impressions}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as state:
        return in_own_process(build, likes, impressions, state) | {
            "Restart to the first list, s": seconds(in_own_process, restart, state),
            "antrail recommend, s": command_seconds(3, "recommend", "u0", "--state", state),
        }


def shop_table(sizes: list[int]) -> str:
    columns = {}
    for impressions in (False, True):
        runs = [measure_size(likes, impressions) for likes in sizes]
        for likes, run in zip(sizes, runs, strict=True):
            run["Growth from 1M likes"] = run["Time per event, µs"] / runs[0]["Time per event, µs"]
            name = f"{likes // MILLION}M likes{' + impressions' if impressions else ''}"
            columns[name] = {label: f"{figure:.2f}" for label, figure in run.items()}
    return markdown.by_columns("", list(TARGETS), columns | {"Target, under": TARGETS})


def replay_peak(log: str, state: str) -> int:
    with contextlib.redirect_stdout(sys.stderr):
        app(["replay", log, "--state", state], standalone_mode=False)
    return peak_bytes()


def command_table() -> str:
    with tempfile.TemporaryDirectory() as state:
        peak = in_own_process(replay_peak, str(logs.path("online-retail")), state)
    rows = [
        ["antrail --help, s", f"{command_seconds(RUNS, '--help'):.2f}", "0.3"],
        ["antrail replay of Online Retail, peak MB", f"{peak / 1e6:.0f}", "600"],
    ]
    return markdown.table(["", "Measured", "Target, under"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    sizes = [MILLION, 10 * MILLION] if parser.parse_args().large else [MILLION]
    load_kernels()  # Any compilation happens here, outside the measured processes.
    print(shop_table(sizes), end="\n\n", flush=True)
    print(command_table())


if __name__ == "__main__":
    main()
