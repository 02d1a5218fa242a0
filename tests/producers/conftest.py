import pytest

from antrail.eventlog.formats.batch import Kind
from antrail.producers.files.options import ReadOptions
from antrail.producers.files.reader import read_events


class Reading:
    def __init__(self, files):
        self.files = files
        self.summary = files.summary
        self.skips = {text: why.rows for text, why in files.summary.reasons.items() if why.rows}

    def __getitem__(self, column):
        return self.files.table()[column].to_pylist()

    @property
    def events(self):
        kinds = [Kind(kind).name.lower() for kind in self["kind"]]
        return list(zip(self["user"], kinds, self["item"], strict=True))


@pytest.fixture
def read_paths():
    return lambda *paths, **options: Reading(read_events(paths, ReadOptions(**options)))


@pytest.fixture
def read(tmp_path, read_paths):
    def read_content(content, **options):
        path = tmp_path / "events"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_paths(path, **options)

    return read_content
