"""The jobs that go through a whole state: saving, loading, listing, export and shrinking."""

import shutil
import tempfile
from pathlib import Path

from antrail import Recommender
from antrail.state.storage.saved_state import SavedState
from benchmarks import markdown
from benchmarks.commands import command_seconds
from benchmarks.measure import in_own_process, seconds
from benchmarks.states import State, chosen_states

FORMATS = ("jsonl", "csv", "parquet")
KEPT_DAYS = 10


def in_python(state: State, scratch: Path) -> dict[str, float]:
    Recommender()  # Loads the compiled code.
    times = {"`Recommender.load`": seconds(Recommender.load, state.folder)}
    users = list(filter(None, SavedState(state.folder).require_checkpoint().snapshot.texts.users))
    model = Recommender.load(state.folder)
    times["`Recommender.save`"] = seconds(model.save, scratch / "saved")
    times["`recommend_many`, all users"] = seconds(model.recommend_many, users)
    return times


def by_command(state: State, scratch: Path) -> dict[str, float]:
    times = {}
    for ending in FORMATS:
        file = scratch / f"lists.{ending}"
        times[f"`antrail export`, {ending}"] = command_seconds(
            1, "export", file, "--state", state.folder
        )
        file.unlink()
    copy = shutil.copytree(state.folder, scratch / "shrunk")
    times["`antrail shrink`"] = command_seconds(1, "shrink", f"--days={KEPT_DAYS}", "--state", copy)
    return times


def main() -> None:
    columns = {}
    for state in chosen_states(__doc__):
        times: dict[str, float] = {}
        with tempfile.TemporaryDirectory() as scratch:
            for jobs in (in_python, by_command):
                times |= in_own_process(jobs, state, Path(scratch))
        columns[state.name] = {label: f"{time:.2f}" for label, time in times.items()}
    print(markdown.by_columns("Seconds", list(times), columns))


if __name__ == "__main__":
    main()
