"""One event means the same at every door."""

import csv
import json
import warnings
from collections import Counter
from functools import partial

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from confluent_kafka import Producer

from antrail.eventlog.common.errors import AntrailError
from antrail.eventlog.formats.batch import EVENT_SCHEMA, Kind
from antrail.eventlog.formats.events import now
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.reader import read_events
from antrail.producers.frames import ObjectReader, SkippedRowsWarning
from antrail.settings import build_settings
from tests.eventlog.fields.cases import CASES, SETTINGS, TIME, Asked, Refused
from tests.servers import serving
from tests.sites import eventually

EVENT_SETTINGS = build_settings(SETTINGS).events
EVENTS = [event for event, _ in CASES]
ROWS = [row for _, rows in CASES if isinstance(rows, list) for row in rows]
REASONS = {n: why[0] for n, (_, why) in enumerate(CASES) if not isinstance(why, list)}


def spelled(rows):
    return [
        json.dumps({k: v for k, v in row.items() if v is not None}, sort_keys=True) for row in rows
    ]


def expected(rows):
    return spelled(pa.RecordBatch.from_pylist(rows, EVENT_SCHEMA).to_pylist())


def dotted(event):
    return (
        pd.json_normalize(event).astype(object).iloc[0].to_dict() if has_objects(event) else event
    )


def has_objects(event):
    return any(isinstance(value, dict) for value in event.values())


def write_csv(event, path):
    cells = {k: json.dumps(v) if isinstance(v, list) else v for k, v in dotted(event).items()}
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([cells, cells.values()])


def write_json_lines(event, path):
    path.write_text(json.dumps(event) + "\n")


def write_json_array(event, path):
    path.write_text(json.dumps([event], indent=2))


def write_parquet(event, path):
    pyarrow.parquet.write_table(pa.Table.from_pylist([event]), path)


def through_file(write, event, folder):
    write(event, folder / "log")
    return read_events([folder / "log"], ReadOptions(events=EVENT_SETTINGS)).table()


def through_python(make, event, _):
    with warnings.catch_warnings(action="error", category=SkippedRowsWarning):
        warnings.filterwarnings("ignore", "Left out|Cut")
        return pa.Table.from_batches(ObjectReader(EVENT_SETTINGS).read(make([event])), EVENT_SCHEMA)


DOORS = {
    "csv": partial(through_file, write_csv),
    "json lines": partial(through_file, write_json_lines),
    "json array": partial(through_file, write_json_array),
    "parquet": partial(through_file, write_parquet),
    "pandas": partial(through_python, pd.DataFrame),
    "polars": partial(through_python, pl.DataFrame),
    "dicts": partial(through_python, list),
}


@pytest.mark.parametrize(("event", "meaning"), CASES, ids=[json.dumps(e)[:90] for e in EVENTS])
def test_files_frames_and_dicts(event, meaning, tmp_path):
    for name, door in DOORS.items():
        try:
            rows, message = spelled(door(event, tmp_path).to_pylist()), ""
        except AntrailError as error:
            rows, message = [], str(error)
        if isinstance(meaning, list):
            assert rows == expected(meaning), f"{name}: {message}"
        else:
            assert not rows, name
            assert any(words and words in message for words in meaning), f"{name}: {message}"
        if name != "dicts" and isinstance(meaning, Asked):
            assert "Skipped" not in message, name


def test_a_json_file_of_many_shapes(tmp_path):
    """A file's events all have times or none, so those that have none of their own get one."""
    timed = {"time", "timestamp", "ts", "created_at", "InvoiceDate", "date", "event_date", "year"}
    timed |= {"viewed_at", "event_ts"}
    cases = [
        (event | {"time": TIME}, meaning)
        for event, meaning in CASES
        if timed.isdisjoint(event) and not isinstance(meaning, Asked)
    ]
    (tmp_path / "log").write_text("".join(json.dumps(event) + "\n" for event, _ in cases))
    files = read_events([tmp_path / "log"], ReadOptions(events=EVENT_SETTINGS))
    rows = [row | {"time": TIME} for _, rows in cases if isinstance(rows, list) for row in rows]
    assert spelled(files.table().to_pylist()) == expected(rows)
    assert files.summary.skipped == sum(isinstance(m, Refused) or not m for _, m in cases)


def assert_journal_holds_the_rows(site, began, copies):
    """The events that have no time took that of their arrival."""
    eventually(lambda: len(site.journal()) >= copies * len(ROWS))
    rows = site.journal().select(EVENT_SCHEMA.names).to_pylist()
    rows = [row | {"time": None} if row["time"] >= began - 1000 else row for row in rows]
    # A live forget takes effect after all that precedes it, whatever its time.
    wanted = [row | {"time": None} if row["kind"] == Kind.FORGET else row for row in ROWS]
    assert Counter(spelled(rows)) == Counter(expected(wanted) * copies)


def assert_reasons(reasons):
    assert reasons.keys() == REASONS.keys()
    for index, words in REASONS.items():
        assert words in reasons[index], EVENTS[index]


def test_http_one_at_a_time_in_an_array_and_in_lines(embedded):
    def refused(body, first=0):
        receipt = server.post("/v1/events?wait=false", content=body).json()
        return {first + each["index"]: each["reason"] for each in receipt["refused"]}

    began = now()
    with serving(embedded.state, SETTINGS) as server:
        lines = list(map(json.dumps, EVENTS))
        alone = [refused(line, index) for index, line in enumerate(lines)]
        assert_reasons({index: reason for some in alone for index, reason in some.items()})
        assert_reasons(refused(json.dumps(EVENTS)))
        assert_reasons(refused("\n".join(lines)))
        assert_journal_holds_the_rows(embedded, began, copies=3)


def test_kafka_one_to_a_record_and_in_an_array(on_kafka, prefix):
    began, producer = now(), Producer({"bootstrap.servers": on_kafka.kafka})
    for event in EVENTS:
        producer.produce(f"{prefix}.events", json.dumps(event), partition=0)
    producer.produce(f"{prefix}.events", json.dumps(EVENTS), partition=1)
    assert producer.flush(30) == 0
    with on_kafka.serving(SETTINGS):
        on_kafka.settle()
    assert_journal_holds_the_rows(on_kafka, began, copies=2)
    sources = {
        (r.source.partition, r.source.offset + r.source.index): r for r in on_kafka.rejects()
    }
    for partition in (0, 1):
        assert_reasons({n: r.reason for (part, n), r in sources.items() if part == partition})
