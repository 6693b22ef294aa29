"""Launches beside much stored state, and in large workspaces."""

import contextlib
import hashlib
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from pathlib import Path

from .launch import TRUE, as_agent
from .timing import Times, interleave, launch_milliseconds, medians, peak_megabytes

STORED_EVENTS = 1_000_000
WORKSPACE_FILES = 100_000
SAGA_STEPS = 1_000


def fill_state(agtsbx: str, folder: str) -> None:
    """Lengthens the chain of one real run to a million events, by its documented format."""
    subprocess.run([agtsbx, *TRUE], env={**os.environ, "AGTSBX_STATE_DIR": folder}, check=True)
    with contextlib.closing(sqlite3.connect(f"{folder}/state.db")) as database:
        lines = [row[0] for row in database.execute("SELECT line FROM events ORDER BY seq")]
        fields = [line.split(",", 2)[2].rpartition(',"previous"')[0] for line in lines]
        previous = json.loads(lines[-1])["hash"]
        for seq in range(len(lines) + 1, STORED_EVENTS + 1):
            hashed = f'{{"format":1,"seq":{seq},{fields[seq % len(fields)]},"previous":"{previous}"'
            previous = hashlib.sha256(hashed.encode()).hexdigest()
            database.execute("INSERT INTO events VALUES (?, ?)", (seq, f'{hashed},"hash":"{previous}"}}'))
        database.commit()


def report_events(agtsbx: str, rounds: int) -> None:
    states = {name: ["env", f"AGTSBX_STATE_DIR={os.path.abspath('../' + name)}"] for name in ("empty", "full")}
    fill_state(agtsbx, os.path.abspath("../full"))
    launch = [agtsbx, *as_agent(), *TRUE]
    empty, full = medians(interleave({name: state + launch for name, state in states.items()}, rounds))
    print(f"a launch with {STORED_EVENTS:,} events stored: {full / empty:.2f} of one with none")

    start = time.perf_counter()
    with subprocess.Popen([*states["full"], agtsbx, "audit", "verify"], stdout=subprocess.DEVNULL) as verify:
        peak = 0.0
        while verify.poll() is None:
            peak = max(peak, peak_megabytes(verify.pid))
            time.sleep(0.02)
    if verify.returncode != 0:
        sys.exit("bench: audit verify failed")
    print(f"audit verify of those: {time.perf_counter() - start:.1f} s, {peak:.1f} MB resident")


def report_kill(agtsbx: str, _rounds: int) -> None:
    kills = []
    for _ in range(30):
        with subprocess.Popen([agtsbx, *as_agent(), "-q", "-c", "echo; sleep 30"], stdout=subprocess.PIPE) as run:
            assert run.stdout is not None
            run.stdout.readline()
            start = time.perf_counter()
            subprocess.run([agtsbx, "kill", "a"], stdout=subprocess.DEVNULL, check=True)
        kills.append((time.perf_counter() - start) * 1000)
    print(f"kill, until the launcher has exited: median {statistics.median(kills):.0f} ms, slowest {max(kills):.0f} ms")


def report_workspaces(agtsbx: str, rounds: int) -> None:
    commands = {}
    for name, count in (("bare", 0), ("large", WORKSPACE_FILES)):
        os.mkdir(f"../{name}")
        for number in range(count):
            os.makedirs(f"../{name}/{number // 100}", exist_ok=True)
            Path(f"../{name}/{number // 100}/{number}").touch()
        commands[name] = [agtsbx, "--workspace", f"../{name}"]
    os.sync()
    bare, large = medians(interleave({name: command + TRUE for name, command in commands.items()}, rounds))
    print(f"a launch in a workspace of {WORKSPACE_FILES:,} files: {large / bare:.2f} of one in an empty one")
    writable = {name: [*command, "--workspace-mode", "rw", *TRUE] for name, command in commands.items()}
    bare, large = medians(interleave(writable, rounds))
    print(f"the same if it is writable, and so searched for git repositories: {large - bare:.1f} ms more")

    times: Times = {name: [] for name in commands}
    for _ in range(1 + rounds // 10):
        for name, command in commands.items():
            times[name].append(launch_milliseconds([*command, "--stage", name, *TRUE]))
            subprocess.run([agtsbx, "stage", "discard", name], stdout=subprocess.DEVNULL, check=True)
    bare, large = medians(times)
    print(f"a run in a new stage: {bare:.1f} ms with no files, {large:.1f} ms with {WORKSPACE_FILES:,}")


def report_saga(agtsbx: str, _rounds: int) -> None:
    steps = [{"id": f"s{number}", "run": ["/usr/bin/true"]} for number in range(SAGA_STEPS)]
    Path("../saga.yaml").write_text(json.dumps({"id": "bench", "steps": steps}))
    launches = sum(launch_milliseconds([agtsbx, *TRUE]) for _ in steps) / 1000
    start = time.perf_counter()
    subprocess.run([agtsbx, "saga", "run", "../saga.yaml"], capture_output=True, check=True)
    saga = time.perf_counter() - start
    print(f"a saga of {SAGA_STEPS:,} steps: {saga:.1f} s, {saga / launches:.2f} of its launches")
