import json

from typer.testing import CliRunner

from antrail.cli.main import app


def replay(*arguments):
    result = CliRunner().invoke(app, ["replay", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_movietweetings_gives_the_same_lists_through_kafka_as_embedded(on_kafka, real_logs):
    ratings, out = real_logs / "movietweetings" / "ratings.dat", on_kafka.folder / "lists.jsonl"
    replay(ratings, "--state", on_kafka.folder / "direct", "--out", out)
    expected = {
        ":".join(filter(None, [ranked["kind"], ranked["id"]])): [e["item"] for e in ranked["items"]]
        for ranked in map(json.loads, out.read_text().splitlines())
    }
    with on_kafka.serving():
        replay(ratings, "--wait", *on_kafka.arguments())
    assert len(expected) > 25_000
    assert on_kafka.lists() == expected
    direct = on_kafka.checkpoint(on_kafka.folder / "direct").snapshot()
    assert on_kafka.checkpoint().snapshot().differences(direct) == []
