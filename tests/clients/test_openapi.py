"""Holds the server in $AGTSBX_TEST_BINARY against the OpenAPI document that it serves."""

import contextlib
import http.client
import json
import re
import sqlite3
import subprocess
import unittest
import urllib.request
from urllib.parse import quote, urlencode, urlsplit

import jsonschema
from harness import BINARY, NEEDS_APPROVAL, PROJECT, Case, agtsbx, eventually


def served_document():
    """The server completes openapi.json from the tables of options, limits and result fields."""
    case = Case()
    try:
        case.setUp()
        with urllib.request.urlopen(case.serve() + "/openapi.json", timeout=60) as answer:
            return json.load(answer)
    finally:
        case.doCleanups()


DOCUMENT = served_document()
OPERATIONS = {operation["operationId"]: {**operation, "method": method.upper(), "path": path}
              for path, methods in DOCUMENT["paths"].items() for method, operation in methods.items()}
SCHEMAS = DOCUMENT["components"]["schemas"]
PUBLIC = [name for name, operation in OPERATIONS.items() if operation.get("security") == []]
GUARDED = [name for name in OPERATIONS if name not in PUBLIC]
WRITING = [name for name in GUARDED if OPERATIONS[name]["method"] in ("POST", "DELETE")]
IN_SANDBOX = [name for name in GUARDED if OPERATIONS[name]["path"].startswith("/v1/sandboxes/{id}/")]
OF_FILES = [name for name in IN_SANDBOX if "/files" in OPERATIONS[name]["path"]]
TRUE = {"command": ["true"]}


def resolved(node):
    if "$ref" not in node:
        return node
    kind, name = node["$ref"].split("/")[2:]
    return DOCUMENT["components"][kind][name]


def validate(value, schema):
    jsonschema.Draft202012Validator({**schema, "components": DOCUMENT["components"]}).validate(value)


def parts_of(schema):
    """The schema, and all that it refers to or is combined from."""
    schema = resolved(schema)
    combined = [part for keyword in ("allOf", "anyOf", "oneOf") for part in schema.get(keyword, [])]
    return [schema, *(each for part in combined for each in parts_of(part))]


def undeclared(value, schemas, path=""):
    """The paths of the fields that no schema names. Validation lets them pass, because fields may be added."""
    parts = [part for schema in schemas for part in parts_of(schema)]
    if isinstance(value, list):
        for item in value:
            yield from undeclared(item, [part["items"] for part in parts if "items" in part], path + "[]")
    elif isinstance(value, dict):
        for key, member in value.items():
            declared = [each for part in parts
                        if (each := part.get("properties", {}).get(key, part.get("additionalProperties")))]
            yield from undeclared(member, declared, f"{path}.{key}") if declared else [f"{path}.{key}"]


def parameters_of(operation):
    return {each["name"] for each in map(resolved, operation.get("parameters", [])) if each["in"] == "query"}


class Document(unittest.TestCase):
    def test_it_has_the_routes_and_parameters_of_the_source(self):
        table = re.findall(r'\{"([A-Z]+)",\s*"(/v1[^"]*)",[^"}]*(?:"([^"]*)")?\}',
                           (PROJECT / "src/server/api/api.cpp").read_text())
        self.assertEqual({(method, path.replace("*", "{id}", 1).replace("*", "{number}")): set(names.split())
                          for method, path, names in table},
                         {(each["method"], each["path"]): parameters_of(each) for each in map(OPERATIONS.get, GUARDED)})

    def test_its_schemas_are_well_formed(self):
        for name, schema in SCHEMAS.items():
            with self.subTest(name):
                jsonschema.Draft202012Validator.check_schema(schema)

    def test_an_undeclared_field_is_found_at_any_depth(self):
        run = {"id": "x", "new": 1, "denials": [{"kind": "path", "newer": 2}], "layers": {"any": "enforced"}}
        self.assertEqual(list(undeclared(run, [SCHEMAS["RunError"]])), [".new", ".denials[].newer"])


