"""The `antrail` command, run as users run it."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks import http_load
from benchmarks.measure import median_seconds

ANTRAIL = Path(sys.executable).with_name("antrail")


def command_seconds(runs: int, *arguments: str | Path) -> float:
    run = partial(subprocess.run, [ANTRAIL, *arguments], check=True, capture_output=True)
    return median_seconds(run, runs)


@contextmanager
def serve(state: Path, *options: str) -> Iterator[int]:
    """Yields the port, once the service has applied an event."""
    command = [ANTRAIL, "serve", "--state", state, "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            ports = (re.search(r"http://.*:(\d+)", line) for line in process.stderr)
            port = int(next(filter(None, ports))[1])
            warm = http_load.post("/v1/events?wait=true", b'{"user": "u0", "item": "p0"}')
            http_load.send(port, [warm], 1, connections=1, patience=120)
            yield port
        finally:
            process.kill()
