"""Reading, sorting and fingerprinting files.

Each file holds simulated likes in random order and is read in a process of its own, whose peak
memory is shown. `--rows` chooses the sizes.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from antrail.producers.files.reader import read_events
from benchmarks.markdown import table
from benchmarks.measure import in_own_process, median_seconds, peak_bytes

TARGET_ROWS_A_SECOND = 1_000_000
MAX_ROWS_OF_SLOW_FORMS = 1_000_000
YEAR_2023 = 1_672_531_200
USUAL_LINE = '{{"user":"{}","item":"{}","type":"{}","time":{}}}\n'
NESTED_LINE = '{{"userId":"{}","properties":{{"product_id":"{}"}},"event":"{}","timestamp":{}}}\n'


def simulated_log(rows: int) -> pa.Table:
    """A user for every ten rows, a long tail of 200,000 items, and a year of times."""
    random = np.random.default_rng(0)

    def named(prefix: str, numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")

    return pa.table(
        {
            "user_id": named("u", random.integers(rows // 10, size=rows)),
            "item_id": named("p", (200_000 * random.random(rows) ** 3).astype(int)),
            "event_type": pa.array(["view", "click", "purchase"]).take(
                random.integers(3, size=rows)
            ),
            "timestamp": YEAR_2023 + random.integers(365 * 86_400, size=rows),
        }
    )


def write_csv(log: pa.Table, path: Path, compression: str | None = None) -> None:
    with pa.output_stream(path, compression=compression) as file:
        pyarrow.csv.write_csv(log, file, pyarrow.csv.WriteOptions(quoting_style="none"))


def with_times(log: pa.Table, spell: Callable[[pa.Array], pa.Array]) -> pa.Table:
    return log.set_column(3, "timestamp", spell(log["timestamp"].cast(pa.timestamp("s"))))


def write_json_lines(log: pa.Table, path: Path, line: str = USUAL_LINE) -> None:
    with path.open("w") as file:
        file.writelines(map(line.format, *(column.to_pylist() for column in log.columns)))


FORMS: dict[str, Callable[[pa.Table, Path], None]] = {
    "CSV": write_csv,
    "Parquet": pyarrow.parquet.write_table,
}
SLOW_TO_WRITE: dict[str, Callable[[pa.Table, Path], None]] = {
    "CSV, gzip": lambda log, path: write_csv(log, path, "gzip"),
    "CSV, ISO times": lambda log, path: write_csv(with_times(log, lambda times: times), path),
    "CSV, 1/31/2023 9:05 PM": lambda log, path: write_csv(
        with_times(log, lambda times: pc.strftime(times, "%m/%d/%Y %I:%M %p")), path
    ),
    "CSV, no times": lambda log, path: write_csv(log.drop_columns("timestamp"), path),
    "CSV, with an id": lambda log, path: write_csv(
        log.append_column("id", pa.array(np.arange(len(log)))), path
    ),
    "JSON Lines": write_json_lines,
    "JSON Lines, nested": lambda log, path: write_json_lines(log, path, NESTED_LINE),
}


def measure(path: Path, rows: int) -> list[str]:
    def read() -> None:
        assert sum(map(len, read_events([path]).batches())) == rows

    rate = rows / median_seconds(read, runs=3)
    return [f"{rate:,.0f}", f"{rate / TARGET_ROWS_A_SECOND:.1f}×", f"{peak_bytes() / 1e6:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--all-forms", action="store_true", help="at every size, which is slow")
    arguments = parser.parse_args()
    results = []
    for rows in arguments.rows:
        log = simulated_log(rows)
        small = rows <= MAX_ROWS_OF_SLOW_FORMS or arguments.all_forms
        for form, write in (FORMS | SLOW_TO_WRITE if small else FORMS).items():
            with tempfile.TemporaryDirectory() as folder:
                write(log, path := Path(folder, "log"))
                results.append([form, f"{rows:,}", *in_own_process(measure, path, rows)])
    print(table(["Input", "Rows", "Rows a second", "Against 1M a second", "Peak"], results))


if __name__ == "__main__":
    main()
