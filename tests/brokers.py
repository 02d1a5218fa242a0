"""The Kafka broker for tests: ANTRAIL_KAFKA, else a container, else Kafka's own jars."""

import os
import shutil
import subprocess
import uuid
from types import SimpleNamespace

import pytest

from deploy.broker.local import LocalBroker

IMAGE = "confluentinc/cp-kafka:7.9.0"


def docker_runs():
    command = ["docker", "info"]
    return shutil.which("docker") and subprocess.run(command, capture_output=True).returncode == 0


def require_java():
    if not (shutil.which("java") and shutil.which("mvn")):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("this test starts Kafka from its jars, which needs Java 17 and Maven")


@pytest.fixture(scope="session")
def broker(request):
    """Has the `address` of a broker that the tests share. Use it with `prefix`."""
    if "ANTRAIL_KAFKA" in os.environ:
        yield SimpleNamespace(address=os.environ["ANTRAIL_KAFKA"])
    elif docker_runs():
        from testcontainers.kafka import KafkaContainer

        with KafkaContainer(IMAGE).with_kraft() as container:
            yield SimpleNamespace(address=container.get_bootstrap_server())
    else:
        yield request.getfixturevalue("own_broker")


@pytest.fixture(scope="session")
def own_broker(tmp_path_factory):
    """A broker that a test may stop and start."""
    require_java()
    with LocalBroker(tmp_path_factory.mktemp("broker")) as started:
        yield started


@pytest.fixture
def prefix():
    """A value for kafka.prefix that no other test has."""
    return f"test-{uuid.uuid4().hex[:12]}"
