"""Where the time of a launch goes."""

import contextlib
import ctypes
import os
import re
import resource
import statistics
import subprocess
from collections import defaultdict

from .launch import BUBBLEWRAP, TRUE
from .timing import Command, launch_milliseconds

PR_SET_CHILD_SUBREAPER = 36


def report_steps(agtsbx: str, rounds: int) -> None:
    times = defaultdict(list)
    for _ in range(rounds):
        run = subprocess.run([agtsbx, "--debug", *TRUE], stderr=subprocess.PIPE, text=True, check=True)
        for milliseconds, step in re.findall(r"([\d.]+) ms  (.*)", run.stderr):
            times[step].append(float(milliseconds))
    for median, step in sorted((statistics.median(values), step) for step, values in times.items()):
        print(f"{median:>6.2f} ms  {step}")


def processor_milliseconds(command: Command, rounds: int) -> float:
    """Of one launch and all its processes. The kernel cannot tell its own share in processes this short."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for _ in range(rounds):
        launch_milliseconds(command)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_stime + after.ru_utime - before.ru_stime - before.ru_utime) * 1000 / rounds


def report_processor(agtsbx: str, rounds: int) -> None:
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1)  # Bubblewrap does not wait for its init, whose time would go uncounted.
    peer, own = (processor_milliseconds(command, rounds) for command in (BUBBLEWRAP, [agtsbx, *TRUE]))
    print(f"processor time of a launch: bubblewrap {peer:.1f} ms, agtsbx {own:.1f} ms, {own / peer:.2f}")
    prctl(PR_SET_CHILD_SUBREAPER, 0)
