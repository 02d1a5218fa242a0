import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.brokers", "tests.sites", "tests.servers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_logs():
    if "ANTRAIL_DATA" not in os.environ:
        pytest.skip("set ANTRAIL_DATA to the folder of public logs to run this test")
    return Path(os.environ["ANTRAIL_DATA"]).resolve()
