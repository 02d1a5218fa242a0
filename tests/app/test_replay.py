import csv
import json
import signal
from pathlib import Path

import msgspec
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from antrail.cli.main import app
from antrail.consumers.commands.export import TABLE_SCHEMA
from antrail.eventlog.common.errors import AntrailError
from antrail.producers.files import sorting
from antrail.producers.state_destination import StateDestination
from antrail.state.storage.saved_state import SavedState

START = 1_600_000_000
ROWS = [f"u{n % 7},i{n * n % 11},{START + n // 3 * 3600}" for n in range(60)] * 2
ROWS.sort(key=lambda row: row[-10:])


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("all.csv", ROWS)


def write(name, rows):
    Path(name).write_text("\n".join(["user,item,time", *rows]))
    return name


def run(*arguments, **options):
    return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)


def replay(*arguments, **options):
    return run("replay", *arguments, **options)


def assert_equals_one_replay_of_all():
    replay("all.csv", "--state", "clean")
    actual, clean = (SavedState(name).read().snapshot for name in ("antrail-state", "clean"))
    assert actual.differences(clean) == []


def test_the_summary_has_the_mapping_and_the_counts():
    summary = replay(write("some.csv", [*ROWS, ",i1,5"])).stdout
    assert "Columns: user=user,item=item,time=time\n" in summary
    assert "1  no user; first at some.csv:122\n" in summary
    assert "Applied 120 events\n" in summary


def test_a_repeated_replay_changes_nothing():
    replay("all.csv")
    summary = replay("-", input=Path("all.csv").read_text()).stdout
    assert "Applied 0 events\nLeft out 120: already applied\n" in summary
    assert_equals_one_replay_of_all()


@pytest.mark.parametrize(("first", "second"), [(ROWS[:50], ROWS), (ROWS[:60], ROWS[60:])])
def test_a_grown_export_or_a_new_day_adds_its_new_rows(first, second):
    replay(write("first.csv", first))
    replay(write("second.csv", second))
    assert_equals_one_replay_of_all()


def test_spans_add_up():
    assert "Applied 72 events" in replay("all.csv", "--until", "2020-09-14").stdout
    replay("all.csv", "--from", "2020-09-14")
    assert_equals_one_replay_of_all()


def test_an_interrupted_replay_resumes(monkeypatch):
    send = StateDestination.send

    def send_and_interrupt(destination, events):
        signal.raise_signal(signal.SIGINT)
        send(destination, events)

    with monkeypatch.context() as patched:
        patched.setattr(sorting, "BATCH_ROWS", 25)
        patched.setattr(StateDestination, "send", send_and_interrupt)
        assert replay("all.csv").exit_code == 130
    assert "Applied 95 events" in replay("all.csv").stdout
    assert_equals_one_replay_of_all()


def test_pacing_changes_nothing_but_the_time_taken():
    replay("all.csv", "--speed", "400000")
    assert_equals_one_replay_of_all()


def test_a_backfill_stops_and_offers_a_rebuild():
    old = f"u1,i1,{START - 90 * 86_400}"
    replay("all.csv")
    with pytest.raises(AntrailError, match=r"1 new event from over 30 days.*rebuild"):
        replay(write("grown.csv", [old, *ROWS]))
    assert_equals_one_replay_of_all()
    assert "Applied 1 event, 1 of them late" in replay("grown.csv", "--backfill").stdout
    assert "Applied 0 events" in replay("grown.csv").stdout


def test_a_dry_run_shows_events_and_writes_nothing():
    shown = replay("all.csv", "--dry-run").stdout
    assert '{"user":"u0","item":"i0","type":"like","time":"2020-09-13T12:26:40Z"}' in shown
    assert not Path("antrail-state").exists()


def test_ratings_that_are_all_refused_are_an_error():
    Path("ratings.csv").write_text("user,item,rating\na,x,9\n")
    with pytest.raises(AntrailError, match="Nothing was loaded"):
        replay("ratings.csv", "--set", "rating.scale=[1, 5]")


def test_the_catalogue_follows_the_last_file():
    for title, updated in [("Tea", 1), ("Tea", 0), ("Chai", 1), ("Tea", 1)]:
        Path("items.csv").write_text(f"item,title,genres\ni1,{title},Hot|Drink\n")
        assert f"Updated {updated} item" in replay("all.csv", "--items", "items.csv").stdout
        assert SavedState("antrail-state").load().engine.title("i1") == title


