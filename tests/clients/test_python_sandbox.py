"""The Python client's live sandboxes, through the binary in $AGTSBX_TEST_BINARY and through its server."""

import json
import os
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from harness import NEEDS_APPROVAL, PROJECT, Case, agtsbx, eventually

sys.path.insert(0, str(PROJECT / "clients/python"))
from agtsbx import BadInput, FileError, Refused, Sandbox, Stopped, Throttled, Unavailable, Value  # noqa: E402

# Stands in for matplotlib, which the tests do not depend on.
PYPLOT = """
import sys, types
class Figure:
    def savefig(self, file, **how): file.write(b"\\x89PNG\\xff")
open_figures = [1]
sys.modules["matplotlib.pyplot"] = types.SimpleNamespace(
    get_fignums=lambda: list(open_figures), figure=lambda number: Figure(), close=lambda *which: open_figures.clear())
"""


def live_runs():
    return json.loads(agtsbx("ps", "--json"))


class BothWays:
    """What has to be alike. `way` has the keywords that choose it, and `defaults` are for a new sandbox."""

    def sandbox(self, **settings):
        box = Sandbox(**self.way, **self.defaults, **settings)
        self.addCleanup(box.stop)
        return box

    def test_it_keeps_its_state_until_the_block_ends(self):
        with self.sandbox() as box:
            box.run("echo kept >/tmp/f; cd /tmp; x=1", context="sh")
            self.assertEqual(box.run("cat f; echo $x", context="sh").stdout, "kept\n1\n")
            self.assertEqual(box.run("echo $x").stdout, "\n")
            with Sandbox.attach(box.name, **self.way) as again:
                self.assertEqual((again.run_id, again.run(["cat", "/tmp/f"]).stdout), (box.run_id, "kept\n"))
            result = box.run("cat; echo $A $PWD >&2; exit 125", stdin="é\0", env={"A": "b=c"}, workdir="/tmp")
            self.assertEqual((result.stdout, result.stderr, result.exit_code), ("é\0", "b=c /tmp\n", 125))
            self.assertEqual(box.run(["sleep", "100"], timeout=0.1).outcome, "timeout")
            self.assertEqual([each.subject for each in box.run(["sudo"]).denials], ["sudo"])
        self.assertEqual(live_runs(), [])
        for use in (lambda: box.run("true"), lambda: box.run("true", on_stdout=print), lambda: box.spawn("true"),
                    lambda: box.files.read("f"), lambda: Sandbox.attach(box.name, **self.way)):
            self.assertRaises(Stopped, use)
        self.assertIsNone(box.stop())

    def test_code_keeps_variables_and_gives_values_and_figures(self):
        box = self.sandbox()
        self.assertEqual(box.run_code("x = 6").results, ())
        self.assertEqual(box.run_code("x * 7").results, (Value(text="42"),))
        for context in (None, "other"):
            self.assertIn("NameError", box.run_code("x", context=context).stderr)
        self.assertEqual(box.run_code(PYPLOT).results, (Value(png=b"\x89PNG\xff"),))
        self.assertEqual(box.run_code("cat", "bash", stdin="in").stdout, "in")
        self.assertRaisesRegex(BadInput, "no standard input", box.run_code, "input()", stdin="in")
        self.assertEqual(box.stop().outcome, "stopped")

    def test_output_arrives_while_the_command_runs(self):
        box, heard, errors = self.sandbox(), [], []

        def hear(text):
            heard.append(text)
            box.run("touch /tmp/go")
        # The command stops in the middle of a character.
        result = box.run(r"printf 'a\303'; until test -e /tmp/go; do sleep 0.02; done; printf '\251'; echo e >&2",
                         on_stdout=hear, on_stderr=errors.append)
        self.assertEqual((heard, errors, result.stdout, result.stderr), (["a", "é"], ["e\n"], "aé", "e\n"))
        with self.assertRaises(ZeroDivisionError):
            box.run("echo $$ >/tmp/pid; echo; exec sleep 100", on_stdout=lambda text: 1 / 0)
        eventually(lambda: not box.run("kill -0 $(cat /tmp/pid)").success)

    def test_background_commands(self):
        box = self.sandbox()
        command = box.spawn("echo out; echo err >&2; until test -e /tmp/go; do sleep 0.02; done; exit 125")
        eventually(lambda: command.output() == ("out\n", "err\n"))
        self.assertIsNone(command.poll())
        result = command.wait(on_stdout=lambda text: box.files.write("/tmp/go", ""))
        self.assertEqual((result.exit_code, result.stdout, result.stderr), (125, "out\n", "err\n"))
        self.assertEqual(command.poll(), result)
        sleeper = box.spawn(["sleep", "100"])
        for each in (sleeper, command):
            each.kill()
        self.assertEqual(sleeper.poll().exit_code, 137)
        self.assertEqual(box.spawn(["no-such-program"]).wait().exit_code, 127)
        self.assertRaises(BadInput, box.spawn, "true", timeout="soon")

    def test_files(self):
        files, content, path = self.sandbox(tmp_size="8m").files, bytes(range(256)) * 9000, "/tmp/a b+:é/-f"
        files.write(path, content)
        self.assertEqual(files.read(path), content)
        files.download(path, "copy")
        files.upload("copy", "/tmp/a b+:é/again")
        self.assertEqual([(each.name, each.type, each.size) for each in files.list("/tmp/a b+:é")],
                         [("-f", "file", len(content)), ("again", "file", len(content))])
        files.write(path, "")
        self.assertEqual(files.read_text(path), "")
        files.remove("/tmp/a b+:é")
        for fail in (lambda: files.read(path), lambda: files.download(path, "copy"), lambda: files.list(path),
                     lambda: files.remove(path), lambda: files.write("/usr/f", content),
                     lambda: files.write("/tmp/empty/large", content * 9)):
            self.assertRaises(FileError, fail)
        self.assertEqual((os.listdir(), os.path.getsize("copy")), (["copy"], len(content)))
        self.assertEqual(files.list("/tmp/empty"), ())

    def test_threads_may_share_it(self):
        box = self.sandbox()
        with ThreadPoolExecutor(4) as threads:
            self.assertEqual(list(threads.map(lambda number: int(box.run(f"echo {number}").stdout), range(12))),
                             list(range(12)))

    def test_keep_outlasts_the_block(self):
        with self.sandbox(keep=True) as box:
            pass
        self.assertTrue(box.run("true").success)

    def test_no_setting_is_ignored(self):
        for settings in ({"memroy": "1g"}, {"memory": "much"}, {"network": False}, {"name": "--help"}, {"json": True}):
            with self.subTest(settings), self.assertRaises(BadInput):
                self.sandbox(**settings)
        self.assertEqual(live_runs(), [])


