"""The Python client, through the binary in $AGTSBX_TEST_BINARY and through its server."""

import dataclasses
import http.server
import json
import os
import pathlib
import socket
import ssl
import subprocess
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from harness import BINARY, NEEDS_APPROVAL, PROJECT, Case, agtsbx, eventually

sys.path.insert(0, str(PROJECT / "clients/python"))
from agtsbx import (BadInput, Refused, SandboxConfig, SandboxExecutor, Throttled,  # noqa: E402
                    Unauthorized, Unavailable)


class BothWays:
    """What has to be alike. `executor` makes one for the agent "a", at medium risk."""

    def test_code_gives_a_frozen_result(self):
        result = self.executor().execute(language="python", code="print(6 * 7)", agent_id="a")
        self.assertEqual((result.stdout, result.stderr, result.exit_code, result.outcome, result.reason),
                         ("42\n", "", 0, "exited", None))
        self.assertEqual((result.success, result.denials, result.ring, result.risk_level, result.agent_id),
                         (True, (), 2, "medium", "a"))
        self.assertGreater(result.usage.wall_seconds, 0)
        self.assertIn(result.run_id, agtsbx("audit", "list", "--json"))
        self.assertEqual(result.raw["layers"]["seccomp"], "enforced")
        with self.assertRaises(dataclasses.FrozenInstanceError):
            result.success = False

    def test_text_stays_text(self):
        words = ["--help", "$(id) `id` *", "", "a\nb", "é'\"\\"]
        executor = self.executor()
        self.assertEqual(executor.execute(command=["printf", "%s|", *words]).stdout, "|".join(words) + "|")
        self.assertEqual(executor.execute(command=["cat"], stdin="é\r\n\0").stdout, "é\r\n\0")
        self.assertEqual(executor.execute(command=["--version"]).exit_code, 127)

    def test_code_has_its_files_and_its_input(self):
        files = {"helper.py": "NAME = 'é'", "data/a,b:c": "x\r\n"}
        code = "import helper; print(helper.NAME, open('data/a,b:c', 'rb').read(), input())"
        for level in ("medium", "high"):
            with self.subTest(level):
                result = self.executor(risk_level=level).execute("python", code, files=files, stdin="in")
                self.assertEqual((result.stdout, result.risk_level), ("é b'x\\r\\n' in\n", level), result.stderr)

    def test_files_can_be_run_and_not_changed(self):
        result = self.executor().execute(command="./run; echo new >run; ./run", files={"run": "#!/bin/sh\necho old"})
        self.assertEqual(result.stdout, "old\nold\n")

    def test_a_failure_is_a_result_even_with_125(self):
        result = self.executor().execute(command="echo no >&2; exit 125")
        self.assertEqual((result.success, result.exit_code, result.stderr), (False, 125, "no\n"))

    def test_a_timeout_is_a_result(self):
        result = self.executor().execute(command=["sleep", "100"], timeout=0.2)
        self.assertEqual((result.success, result.outcome, result.exit_code), (False, "timeout", 124))

    def test_a_denial_is_a_result_until_the_quarantine(self):
        executor = self.executor()
        for _ in range(3):
            result = executor.execute(command=["sudo", "x"])
            self.assertEqual((result.success, result.exit_code), (False, 126))
            self.assertEqual([(each.kind, each.argv) for each in result.denials], [("command", ("sudo", "x"))])
        for limits in ({}, {"timeout": 5}):
            with self.assertRaises(Refused) as caught:
                executor.execute(command=["true"], **limits)
            self.assertEqual(caught.exception.reason, "quarantined")

    def test_limits_can_only_be_lowered(self):
        executor = self.executor(max_open_files=200)
        self.assertEqual(executor.execute(command="ulimit -n").stdout, "200\n")
        self.assertEqual(executor.execute(command="ulimit -n", max_open_files=100, memory="64m").stdout, "100\n")
        for limits in ({"memory": "1g"}, {"timeout": "unlimited"}):
            with self.subTest(limits), self.assertRaises(Refused) as caught:
                executor.execute(command=["true"], **limits)
            self.assertEqual(caught.exception.reason, "beyond_ceiling")

    def test_throttling_says_when_to_come_back(self):
        executor = self.executor("limits: {max_per_hour: 1}")
        executor.execute(command=["true"])
        with self.assertRaises(Throttled) as caught:
            executor.execute(command=["true"])
        self.assertGreater(caught.exception.retry_after, 0)

    def test_bad_input(self):
        executor = self.executor()
        true = {"command": ["true"]}
        for call in ({}, {"code": "1"}, {"command": []}, {"command": ["a\0"]}, {"command": [1]},
                     {"language": "cobol", "code": "1"}, {"language": "python", "code": b"1"},
                     {"language": "python", "code": "1", **true}, {"stdin": "\ud800", **true},
                     {"language": "python", "code": "1", "files": {"main.py": ""}},
                     {"timeout": "soon", **true}, {"timeout": 0, **true}, {"agent_id": "a b", **true},
                     {"agent_id": "", **true}, {"action": "a\0", **true}, {"files": {"../a": ""}, **true},
                     {"files": {f"{self.folder}/a": ""}, **true}, {"files": {"a": "", "a/b": ""}, **true}):
            with self.subTest(call), self.assertRaises(BadInput):
                executor.execute(**call)

    def decided(self, verdict):
        executor = self.executor(NEEDS_APPROVAL + "approvals: {timeout: 60s}")
        with ThreadPoolExecutor() as pool:
            run = pool.submit(executor.execute, command="echo done", action="deploy.x")
            agtsbx(verdict, eventually(lambda: json.loads(agtsbx("approvals", "--json")))[0]["run_id"])
            return run.result()

    def test_an_approval_is_awaited(self):
        self.assertEqual(self.decided("approve").stdout, "done\n")

    def test_a_rejection_is_a_refusal(self):
        with self.assertRaises(Refused) as caught:
            self.decided("reject")
        self.assertEqual(caught.exception.reason, "approval_rejected")


