"""tabq in processes of its own."""

import os
import re
import signal
import subprocess
import sys
import textwrap
import time
import uuid
from pathlib import Path

TABQ = [sys.executable, "-m", "tabq"]


def tabq_with(constants):
    """The command, with some constants changed, as {"module.NAME": value}."""
    return tabq_after(f"""
from importlib import import_module

for path, value in {constants!r}.items():
    module, name = path.rsplit(".", 1)
    module = import_module(module)
    old = getattr(module, name)
    setattr(module, name, old._replace(most=value) if hasattr(old, "most") else value)
""")


def python(script, *arguments, **environment):
    """What a script prints. It has to end soon, and without a complaint."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    with subprocess.Popen(
        command,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output, complaints = process.communicate(timeout=90)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # with any workers that it has forked
            raise
    assert process.returncode == 0 and "Traceback" not in complaints, complaints
    return output


def tabq_after(preparation):
    """The command, in a process that has run some code first."""
    script = f"{textwrap.dedent(preparation)}\nfrom tabq.cli import main\nmain()"
    return [sys.executable, "-c", script]


def until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Server:
    """`tabq serve` on loopback, on free ports unless the options name others."""

    def __init__(self, database, folder, *options, command=TABQ, **environment):
        self.database, self._log = str(database), folder / f"{uuid.uuid4().hex}.log"
        self._command = [*command, "serve", "--database", self.database]
        self._options, self._environment = list(map(str, options)), os.environ | environment
        self._ports = "0", "0"
        self.start()

    def start(self, **environment):
        """After a stop, on the same ports, and with an empty log."""
        self._environment |= environment
        ports = "--grpc-port", self._ports[0], "--http-port", self._ports[1]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*self._command, *ports, *self._options], stderr=log, env=self._environment
            )
        try:
            until(lambda: "REST: " in self.log or self.process.poll() is not None)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.kill()
            raise
        self.address = re.search(r"gRPC: (\S+)", self.log)[1]
        self.url = re.search(r"REST: (\S+)", self.log)[1]
        self._ports = self.address.rpartition(":")[2], self.url.rpartition(":")[2]

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
