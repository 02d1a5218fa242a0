"""Reading, sorting and fingerprinting files, and reading the small batches that arrive live.

Each file holds simulated events in random order and is read in a process of its own, whose peak
memory is shown. `--rows` chooses the sizes. Files of other shapes have 100,000 rows.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from antrail.eventlog.codecs.decoding import EventDecoder
from antrail.eventlog.formats.event_types import EventSettings
from antrail.producers.files.reader import read_catalogue, read_events
from antrail.producers.frames import ObjectReader
from benchmarks.markdown import table
from benchmarks.measure import in_own_process, median_seconds, peak_bytes

TARGET_ROWS_A_SECOND = 1_000_000
MAX_ROWS_OF_SLOW_FORMS = 1_000_000
SHAPED_ROWS = 100_000
PAGE_ITEMS = 10
SMALL_FILE_ROWS = 2000
CALL_ROWS = 1000
GENRES = ["Action", "Comedy", "Drama", "Horror", "Romance", "Thriller", "War", "Western"]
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
        file.writelines(
            map(line.format, *(column.to_pylist() for column in log.columns), strict=True)
        )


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


Event = dict[str, Any]


def likes(log: pa.Table) -> list[Event]:
    return log.rename_columns(["user", "item", "type", "time"]).to_pylist()


def entry(like: Event, number: int) -> Event:
    genres = [genre for bit, genre in enumerate(GENRES) if number >> bit & 1]
    return {"item": like["item"], "title": f"Film {number}", "categories": genres[:3]}


def entries(log: pa.Table) -> list[Event]:
    return [entry(like, n) | {"type": "item"} for n, like in enumerate(likes(log))]


def shown_items(log: pa.Table) -> list[list[str]]:
    """A page for each row, which begins with the row's item."""
    items = log["item_id"].to_numpy()
    return np.column_stack([np.roll(items, slot) for slot in range(PAGE_ITEMS)]).tolist()


def among_likes(log: pa.Table, others: list[Event], every: int) -> list[Event]:
    return [
        like if n % every else other | {"time": like["time"]}
        for n, (like, other) in enumerate(zip(likes(log), others, strict=True))
    ]


def impressions(log: pa.Table) -> list[Event]:
    pairs = zip(log["user_id"].to_pylist(), shown_items(log), strict=True)
    return [{"user": user, "items": items, "type": "impression"} for user, items in pairs]


def write_pages(log: pa.Table, path: Path, clicked: Any) -> None:
    shown = list(map("|".join, shown_items(log)))
    pages = {"user": log["user_id"], "time": log["timestamp"], "shown": shown, "clicked": clicked}
    write_csv(pa.table(pages), path)


def write_personalize(log: pa.Table, path: Path) -> None:
    log = log.append_column("impression", pa.array(map("|".join, shown_items(log))))
    write_csv(log.rename_columns(list(map(str.upper, log.column_names))), path)


def write_catalogue(log: pa.Table, path: Path) -> None:
    rows = [each | {"categories": "|".join(each["categories"])} for each in entries(log)]
    write_csv(pa.Table.from_pylist(rows).drop_columns("type"), path)


def write_small_files(log: pa.Table, path: Path) -> None:
    path.mkdir()
    for start in range(0, len(log), SMALL_FILE_ROWS):
        write_csv(log.slice(start, SMALL_FILE_ROWS), path / f"{start}.csv.gz", "gzip")


def write_events(events: list[Event], path: Path) -> None:
    path.write_text("".join(json.dumps(event) + "\n" for event in events))


CATALOGUE = "CSV, a catalogue"
SHAPES: dict[str, Callable[[pa.Table, Path], object]] = {
    "CSV, pages with clicked ids": lambda log, path: write_pages(log, path, log["item_id"]),
    "CSV, pages with flags": lambda log, path: write_pages(
        log, path, ["1" + "|0" * (PAGE_ITEMS - 1)] * len(log)
    ),
    "CSV, Amazon Personalize with impressions": write_personalize,
    CATALOGUE: write_catalogue,
    f"CSV, gzip, {SMALL_FILE_ROWS:,} rows a file": write_small_files,
    "JSON Lines, entries among likes": lambda log, path: write_events(
        among_likes(log, entries(log), every=20), path
    ),
    "JSON Lines, `items` among likes": lambda log, path: write_events(
        among_likes(log, impressions(log), every=3), path
    ),
    "JSON array": lambda log, path: path.write_text(json.dumps(likes(log), indent=1)),
}


def measure(path: Path, rows: int, form: str) -> list[str]:
    def read() -> None:
        files = read_catalogue(path) if form == CATALOGUE else read_events([path])
        assert (files.summary.rows, files.summary.skipped) == (rows, 0)
        assert sum(map(len, files.batches())) >= rows

    rate = rows / median_seconds(read, runs=3)
    return [f"{rate:,.0f}", f"{rate / TARGET_ROWS_A_SECOND:.1f}×", f"{peak_bytes() / 1e6:.0f} MB"]


def file_row(form: str, write: Callable[[pa.Table, Path], object], log: pa.Table) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        write(log, path := Path(folder, "log"))
        return [form, f"{len(log):,}", *in_own_process(measure, path, len(log), form)]


def call_rows() -> list[list[str]]:
    """What `Recommender.learn` and a poll of Kafka spend before the models see an event."""
    log = simulated_log(CALL_ROWS)
    reader, decoder = ObjectReader(EventSettings()), EventDecoder(EventSettings())
    calls = {
        "pandas frame": partial(reader.read, log.to_pandas()),
        "Dicts": partial(reader.read, likes(log)),
    }
    extras = {"session_id": "s1", "page": "/home", "context": {"os": "ios"}}
    for name, events in {
        "likes": likes(log),
        "likes with other fields": [like | extras for like in likes(log)],
        "catalogue entries": entries(log),
        "`items` among likes": among_likes(log, impressions(log), every=3),
    }.items():
        records, times = [json.dumps(event).encode() for event in events], [None] * CALL_ROWS
        assert not decoder.decode_records(records, times).refusals
        calls[f"Records, {name}"] = partial(decoder.decode_records, records, times)
    rates = {name: CALL_ROWS / median_seconds(call, runs=101) for name, call in calls.items()}
    return [[name, f"{rate:,.0f}"] for name, rate in rates.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--all-forms", action="store_true", help="at every size, which is slow")
    arguments = parser.parse_args()
    results = []
    for rows in arguments.rows:
        log = simulated_log(rows)
        small = rows <= MAX_ROWS_OF_SLOW_FORMS or arguments.all_forms
        forms = FORMS | SLOW_TO_WRITE if small else FORMS
        results += [file_row(form, write, log) for form, write in forms.items()]
    log = simulated_log(SHAPED_ROWS)
    results += [file_row(form, write, log) for form, write in SHAPES.items()]
    print(table(["Input", "Rows", "Rows a second", "Against 1M a second", "Peak"], results))
    print()
    print(table([f"{CALL_ROWS:,} rows a call", "Rows a second"], call_rows()))


if __name__ == "__main__":
    main()