class Locally(BothWays, Case):
    def executor(self, configuration=None, **settings):
        file = configuration and self.write("config.yaml", configuration)
        return SandboxExecutor(file, **{"agent_id": "a", "risk_level": "medium", **settings})

    def test_each_form_of_config(self):
        pathlib.Path("high").write_text("extends: low")
        file = self.write("profile.yaml", "extends: high")
        for config in ("high", file, pathlib.Path(file), "../profile.yaml", {"profile": pathlib.Path(file)},
                       SandboxConfig(risk_level="high", binary=BINARY)):
            with self.subTest(config):
                self.assertEqual(SandboxExecutor(config=config).execute(command=["true"]).risk_level, "high")

    def test_the_defaults(self):
        anonymous, new = (SandboxExecutor().execute("bash", "true", agent_id) for agent_id in (None, "new"))
        self.assertEqual((anonymous.agent_id, anonymous.ring, new.agent_id, new.ring), ("anonymous", 2, "new", 3))

    def test_commands_start_in_the_workspace(self):
        (self.folder / "project").mkdir()
        for settings, start in (({"workspace": "../project"}, "project"), ({}, "workspace"),
                                ({"workspace": "../project", "workspace_mode": "none"}, "workspace")):
            with self.subTest(settings):
                result = self.executor(**settings).execute(command=["pwd"], timeout=50)
                self.assertEqual(result.stdout, f"{self.folder}/{start}\n")

    def test_a_file_of_neither_kind_gets_both_complaints(self):
        with self.assertRaisesRegex(BadInput, "not a profile .*'quarantine'.*nor a configuration .*violatoins"):
            SandboxExecutor(self.write("typo.yaml", "quarantine: {violatoins: 1}"))

    def test_no_setting_is_ignored(self):
        for config, settings in ((None, {"token": "t"}), ({"memroy": 1}, {}), ("high", {"profile": "low"}), (1, {})):
            with self.subTest(config), self.assertRaises(BadInput):
                SandboxExecutor(config, **settings)

    def test_a_call_cannot_raise_or_mask_a_limit_of_the_executor(self):
        with self.assertRaisesRegex(Refused, "the most is 10"):
            self.executor(timeout=10).execute(command=["true"], timeout=11)
        with self.assertRaisesRegex(BadInput, "'much'"):
            self.executor(memory="much").execute(command=["true"], memory="64m")

    def test_a_missing_or_wrong_binary(self):
        for binary, reason in ((self.folder / "none", "no_binary"), ("false", "no_result")):
            with self.assertRaises(Unavailable) as caught:
                SandboxExecutor(binary=binary).execute(command=["true"])
            self.assertEqual(caught.exception.reason, reason)

    def test_files_under_landlock_and_nothing_is_left(self):
        (self.folder / "tmp").mkdir()
        with mock.patch("tempfile.tempdir", str(self.folder / "tmp")):
            result = SandboxExecutor(backend="landlock").execute("bash", "cat a; pwd", files={"a": "b"})
        self.assertTrue(result.stdout.startswith(f"b{self.folder}/tmp/"), result)
        self.assertEqual(os.listdir(self.folder / "tmp"), [])