class Locally(BothWays, Case):
    way, defaults = {}, {"risk_level": "medium"}

    def test_it_takes_the_options_of_the_command_line(self):
        for name in ("project", "one", "two"):
            (self.folder / name).mkdir()
        box = self.sandbox(name="dev", workspace="../project", ro=[self.folder / "one", "../two"], env={"A": "b"},
                           consensus=True, trust_score=0.7)
        self.assertEqual(box.run("echo $A $PWD; ls ..").stdout.split(),
                         ["b", f"{self.folder}/project", "one", "project", "two"])
        with self.assertRaises(Refused) as caught:
            self.sandbox(name="dev")
        self.assertEqual(caught.exception.reason, "name_in_use")

    def test_it_stops_with_a_program_that_is_killed(self):
        program = "import agtsbx, os; agtsbx.Sandbox().run('true'); print('ran', flush=True); os.kill(os.getpid(), 9)"
        done = subprocess.run([sys.executable, "-Bc", program], stdout=subprocess.PIPE,
                              env={**os.environ, "PYTHONPATH": str(PROJECT / "clients/python")})
        self.assertEqual(done.stdout, b"ran\n")
        eventually(lambda: live_runs() == [])


class ByServer(BothWays, Case):
    defaults = {}

    def setUp(self):
        super().setUp()
        url = self.serve("-r", "medium", "--sandboxes", "1", "--config", self.write("config.yaml", NEEDS_APPROVAL))
        self.way = {"url": url, "token": agtsbx("token", "create", "a")}

    def test_the_server_bounds_it(self):
        self.assertRaises(Refused, self.sandbox, profile="build")
        self.assertEqual(self.sandbox(max_open_files=99).run("ulimit -n").stdout, "99\n")
        self.assertRaises(Throttled, self.sandbox)

    def test_one_connection_serves_all_kinds_of_calls(self):
        box = self.sandbox()
        with mock.patch("socket.create_connection", side_effect=OSError("a second connection")):
            box.files.write("/tmp/f", "x")
            self.assertEqual((box.files.read("/tmp/f"), box.run("true", on_stdout=len).success), (b"x", True))
            self.assertTrue(box.spawn("true").wait().success)
            with self.assertRaisesRegex(Unavailable, "a second connection"):
                box.run("echo", on_stdout=lambda text: box.run("true"))

    def test_it_waits_for_a_person(self):
        with ThreadPoolExecutor() as threads:
            for verb in ("reject", "approve"):
                started = threads.submit(self.sandbox, action="deploy.x")
                agtsbx(verb, eventually(lambda: json.loads(agtsbx("approvals", "--json")))[0]["run_id"])
                self.assertEqual(getattr(started.exception(), "reason", None),
                                 "approval_rejected" if verb == "reject" else None)
        self.assertTrue(started.result().run("true").success)


if __name__ == "__main__":
    unittest.main()
