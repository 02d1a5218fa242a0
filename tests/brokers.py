"""The Kafka broker for tests: ANTRAIL_KAFKA, else a container, else Kafka's own jars."""

import os
import shutil
import subprocess
import uuid
from types import SimpleNamespace

import pytest

from deploy.broker.local import LocalBroker, free_port

IMAGE = "confluentinc/cp-kafka:7.9.0"
PASSWORD = "correct-horse"
SECURE_LISTENERS = """
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller_port,\\
  SSL://127.0.0.1:{ssl},SASL_SSL://127.0.0.1:{sasl_ssl}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location={folder}/keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location={folder}/certificate.pem
ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=\\
  org.apache.kafka.common.security.plain.PlainLoginModule required user_shop="{password}";
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\\
  org.apache.kafka.common.security.scram.ScramLoginModule required;
"""


def docker_runs():
    command = ["docker", "info"]
    return shutil.which("docker") and subprocess.run(command, capture_output=True).returncode == 0


def require_java():
    if not (shutil.which("java") and shutil.which("mvn")):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("this test starts Kafka from its jars, which needs Java 25 and Maven 3.10")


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
    """A broker that a test may stop and start. It also has listeners that need credentials."""
    require_java()
    folder = tmp_path_factory.mktemp("broker")
    ports = {"ssl": free_port(), "sasl_ssl": free_port()}
    certificate, key = self_signed(folder)
    (folder / "keystore.pem").write_text(key.read_text() + certificate.read_text())
    extra = SECURE_LISTENERS.format(folder=folder, password=PASSWORD, **ports)
    with LocalBroker(folder, extra=extra) as started:
        started.secure = {name.upper(): f"127.0.0.1:{port}" for name, port in ports.items()}
        started.certificate, started.key = str(certificate), str(key)
        yield started


def self_signed(folder):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


@pytest.fixture
def prefix():
    """A value for kafka.prefix that no other test has."""
    return f"test-{uuid.uuid4().hex[:12]}"
