"""tabq in processes of its own."""

import os
import re
import subprocess
import sys
import time
import uuid

TABQ = [sys.executable, "-m", "tabq"]


def until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Server:
    """`tabq serve` on loopback, on free ports unless the options name others."""

    def __init__(self, database, folder, *options, **environment):
        self.database, self._log = str(database), folder / f"{uuid.uuid4().hex}.log"
        ports = ["--grpc-port", "0", "--http-port", "0"]
        command = [*TABQ, "serve", "--database", self.database, *ports, *map(str, options)]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | environment)
        until(lambda: "REST: " in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.address = re.search(r"gRPC: (\S+)", self.log)[1]
        self.url = re.search(r"REST: (\S+)", self.log)[1]

    @property
    def log(self):
        return self._log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
