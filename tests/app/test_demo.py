from typer.testing import CliRunner

from antrail.cli.main import app


def test_the_demo_lists_follow_tastes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["demo"], catch_exceptions=False)
    _, *sections = [section.splitlines() for section in result.stdout.strip().split("\n\n")]
    first, second, companions, _, newcomer = sections
    for heading, *lines in (first, second):
        assert sum(line[28:].split()[0] in heading for line in lines) >= 3
    assert sum("Coffee" in line for line in companions[1:]) >= 3
    assert sum("Painting" in line for line in newcomer[1:]) >= 3
    assert not list(tmp_path.iterdir())