class Server(Case):
    def setUp(self):
        super().setUp()
        self.config = self.write("config.yaml", NEEDS_APPROVAL + "lock_timeout: 1s\n"
                                 "limits: {ring_calls_per_minute: {3: 1}}")
        self.address = urlsplit(self.serve("-r", "medium", "--config", self.config, "--sandboxes", "2")).netloc
        self.tokens = {name: agtsbx("token", "create", name) for name in ("a", "b")}
        self.tokens.update(admin=agtsbx("token", "create", "admin", "--admin"), nobody="wrong")
        self.seen = set()

    def call(self, name, status, who="a", id="x", body=None, headers=(), number=1, **query):
        """Checks an answer against the document. A stream stays open until the test ends."""
        operation = OPERATIONS[name]
        connection = http.client.HTTPConnection(self.address, timeout=60)
        connection.request(operation["method"],
                           operation["path"].format(id=quote(id), number=number) + "?" + urlencode(query),
                           json.dumps(body) if isinstance(body, dict) else body,
                           {"Authorization": f"Bearer {self.tokens[who]}", **dict(headers)})
        response = connection.getresponse()
        kind = response.headers.get_content_type()
        self.addCleanup(connection.close)
        self.addCleanup(response.close)
        if kind == "text/event-stream":
            answer = response.readline().decode()
        else:
            with contextlib.closing(connection):
                answer = json.load(response) if kind == "application/json" else response.read().decode()
        self.assertEqual(response.status, status, f"{name}: {answer}")
        self.assertIn(str(status), operation["responses"].keys(), f"{name} does not document it")
        schema = resolved(operation["responses"][str(status)])["content"][kind]["schema"]
        for value in map(json.loads, answer.splitlines()) if kind == "application/x-ndjson" else [answer]:
            validate(value, schema)
            if name != "getOpenApi":
                self.assertEqual(set(undeclared(value, [schema])), set(), f"{name} does not declare them")
        if status < 300 and isinstance(body, dict):
            validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
        if status == 429:
            self.assertGreater(int(response.headers["Retry-After"]), 0)
        self.seen.add((name, str(status)))
        return answer

    def sleeper(self):
        run_id = self.call("createRun", 202, body={"command": ["sleep", "100"], "wait": False})["id"]
        eventually(lambda: self.call("getRun", 200, id=run_id)["state"] == "running")
        return run_id

    def test_the_document_is_served(self):
        served = self.call("getOpenApi", 200, "nobody")
        written = json.loads((PROJECT / "src/server/api/openapi.json").read_text())
        for name in ("Limits", "Submission", "Run", "SandboxRequest", "Result"):
            schema = written["components"]["schemas"][name]
            schema["properties"] = {**SCHEMAS[name]["properties"], **schema["properties"]}
        self.assertEqual(served, written)

    def test_each_status_of_each_operation(self):
        for step in (self.any_route, self.runs, self.approvals, self.sandboxes, self.unready_sandboxes, self.agents,
                     self.events, self.locked_state):
            step()
        documented = {(name, status) for name, operation in OPERATIONS.items() for status in operation["responses"]}
        self.assertEqual(documented - self.seen, set())

    def any_route(self):
        for name in PUBLIC:
            self.call(name, 200, "nobody")
        self.assertEqual(self.call("getToken", 200)["agent_id"], "a")
        for name in GUARDED:
            self.call(name, 401, "nobody")
            self.call(name, 400, "admin", unknown="1")
        for name in WRITING:
            self.call(name, 413, "admin", headers={"Content-Length": str((8 << 20) + 1)})

    def runs(self):
        ended = self.call("createRun", 200, body={"command": ["sudo"]})
        self.assertEqual(self.call("getRun", 200, id=ended["id"])["denials"][0]["subject"], "sudo")
        self.call("getRun", 404, "b", ended["id"])
        self.call("createRun", 400, body={})
        self.call("createRun", 403, body={**TRUE, "profile": "low"})
        validate(self.call("createRun", 403, body={**TRUE, "memory": "1g"}), SCHEMAS["Run"])
        self.call("createRun", 200, "b", body={**TRUE, "ring": 3})
        self.call("createRun", 429, "b", body={**TRUE, "ring": 3})
        for name in ("deleteRun", "killRun"):
            run_id = self.sleeper()
            self.assertEqual({run["state"] for run in self.call("listRuns", 200, agent_id="a", limit=9)["runs"]},
                             {"running", "finished"})
            self.call(name, 404, "b", run_id)
            self.assertEqual(self.call(name, 200, id=run_id, body={"reason": "manual"})["killed"], [run_id])
            self.call(name, 409, id=run_id)
        self.call("listRuns", 400, limit=1001)
        self.call("listRuns", 403, agent_id="b")

    def approvals(self):
        for name, outcome in (("approveRun", "exited"), ("rejectRun", "refused")):
            run_id = self.call("createRun", 202, body={**TRUE, "action": "deploy.x"})["id"]
            self.assertEqual([each["id"] for each in self.call("listApprovals", 200)["approvals"]], [run_id])
            self.call(name, 403, id=run_id)
            self.call(name, 200, "admin", run_id, {"reason": "seen"})
            self.assertEqual(eventually(lambda: self.call("getRun", 200, id=run_id).get("outcome")), outcome)
            self.call(name, 404, "admin", run_id)

    def sandbox(self, status=201, who="a", **body):
        shown = self.call("createSandbox", status, who, body=body)
        self.addCleanup(subprocess.run, [BINARY, "kill", shown["run_id"]], capture_output=True)
        return shown["name"]

    def call_in_sandbox(self, name, status, who, box):
        query = {"path": "/tmp/f"} if name in OF_FILES else {}
        self.call(name, status, who, box, TRUE if name == "createCommand" else None, **query)

    def sandboxes(self):
        box = self.sandbox(ttl="1h", limits={"idle_timeout_seconds": 600, "tmp_size": "64k"})
        validate(self.call("createSandbox", 403, body={"memory": "1g"}), SCHEMAS["Result"])
        self.assertEqual(self.call("listSandboxes", 200)["sandboxes"], [self.call("getSandbox", 200, id=box)])
        self.call("listSandboxes", 403, agent_id="b")
        for name in ("getSandbox", "deleteSandbox", *IN_SANDBOX):
            self.call_in_sandbox(name, 404, "b", box)
        self.commands(box)
        self.call("uploadFile", 200, id=box, body=b"x", path="/tmp/f")
        self.call("uploadFile", 411, id=box, body=iter([]), path="/tmp/f")
        self.call("uploadFile", 507, id=box, body=bytes(70000), path="/tmp/f")
        self.assertEqual(self.call("downloadFile", 200, id=box, path="/tmp/f"), "x")
        self.assertTrue(self.call("listFiles", 200, id=box, path="/tmp"))
        self.call("deleteFile", 200, id=box, path="/tmp/f")
        self.assertEqual(self.call("deleteSandbox", 200, id=box)["outcome"], "stopped")
        self.refused_commands()

    def commands(self, box):
        keys = [{"command": ["cat"], "wait": False, "keep_stdin_open": True},
                {"language": "python", "code": "print(1); 2", "context": "py", "stream": True, "timeout": 50},
                {"command": "cat", "args": ["a"], "stdin": "b", "env": {"A": "b"}, "workdir": "/",
                 "timeout_seconds": 9}]
        self.assertEqual(set().union(*keys), set(SCHEMAS["CommandRequest"]["properties"]))
        for body in keys:
            self.call("createCommand", 200 if body.get("wait", True) else 202, id=box, body=body)
        self.call("sendInput", 200, id=box, body=b"hi")
        self.assertTrue(self.call("listCommands", 200, id=box)["commands"])
        self.call("killCommand", 200, id=box)
        self.assertEqual(self.call("getCommand", 200, id=box)["state"], "finished")
        self.call("getLogs", 200, id=box, follow="true", offset=0)
        number = self.call("createCommand", 202, id=box, body=keys[0])["id"].split("/")[1]
        self.call("deleteCommand", 200, id=box, number=number)

    def refused_commands(self):
        self.tokens["c"] = agtsbx("token", "create", "c")
        box = self.sandbox(who="c", ring=3)  # That is its one call of this minute.
        self.call("createCommand", 429, "c", box, TRUE)
        self.call("createSandbox", 429, "c", body={"ring": 3})
        self.call("deleteSandbox", 200, "c", box)
        box = self.sandbox(who="c")
        self.call("createCommand", 403, "c", box, {**TRUE, "timeout": "1h"})
        self.call("createCommand", 200, "c", box, {"command": "mkdir -p /tmp/a/b; chmod 0 /tmp/a"})
        for name in OF_FILES:
            self.call(name, 403, "c", box, path="/tmp/a/b")
        self.call("deleteSandbox", 200, "c", box)

    def unready_sandboxes(self):
        box = self.sandbox(202, action="deploy.x")
        self.assertEqual(self.call("getSandbox", 200, id=box)["state"], "awaiting_approval")
        for name in IN_SANDBOX:
            self.call_in_sandbox(name, 409, "a", box)
        self.assertTrue(self.call("deleteSandbox", 200, id=box)["killed"])
        self.call("getSandbox", 404, id=box)

    def agents(self):
        self.sleeper()
        self.call("killAgent", 200, id="a")
        self.call("killAgent", 409, id="a")
        self.assertTrue(self.call("getAgent", 200, id="a")["history"])
        self.assertTrue(self.call("quarantineAgent", 200, "admin", "a", {"reason": "seen"})["quarantined"])
        self.assertTrue(self.call("listAgents", 200, "admin")["agents"])
        self.assertFalse(self.call("releaseAgent", 200, "admin", "a")["quarantined"])
        self.call("releaseAgent", 404, "admin", "unknown")
        for name in ("getAgent", "killAgent", "quarantineAgent", "releaseAgent"):
            self.call(name, 403, "b", "a")

    def events(self):
        self.assertTrue(self.call("listEvents", 200, "admin", after=0, limit=1000)["events"])
        for name in ("listEvents", "streamEvents"):
            self.call(name, 403, agent_id="b")
        for _ in range(16):
            self.call("streamEvents", 200)
        self.call("streamEvents", 429)

    def locked_state(self):
        [file] = (self.folder / "state").glob("*.db")
        with contextlib.closing(sqlite3.connect(file, timeout=60)) as database:
            database.execute("BEGIN IMMEDIATE")
            self.call("createRun", 503, body=TRUE)
            self.call("createSandbox", 503)
            for name in ("quarantineAgent", "releaseAgent", "approveRun", "rejectRun"):
                self.call(name, 503, "admin", "a")

    def test_runs_and_events_of_every_kind_are_declared(self):
        def attempt(*arguments):
            subprocess.run([BINARY, *arguments], stdin=subprocess.DEVNULL, capture_output=True, check=False)

        agtsbx("trust", "set", "a", "0.9")
        agtsbx("session", "create", "s")
        for place in ("--stage", "--session"):
            agtsbx("-r", "low", "--network", "none", "--agent-id", "a", place, "s", "--", "touch", "f" + place)
        agtsbx("stage", "commit", "s")
        agtsbx("session", "lock", "s", "f", "--agent-id", "a")
        agtsbx("session", "commit", "s", "--agent-id", "a")
        agtsbx("session", "close", "s", "--apply")
        agtsbx("saga", "run", self.write("saga.yaml", "id: demo\nsteps: [{id: one, run: 'true', undo: 'true'}]"))
        agtsbx("trust", "set", "b", "0.55")
        agtsbx("elevate", "b", "--ring", "2", "--reason", "to see")
        attempt("elevate", "b", "--ring", "1", "--reason", "to be refused")
        attempt("-r", "high", "--agent-id", "c", "-c", "sudo true")
        agtsbx("gc")
        scanned = self.call("createRun", 200, body={"language": "python", "code": "eval('1')", "action": "file.read"})
        self.assertTrue(scanned["code"]["findings"] and scanned["action"])
        self.assertTrue(self.call("getAgent", 200, "b", "b")["elevation"])
        runs = self.call("listRuns", 200, "admin")["runs"]
        self.assertEqual(len([self.call("getRun", 200, "admin", run["id"]) for run in runs]), 5)
        types = {event["type"] for event in self.call("listEvents", 200, "admin", after=0, limit=1000)["events"]}
        self.assertLessEqual({"stage_committed", "session_locked", "elevation_refused", "violation", "gc"}, types)

    def test_mcp_declares_each_field_of_its_result(self):
        requests = [{"method": "tools/list"},
                    {"method": "tools/call", "params": {"name": "run_command", "arguments": {"command": "sudo"}}}]
        with subprocess.Popen([BINARY, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as mcp:
            for number, request in enumerate(requests):
                print(json.dumps({"jsonrpc": "2.0", "id": number, **request}), file=mcp.stdin, flush=True)
            listed, called = (json.loads(mcp.stdout.readline())["result"] for _ in requests)
        schema, result = listed["tools"][0]["outputSchema"], called["structuredContent"]
        jsonschema.validate(result, schema)
        self.assertEqual(set(undeclared(result, [schema])), set())
        self.assertEqual(schema["properties"].keys(), result.keys())

    def test_each_key_of_a_submission_is_accepted(self):
        limits = {"timeout": 50, "memory": "64m", "cpu": 0.25, "max_processes": 5, "max_open_files": 100,
                  "tmp_size": "8m", "max_file_size": "1m"}
        aliases = {"timeout_seconds": "50s", "memory_bytes": 64 << 20, "tmp_bytes": 8 << 20,
                   "max_file_bytes": 1 << 20}
        bodies = [{**TRUE, **limits}, {**TRUE, **aliases}, {**TRUE, "limits": limits}, {"command": "true"},
                  {"language": "bash", "code": 'test "$1$(cat - f)" = abc', "args": ["a"], "stdin": "b",
                   "files": {"f": "c"}, "action": "file.read", "agent_id": "a", "wait": True, "risk_level": "medium",
                   "ring": 2, "network": "none", "workspace_mode": "none"}]
        for_sandboxes = {"ttl", "ttl_seconds", "idle_timeout", "idle_timeout_seconds"}
        self.assertEqual(set().union(*bodies, for_sandboxes),
                         {*SCHEMAS["Submission"]["properties"], *SCHEMAS["Limits"]["properties"]})
        for body in bodies:
            with self.subTest(body):
                self.assertEqual(self.call("createRun", 200, body=body)["exit_code"], 0)


if __name__ == "__main__":
    unittest.main()
