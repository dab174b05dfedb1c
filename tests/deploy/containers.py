"""Stands in for a container engine: runs a container's own command and environment as a local process.

Only addresses and paths are changed, to loopback and to a temporary folder.
"""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.processes import TiedProcess, free_port, wait_until
from tests.support.tools import ROOT
from tests.support.workers import environment


def dockerfile_stages():
    """The instructions of each stage of the Dockerfile, as (name, rest of the line)."""
    text = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")
    return [re.findall(r"^([A-Z]+) (.*)", stage, re.M) for stage in text.split("\nFROM ")[1:]]


IMAGE = dict(dockerfile_stages()[-1])
IMAGE_VARIABLES = dict(pair.split("=") for pair in shlex.split(IMAGE["ENV"]))


def replaced(text, changes):
    """Apply all the changes in one pass, the longest first."""
    pattern = "|".join(map(re.escape, sorted(changes, key=len, reverse=True)))
    return re.sub(pattern, lambda found: str(changes[found[0]]), text)


class Container:
    def __init__(self, command, variables, changes, log):
        self.log = log
        self._changes = {"0.0.0.0": "127.0.0.1"} | changes
        self._variables = environment({}) | {name: self.local(value) for name, value in variables.items()}
        with log.open("w") as output:
            self.process = TiedProcess(map(self.local, command), env=self._variables, stdout=output, stderr=output)

    def local(self, text):
        return replaced(text, self._changes)

    def execute(self, command):
        return subprocess.run(map(self.local, command), env=self._variables, capture_output=True, text=True)

    def wait_for(self, condition, what):
        def holds():
            assert self.process.poll() is None, self.log.read_text()[-4000:]
            return condition()

        return wait_until(holds, f"{what} (see {self.log})", seconds=240, interval=0.3)

    def stop(self, grace_seconds):
        """SIGTERM, then the exit status."""
        self.process.terminate()
        return self.process.wait(grace_seconds)


class Engine(contextlib.ExitStack):
    """Ends all its containers when its `with` block does."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.changes = {}
        self._count = 0

    def run(self, command, variables, changes=None):
        self._count += 1
        log = self.folder / f"container-{self._count}.log"
        container = Container(command, variables, self.changes | (changes or {}), log)
        self.enter_context(container.process)
        return container

    def run_image(self, arguments, variables):
        """Run our image, with this Python environment for its own, whose kernels are compiled already."""
        port = free_port()
        variables = IMAGE_VARIABLES | variables
        del variables["NUMBA_CACHE_DIR"]
        changes = {IMAGE["EXPOSE"]: port, "/opt/gsilof/bin": Path(sys.executable).parent, "$PATH": os.environ["PATH"]}
        container = self.run(
            json.loads(IMAGE["ENTRYPOINT"]) + (arguments or json.loads(IMAGE["CMD"])), variables, changes
        )
        container.port = port
        return container
