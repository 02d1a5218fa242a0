"""`antrail serve` as a process that can be killed, paused and started again."""

import signal
import subprocess
import sys
from pathlib import Path

ANTRAIL = Path(sys.executable).with_name("antrail")


class WorkerProcess:
    def __init__(self, site, name, overrides=None):
        self.state = site.folder / name if site.kafka else site.state
        self.output = site.folder / f"{name}.log"
        self._command = [ANTRAIL, "serve", "--port", "0", *site.arguments(overrides, self.state)]
        self.process = None
        site.callback(self.kill)
        self.start()

    def start(self):
        with self.output.open("w") as output:
            self.process = subprocess.Popen(self._command, stdout=output, stderr=output)

    def check(self):
        """Like a supervisor, start it again if it found no broker. Any other exit is a failure."""
        if self.process.poll() is not None:
            output = self.output.read_text()
            assert "Kafka at" in output and "Serving" not in output, output[-3000:]  # noqa: PT018
            self.start()

    def is_serving(self):
        self.check()
        return "Serving" in self.output.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def wake(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.output.read_text()[-3000:]
