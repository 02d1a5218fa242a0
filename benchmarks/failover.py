"""Three workers on a real broker, one of which is killed: how long do lists wait?

Every like is a new user's, so each one must lead to a list.
"""

import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from antrail.cli.serve import open_log
from antrail.eventlog.logs.protocol import Log, Message, Topic
from antrail.settings import Settings
from benchmarks.commands import ANTRAIL
from deploy.broker.local import LocalBroker

LIKES_A_ROUND = 24
TARGET_SECONDS = 15


class Probe:
    def __init__(self, log: Log) -> None:
        self._log = log
        self.reader = log.reader(Topic.LISTS)
        self.reader.seek(log.starts(Topic.LISTS))
        self._users = 0

    def run(self, seconds: float) -> tuple[float, Counter[bytes]]:
        """Send likes for this long. Returns the longest wait, and the lists of each worker."""
        sent: dict[bytes | None, float] = {}
        longest, writers, end = 0.0, Counter[bytes](), time.monotonic() + seconds
        while sent or time.monotonic() < end:
            if time.monotonic() < end:
                users = range(self._users, self._users + LIKES_A_ROUND)
                self._users = users.stop
                sent |= {b"user:%d" % user: time.monotonic() for user in users}
                likes = [b'{"user": %d, "item": %d}' % (user, user % 50) for user in users]
                self._log.append([Message(Topic.EVENTS, like) for like in likes])
            time.sleep(0.1)
            for records in self.reader.poll(0.01).values():
                for record in (record for record in records if record.key in sent):
                    longest = max(longest, time.monotonic() - sent.pop(record.key))
                    writers[dict(record.headers)["writer"]] += 1
            assert time.monotonic() < end + 120, "some lists never came"
        return longest, writers

    def await_writers(self, count: int) -> None:
        assert any(len(self.run(1)[1]) == count for _ in range(120)), "a worker did not start"


def start_worker(stack: ExitStack, address: str, folder: Path) -> subprocess.Popen[bytes]:
    command = [ANTRAIL, "serve", "--port", "0", "--kafka", address, "--state", folder]
    process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(process.kill)
    return process


def main() -> None:
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = stack.enter_context(LocalBroker(root / "broker")).address
        log = stack.enter_context(open_log(root, address, Settings()))
        workers = [start_worker(stack, address, root / name) for name in "abc"]
        probe = Probe(log)
        stack.enter_context(closing(probe.reader))
        probe.await_writers(3)
        longest, writers = probe.run(5)
        shares = ", ".join(f"{count / writers.total():.0%}" for count in writers.values())
        print(f"Three workers: shares of the lists {shares}; longest wait {longest:.1f} s")
        # Each in turn, so that one of the kills also takes the sequencer.
        for name, worker in zip("abc", workers, strict=True):
            worker.kill()
            longest, _ = probe.run(3)
            print(f"Worker {name} killed: longest wait {longest:.1f} s, target {TARGET_SECONDS} s")
            start_worker(stack, address, root / name)
            probe.await_writers(3)


if __name__ == "__main__":
    main()
