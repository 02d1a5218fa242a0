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
        assert self.process.poll() is None, self.output.read_text()[-3000:]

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
