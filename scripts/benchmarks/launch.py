"""How long a launch takes, beside other sandboxes."""

import json
import os
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .timing import Command, Times, interleave, launch_milliseconds, medians

TRUE = ["--", "/usr/bin/true"]
BUBBLEWRAP = (
    "bwrap --unshare-all --unshare-user --uid 65534 --gid 65534 --cap-drop ALL --die-with-parent --new-session "
    "--ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 "
    "--proc /proc --dev /dev --tmpfs /tmp /usr/bin/true"
).split()
FIREJAIL = (
    "firejail --quiet --noprofile --private --private-dev --private-tmp --net=none --seccomp --caps.drop=all "
    "--nonewprivs /usr/bin/true"
).split()
CALLERS = 8
LAUNCHES_EACH = 25


def as_agent() -> list[str]:
    """A new agent, whose quotas are counted as always and too wide to refuse."""
    Path("../no-caps.yaml").write_text("limits: {max_per_hour: unlimited, ring_calls_per_minute: {2: unlimited}}")
    Path("../no-quota.yaml").write_text("rate_limits: {max_executions_per_hour: unlimited}")
    return ["--agent-id", "a", "--config", "../no-caps.yaml", "--profile", "../no-quota.yaml"]


def bubblewrap_with_mounts_of(agtsbx: str) -> Command:
    """The same host files, and a cover on each denied program. There is still no filter, limit or record."""
    mounts = json.loads(subprocess.check_output([agtsbx, "--dry-run", "--json", *TRUE]))["mounts"]
    more = []
    for mount in mounts:
        path = mount["path"]
        if mount["kind"] == "host" and path != "/usr":
            more += ["--ro-bind", mount["source"], path]
        elif mount["kind"] in ("shim", "hidden") and os.path.exists(path):
            more += ["--ro-bind", "/usr/bin/false", path]
    return [*BUBBLEWRAP[:-1], *more, BUBBLEWRAP[-1]]


def print_beside_first(times: Times) -> None:
    figures = {name: (statistics.median(values), statistics.quantiles(values, n=100, method="inclusive")[-1])
               for name, values in times.items()}
    peer_median, peer_slowest = next(iter(figures.values()))
    print(f"{'':<22}{'median':>10}{'ratio':>7}{'99th':>11}{'ratio':>7}")
    for name, (median, slowest) in figures.items():
        print(f"{name:<22}{median:>7.2f} ms{median / peer_median:>7.2f}"
              f"{slowest:>8.2f} ms{slowest / peer_slowest:>7.2f}")


def report_launches(agtsbx: str, rounds: int) -> None:
    print_beside_first(interleave({
        "bubblewrap": BUBBLEWRAP,
        "agtsbx": [agtsbx, *TRUE],
        "  with --agent-id": [agtsbx, *as_agent(), *TRUE],
        "agtsbx -r low": [agtsbx, "-r", "low", *TRUE],
        "  with --network none": [agtsbx, "-r", "low", "--network", "none", *TRUE],
        "agtsbx -r high": [agtsbx, "-r", "high", *TRUE],
    }, rounds))


def launches_a_second(command: Command) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(CALLERS) as callers:
        launches = list(callers.map(launch_milliseconds, [command] * (CALLERS * LAUNCHES_EACH)))
    return len(launches) / (time.perf_counter() - start)


def report_callers(agtsbx: str, rounds: int) -> None:
    commands = {"bubblewrap": BUBBLEWRAP, "agtsbx": [agtsbx, *TRUE]}
    peer, own = medians(interleave(commands, 1 + rounds // 30, launches_a_second))
    print(f"launches a second from {CALLERS} callers: bubblewrap {peer:.0f}, agtsbx {own:.0f}, {own / peer:.2f}")


def report_peers(agtsbx: str, rounds: int) -> None:
    """Apart from the rest, which would be disturbed by the clean-up of these."""
    gvisor = ["runsc", "--root", os.path.abspath("../runsc"), "--network", "none", "--ignore-cgroups",
              *([] if os.getuid() == 0 else ["--rootless"]), "do", "/usr/bin/true"]
    commands = {"bubblewrap": BUBBLEWRAP, "  with agtsbx's mounts": bubblewrap_with_mounts_of(agtsbx),
                "agtsbx": [agtsbx, *TRUE], "firejail": FIREJAIL, "gVisor": gvisor}
    for name, command in list(commands.items()):
        if shutil.which(command[0]) is None or subprocess.run(command, check=False).returncode != 0:
            print(f"{name} is left out, because {command[0]} is not installed or does not run here")
            del commands[name]
    print_beside_first(interleave(commands, 2 + rounds // 10))
