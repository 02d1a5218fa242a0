"""A default evaluation, of every model on 4,000 questions, in Python and by command."""

import tempfile
from pathlib import Path

from antrail import Recommender, evaluate
from benchmarks import logs, markdown
from benchmarks.commands import command_seconds
from benchmarks.measure import seconds


def main() -> None:
    Recommender()  # Loads the compiled code.
    rows = []
    for name in logs.chosen(__doc__):
        frame = logs.frame(name)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "log.parquet"
            frame.to_parquet(file)
            times = seconds(evaluate, frame), command_seconds(1, "evaluate", file)
        rows.append([name, f"{len(frame):,}", *(f"{time:.1f}" for time in times)])
    print(markdown.table(["", "Events", "`evaluate`, s", "`antrail evaluate`, s"], rows))


if __name__ == "__main__":
    main()
