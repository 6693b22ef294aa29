"""A real binary and real servers, with a state of their own for each test."""

import os
import pathlib
import re
import subprocess
import tempfile
import time
import unittest
from unittest import mock

PROJECT = pathlib.Path(__file__).resolve().parents[2]
BINARY = os.path.abspath(os.environ["AGTSBX_TEST_BINARY"])
NEEDS_APPROVAL = "actions: {deploy.x: {ring: 2, approval: true}}\n"


def eventually(probe):
    """The first true answer. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + 60
    while not (answer := probe()):
        if time.monotonic() > deadline:
            raise AssertionError("it never happened")
        time.sleep(0.02)
    return answer


def agtsbx(*arguments):
    return subprocess.run([BINARY, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name).resolve()
        for name in ("workspace", "home", "bin"):
            (self.folder / name).mkdir()
        (self.folder / "bin/agtsbx").symlink_to(BINARY)
        environment = mock.patch.dict(os.environ, clear=True, values={
            "PATH": f"{self.folder}/bin:/usr/bin:/bin", "HOME": f"{self.folder}/home",
            "AGTSBX_STATE_DIR": f"{self.folder}/state", "AGTSBX_LOG_DIR": f"{self.folder}/log"})
        environment.start()
        self.addCleanup(environment.stop)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder / "workspace")

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    def serve(self, *options):
        """Starts a server, and returns its URL."""
        handle, log = tempfile.mkstemp(dir=self.folder)
        place = [] if "--socket" in options else ["--port", "0"]
        server = subprocess.Popen([BINARY, "serve", "--drain-timeout", "1ms", *place, *options], stderr=handle)
        os.close(handle)
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)

        def announced():
            said = pathlib.Path(log).read_text()
            self.assertIsNone(server.poll(), said)
            return re.search(r"^agtsbx: listening on (\S+)\n", said, re.MULTILINE)
        return eventually(announced)[1]
