"""Apache Kafka from its own jars, with no Docker. It needs Java 25 and Maven 3.10.

python -m deploy.broker.local start|stop
"""

import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Self

import psutil
from filelock import FileLock
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build" / "broker"
JARS = BUILD / "jars"

_CLUSTER_ID = "YW50cmFpbC1sb2NhbC0wMQ"
# A short-lived broker does better without the optimising compiler and the parallel collector.
_JAVA = ["java", "-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{JARS}/*"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def fetch_jars() -> None:
    pom, fetched = HERE / "pom.xml", JARS / "pom.xml"
    JARS.mkdir(parents=True, exist_ok=True)
    # Tests start brokers from several processes.
    with FileLock(BUILD / "jars.lock"):
        if fetched.exists() and fetched.read_bytes() == pom.read_bytes():
            return
        for jar in JARS.glob("*.jar"):
            jar.unlink()
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={JARS}"]
        subprocess.run(["mvn", "-q", "-B", "-f", pom, *goal], check=True, stdout=sys.stderr)
        fetched.write_bytes(pom.read_bytes())


class LocalBroker:
    """Keeps its data and its output in `folder`. `extra` lines override server.properties."""

    def __init__(self, folder: Path, port: int | None = None, extra: str = "") -> None:
        self.port = port or free_port()
        self.controller_port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._folder = folder
        self._extra = extra

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop(kill=True)

    def start(self) -> None:
        fetch_jars()
        config = self._configure()
        with (self._folder / "broker.log").open("a") as output:
            if not (self._folder / "data" / "meta.properties").exists():
                tool = ["kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", config]
                subprocess.run([*_JAVA, *tool], check=True, stdout=output, stderr=output)
            command = [*_JAVA, "kafka.Kafka", config]
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        (self._folder / "pid").write_text(str(process.pid))
        self._await_metadata(process)

    def stop(self, *, kill: bool = False) -> None:
        if process := self.process():
            process.kill() if kill else process.terminate()
            while self.process():
                time.sleep(0.05)

    def process(self) -> psutil.Process | None:
        """The broker of this folder, if it runs. Its number may have passed to another program."""
        with suppress(FileNotFoundError, psutil.Error):
            process = psutil.Process(int((self._folder / "pid").read_text()))
            if str(self._folder / "server.properties") in process.cmdline():
                return process
        return None

    def _configure(self) -> str:
        self._folder.mkdir(parents=True, exist_ok=True)
        template = Template((HERE / "server.properties").read_text() + self._extra)
        ports = {"port": self.port, "controller_port": self.controller_port}
        config = self._folder / "server.properties"
        config.write_text(template.substitute(ports, data=self._folder / "data"))
        return str(config)

    def _await_metadata(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, KafkaError):
                socket.create_connection(("127.0.0.1", self.port)).close()
                with KafkaAdminClient(bootstrap_servers=self.address, reconnect_backoff_max_ms=200):
                    return
            time.sleep(0.2)
        process.kill()
        raise RuntimeError(f"Kafka did not start. See {self._folder / 'broker.log'}.")


def main(action: str) -> None:
    broker = LocalBroker(BUILD / "local", port=9092)
    if action == "stop":
        broker.stop()
        return
    if not broker.process():
        try:
            socket.create_server(("127.0.0.1", broker.port)).close()
        except OSError:
            sys.exit(f"Another program listens on {broker.address}.")
        broker.start()
    print(f"Kafka is at {broker.address}. `make broker-stop` ends it.")


if __name__ == "__main__":
    main(sys.argv[1])