@pytest.mark.parametrize("group_rows", [7, 1 << 16])
def test_the_export_formats_agree_with_the_read_commands(group_rows, monkeypatch):
    monkeypatch.setattr("antrail.consumers.commands.export._GROUP_ROWS", group_rows)
    lists = [json.loads(line) for line in replay("all.csv", "--out", "-").stdout.splitlines()]
    assert len(lists) == 1 + 7 + 6
    assert json.loads(run("recommend", "u1", "--json").stdout) in lists
    assert json.loads(run("similar", "i1", "--json").stdout) in lists
    rows = [
        {**each, "rank": rank, **entry}
        for each in lists
        for rank, entry in enumerate(each.pop("items"), 1)
    ]
    run("export", "lists.parquet")
    assert msgspec.to_builtins(pq.read_table("lists.parquet").to_pylist()) == rows
    run("export", "lists.csv")
    with Path("lists.csv").open(encoding="utf-8-sig") as file:
        for cells, row in zip(csv.DictReader(file), rows, strict=True):
            assert float(cells.pop("score")) == row.pop("score")
            assert cells == {name: str(value or "") for name, value in row.items()}


def test_lists_without_items_export_as_a_table_without_rows():
    Path("items.csv").write_text("item,available\ni1,false\n")
    replay(write("one.csv", ["u1,i1,5"]), "--items", "items.csv")
    for ending in ("csv", "parquet"):
        run("export", f"lists.{ending}")
    assert Path("lists.csv").read_text("utf-8-sig").split() == [",".join(TABLE_SCHEMA.names)]
    assert pq.read_table("lists.parquet") == TABLE_SCHEMA.empty_table()


def test_csv_holds_no_formulas():
    replay(write("odd.csv", ["@a,=1+1,5", "-12,x;=2,5"]), "--out", "lists.csv")
    text = Path("lists.csv").read_text("utf-8")
    assert all(cell in text for cell in ('"\'@a"', '"\'=1+1"', '"-12"', '"x;=2"'))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "no file or folder missing.csv"),
        (["all.csv", "--out", "all.csv"], "one of the inputs"),
        (["all.csv", "--out", "lists.xml"], "must end in"),
        (["all.csv", "--speed", "0"], "positive"),
        (["all.csv", "--speed", "9", "--columns", "time="], "no times"),
        (["all.csv", "--types", "FOLLOW=love"], "one of like"),
        (["all.csv", "--columns", "user"], "takes pairs"),
        (["all.csv", "--from", "yesterday"], "Write it as"),
    ],
)
def test_mistakes_stop_before_any_state_is_made(arguments, message):
    with pytest.raises(AntrailError, match=message):
        replay(*arguments)
    assert not Path("antrail-state").exists()


def item_ids(path):
    lists = map(json.loads, Path(path).read_text().splitlines())
    return [(each["id"], [entry["item"] for entry in each["items"]]) for each in lists]


def test_a_running_service_counts_a_replay_once_and_refuses_a_backfill(site):
    year = write("year.csv", [f"u1,i1,{START - 365 * 86_400}", *ROWS])
    replay(year, "--out", "direct.jsonl")
    with site.serving() as service:
        replay(
            write("part.csv", [f"u1,i1,{START - 365 * 86_400}", *ROWS[:50]]),
            "--wait",
            *site.arguments(),
        )
        replay(year, "--wait", "--out", "served.jsonl", *site.arguments())
        with pytest.raises(AntrailError, match="backfill"):
            replay(write("old.csv", ["u2,i2,1500000000"]), "--wait", *site.arguments())
        assert service.engine.events == 121
    assert item_ids("served.jsonl") == item_ids("direct.jsonl")


def test_a_served_folder_is_fed_only_on_request(embedded):
    with embedded.serving() as service:
        with pytest.raises(AntrailError, match=r"in use.*add --wait"):
            replay("all.csv", *embedded.arguments())
        replay("all.csv", "--speed", "400000", *embedded.arguments())
        embedded.settle()
        assert service.engine.events == 120


@pytest.mark.parametrize(
    ("game", "first", "last"),
    [
        ("Dota 2", ("Warframe", 2.77), ("Magicka Wizard Wars", 1.12)),
        ("Counter-Strike Global Offensive", ("Team Fortress 2", 25.94), ("Portal 2", 15.51)),
        (
            "The Elder Scrolls V Skyrim",
            ("The Elder Scrolls V Skyrim - Dawnguard", 49.67),
            ("Fallout New Vegas", 26.99),
        ),
    ],
)
def test_steam_gives_the_lcf_papers_item_lists(steam_state, game, first, last):
    ranked = run("similar", game, "--state", steam_state, "--model", "lcf", "--json").stdout
    percentages = [(e["item"], round(100 * e["score"], 2)) for e in json.loads(ranked)["items"]]
    assert (percentages[0], percentages[9]) == (first, last)


@pytest.fixture(scope="module")
def steam_state(real_logs, tmp_path_factory):
    state = str(tmp_path_factory.mktemp("steam"))
    replay(str(real_logs / "steam"), "--columns", "user=1,item=2,type=3", "--state", state)
    return state
