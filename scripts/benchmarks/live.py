"""What a command in a live sandbox costs, and what the sandbox costs while it waits."""

import encodings.idna  # noqa: F401  # A connection would load it later, when --user may not be able to read it.
import http.client
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from .launch import BUBBLEWRAP, TRUE, print_beside_first
from .timing import Command, interleave, launch_milliseconds, medians, status_number, take_turns

COMMANDS_A_ROUND = 200
IDLE_SECONDS = 5
RUN_TRUE = b'{"command": ["/usr/bin/true"]}'
NO_CAPS = "limits: {ring_calls_per_minute: {2: unlimited}}"
NO_QUOTA = "rate_limits: {max_cpu_time_per_hour: unlimited}"


@contextmanager
def sandbox(agtsbx: str, name: str, *options: str) -> Iterator[Command]:
    """Gives the command that runs `true` in it."""
    subprocess.run([agtsbx, "start", name, "--stop-with", str(os.getpid()), *options], stdout=subprocess.DEVNULL,
                   check=True)
    try:
        yield [agtsbx, "exec", name, *TRUE]
    finally:
        subprocess.run([agtsbx, "stop", name], check=True)


def exchange(connection: socket.socket, request: bytes) -> bytes:
    """Gives the answer's body, with as little work of the client's own as there can be."""
    connection.sendall(request)
    head, _, body = connection.recv(65536).partition(b"\r\n\r\n")
    if not head.startswith(b"HTTP/1.1 200") or not (length := re.search(rb"Content-Length: (\d+)", head)):
        sys.exit(f"bench: a command through the server failed: {head!r} {body!r}")
    return body + connection.recv(int(length[1]) - len(body), socket.MSG_WAITALL)


def request_milliseconds(send: Callable[[], bytes]) -> float:
    start = time.perf_counter()
    answer = send()
    elapsed = time.perf_counter() - start
    if json.loads(answer)["exit_code"] != 0:
        sys.exit(f"bench: a command through the server failed: {answer!r}")
    return elapsed * 1000


@contextmanager
def served_sandbox(agtsbx: str) -> Iterator[dict[str, Callable[[], bytes]]]:
    """Gives two ways to run `true` over a kept connection. The agent's quotas are too wide to refuse."""
    Path("../live-caps.yaml").write_text(NO_CAPS)
    Path("../live-quota.yaml").write_text(NO_QUOTA)
    token = subprocess.check_output([agtsbx, "token", "create", "live"], text=True).strip()
    serve = [agtsbx, "serve", "--port", "0", "--sandboxes", "1", "--config", "../live-caps.yaml",
             "--profile", "../live-quota.yaml"]

    def ask(method: str, path: str, body: bytes = b"") -> bytes:
        connection.request(method, path, body, {"Authorization": f"Bearer {token}"})
        with connection.getresponse() as response:
            answer = response.read()
            if response.status not in (200, 201) or response.will_close:
                sys.exit(f"bench: {method} {path} failed or ended the connection: {response.status} {answer!r}")
        return answer

    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server, ExitStack() as afterwards:
        afterwards.callback(server.terminate)
        assert server.stderr is not None
        greeting = server.stderr.readline().strip()
        if not (port := greeting.rpartition(":")[2]).isdigit():
            sys.exit(f"bench: the server did not start: {greeting}")
        connection = afterwards.enter_context(closing(http.client.HTTPConnection("127.0.0.1", int(port))))
        name = json.loads(ask("POST", "/v1/sandboxes", b"{}"))["name"]
        # It would outlive the server.
        afterwards.callback(lambda: subprocess.check_call([agtsbx, "stop", name]))
        route = f"/v1/sandboxes/{name}/commands"
        request = (f"POST {route} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer {token}\r\n"
                   f"Content-Length: {len(RUN_TRUE)}\r\n\r\n").encode() + RUN_TRUE
        yield {"REST, by a bare socket": lambda: exchange(connection.sock, request),
               "REST, by http.client": lambda: ask("POST", route, RUN_TRUE)}


def report_commands(agtsbx: str, rounds: int) -> None:
    with sandbox(agtsbx, "quick") as command, served_sandbox(agtsbx) as requests:
        ways = {"bubblewrap": partial(launch_milliseconds, BUBBLEWRAP),
                "true, with no sandbox": partial(launch_milliseconds, ["/usr/bin/true"]),
                "agtsbx exec": partial(launch_milliseconds, command),
                **{name: partial(request_milliseconds, send) for name, send in requests.items()}}
        print_beside_first(take_turns(ways, rounds))


def supervisor_and_init(agtsbx: str, name: str) -> list[int]:
    """The supervisor is a fork of `start`, and keeps its command line. Without a gateway, init is its only child."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(f"{agtsbx}\0start\0{name}\0".encode()):
                return [int(pid), int(Path(f"/proc/{pid}/task/{pid}/children").read_text())]
    sys.exit(f"bench: the supervisor of the sandbox {name} was not found")


def memory_of(pid: int) -> str:
    """RSS counts the pages that the two processes share in each, and PSS divides them."""
    resident = f"{status_number(pid, 'VmRSS') * 1024 / 1e6:.1f} MB RSS"
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    except PermissionError:
        return f"{resident} (only root can read its PSS)"
    return f"{resident}, {int(rollup.partition('Pss:')[2].split()[0]) * 1024 / 1e6:.1f} MB PSS"


def report_idle(agtsbx: str) -> None:
    with sandbox(agtsbx, "idle") as command:
        launch_milliseconds(command)
        time.sleep(1.5)  # What follows a command is not idling.
        pids = supervisor_and_init(agtsbx, "idle")
        before = [status_number(pid, "voluntary_ctxt_switches") for pid in pids]
        time.sleep(IDLE_SECONDS)
        for name, pid, count in zip(("supervisor", "init"), pids, before):
            print(f"an idle sandbox's {name}: {memory_of(pid)}, "
                  f"{status_number(pid, 'voluntary_ctxt_switches') - count} wake-ups in {IDLE_SECONDS} s")


def report_long_life(agtsbx: str, rounds: int) -> None:
    """Each time has bubblewrap beside it, because the machine's speed drifts in the minutes between them."""
    count = COMMANDS_A_ROUND * rounds
    with sandbox(agtsbx, "old", "--cpu", "unlimited") as command:
        def report(age: str) -> None:
            peer, own = medians(interleave({"bubblewrap": BUBBLEWRAP, "agtsbx": command}, rounds))
            print(f"agtsbx exec {age}: {own:.2f} ms, {own / peer:.2f} of bubblewrap")

        report("at the start")
        for _ in range(count):
            launch_milliseconds(command)
        report(f"after {count:,} commands")


def report_live(agtsbx: str, rounds: int) -> None:
    report_commands(agtsbx, rounds)
    report_idle(agtsbx)
    report_long_life(agtsbx, rounds)
