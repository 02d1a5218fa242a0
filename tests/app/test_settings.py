import pytest

from antrail.eventlog.common.errors import AntrailError
from antrail.settings import read_settings


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_set_beats_environment_beats_file(tmp_path, monkeypatch):
    (tmp_path / "antrail.toml").write_text("[lists]\nlength = 3\n[events.types]\nfollow = 'like'")
    assert read_settings().lists.length == 3
    monkeypatch.setenv("ANTRAIL_LISTS_LENGTH", "4")
    assert read_settings().lists.length == 4
    settings = read_settings(["lists.length=5", "events.weights={buy = 3}"])
    assert settings.lists.length == 5
    assert settings.events.types == {"follow": "like"}
    assert settings.events.weights == {"buy": 3}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_file_in_another_encoding_is_named(tmp_path, encoding):
    (tmp_path / "antrail.toml").write_text("[events.types]\n'gefällt' = 'like'", encoding)
    with pytest.raises(AntrailError, match="UTF-8"):
        read_settings()


def test_a_password_in_brackets_stays_text(monkeypatch):
    monkeypatch.setenv("ANTRAIL_KAFKA_PASSWORD", "{s3cret]")
    assert read_settings().kafka.password == "{s3cret]"


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("lists.lenght=5", "Did you mean lists.length"),
        ("lists.length=0", "lists.length is not valid"),
        ("lists.length", "name=value"),
    ],
)
def test_a_wrong_setting_is_named(assignment, message):
    with pytest.raises(AntrailError, match=message):
        read_settings([assignment])
