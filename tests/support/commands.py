"""`settlement` as real processes."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.patience import PATIENCE_SECONDS, eventually


class Process:
    def __init__(self, arguments, folder, name):
        self.out, self.err = folder / f"{name}.out", folder / f"{name}.err"
        with self.out.open("w") as out, self.err.open("w") as err:
            self.popen = subprocess.Popen(
                [sys.executable, "-m", "settlement", *map(str, arguments)],
                stdout=out,
                stderr=err,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )

    def logged(self, event):
        """Wait for a server's log line."""

        def find():
            text = self.err.read_text()
            assert self.popen.poll() is None, text
            lines = (json.loads(line) for line in text.split("\n")[:-1] if line.startswith("{"))
            return next((line for line in lines if line["event"] == event), None)

        return eventually(find)

    def get(self, path):
        """From a worker's own port."""
        url = f"http://127.0.0.1:{self.logged('serving metrics')['port']}{path}"
        with build_opener(ProxyHandler({})).open(url, timeout=PATIENCE_SECONDS) as response:
            return response.read().decode()

    def exit_code(self):
        return self.popen.wait(PATIENCE_SECONDS)

    def terminate(self):
        self.popen.terminate()
        return self.exit_code()

    def kill(self):
        self.popen.kill()
        self.popen.wait()


@pytest.fixture
def start(environment, tmp_path):
    """Starts `settlement ...`. Whatever still runs when the test ends is killed."""
    started = []
    with ExitStack() as stack:

        def start(*arguments):
            started.append(Process(arguments, tmp_path, f"process-{len(started)}"))
            stack.callback(started[-1].kill)
            return started[-1]

        yield start