class Redirector(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.seen.append(self.path)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(302)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


class ByServer(BothWays, Case):
    def executor(self, configuration="{}", **settings):
        url = self.serve("-r", "medium", "--config", self.write("config.yaml", configuration))
        return SandboxExecutor(url=url, token=agtsbx("token", "create", "a") + "\n", **settings)

    def redirector(self, tls=None):
        server = http.server.HTTPServer(("127.0.0.1", 0), Redirector)
        server.seen = []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"127.0.0.1:{server.server_port}", server.seen

    def test_a_unix_socket(self):
        self.serve("--socket", f"{self.folder}/socket")
        executor = SandboxExecutor({"url": f"unix:{self.folder}/socket", "token": agtsbx("token", "create", "a")})
        self.assertEqual(executor.execute("bash", "echo here").stdout, "here\n")

    def test_a_wrong_token_and_another_agent(self):
        with self.assertRaises(Unauthorized):
            SandboxExecutor(url=self.serve(), token="wrong").execute(command=["true"])
        with self.assertRaisesRegex(Refused, "the token is for a"):
            self.executor().execute(command=["true"], agent_id="b")

    def test_a_missing_server(self):
        with socket.socket() as bound:
            bound.bind(("127.0.0.1", 0))
            for url in (f"http://127.0.0.1:{bound.getsockname()[1]}", f"unix:{self.folder}/none"):
                with self.assertRaisesRegex(Unavailable, "no answer from"):
                    SandboxExecutor(url=url, token="t").execute(command=["true"])

    def test_no_setting_is_ignored(self):
        for settings in ({"config": "high"}, {"profile": "high"}, {"binary": BINARY}, {"trust_score": 0},
                         {"token": None}, {"ca_file": "a"}, {"url": ""}, {"url": "ftp://127.0.0.1"},
                         {"url": "http://a:b@127.0.0.1"}, {"url": "http://127.0.0.1:x"}):
            with self.subTest(settings), self.assertRaises(BadInput):
                SandboxExecutor(**{"url": f"unix:{self.folder}/none", "token": "t", **settings})

    def test_a_request_that_is_too_large(self):
        with self.assertRaisesRegex(BadInput, "8 MiB"):
            self.executor().execute(command=["cat"], stdin="x" * (8 << 20))

    def test_an_interrupt_withdraws_a_waiting_run(self):
        executor = self.executor(NEEDS_APPROVAL)
        with mock.patch("time.sleep", side_effect=KeyboardInterrupt), self.assertRaises(KeyboardInterrupt):
            executor.execute(command=["true"], action="deploy.x")
        self.assertEqual(json.loads(agtsbx("approvals", "--json")), [])

    def test_the_token_follows_no_redirect(self):
        address, seen = self.redirector()
        with self.assertRaisesRegex(Unavailable, "302"):
            SandboxExecutor(url=f"http://{address}/under/", token="t").execute(command=["true"])
        self.assertEqual(seen, ["/under/v1/runs"])

    def test_the_token_goes_through_no_proxy(self):
        address, seen = self.redirector()
        os.environ.update({name: f"http://{address}" for name in ("http_proxy", "HTTP_PROXY", "all_proxy")})
        self.assertTrue(self.executor().execute(command=["true"]).success)
        self.assertEqual(seen, [])

    def test_the_token_is_not_shown(self):
        config = SandboxConfig(url=f"unix:{self.folder}/none", token="hush")
        with self.assertRaises(BadInput) as caught:
            SandboxExecutor(config, token="hush\nhush")
        self.assertNotIn("hush", repr([config, SandboxExecutor(config), caught.exception]))

    def test_https_checks_the_certificate(self):
        key, certificate = self.folder / "key", self.folder / "certificate"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                       check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        address, seen = self.redirector(tls)
        for ca_file, complaint in ((None, "CERTIFICATE_VERIFY_FAILED"), (certificate, "302")):
            with self.assertRaisesRegex(Unavailable, complaint):
                SandboxExecutor(url=f"https://{address}", token="t", ca_file=ca_file).execute(command=["true"])
        self.assertEqual(seen, ["/v1/runs"])


if __name__ == "__main__":
    unittest.main()
